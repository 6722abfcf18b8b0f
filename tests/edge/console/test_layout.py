"""In Chromium, every page can be read and reached on a phone, a tablet and a monitor, whatever the names."""

import io
import shutil
import time
from itertools import combinations

from msgspec.structs import replace

from edge.cli import main
from tests.edge.console.lines import FAST_BELT, watched_page
from tests.edge.console.standing import StandingLine

OPERATOR, RECIPE = "Maria Antonietta Bevilacqua-Castiglione", "Travertino beige levigato 600x600 rettificato"
GATES = "".join(
    f', {{ name = "grade {name}", pin = {pin}, distance_mm = {pin + 8}00, takes = "passes", grades = ["{name}"] }}'
    for pin, name in enumerate(("second", "third", "fourth"), 2)
)
PATHS = (
    "/",
    "/review",
    "/history",
    "/sensitivity",
    "/rules",
    "/recipes",
    "/product",
    "/setup",
    "/log?kind=all",
)
FAULTS = """() => {
  const seen = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const named = (fault, ones) => ones.map((one) => `${fault}: ${one.outerHTML.slice(0, 80)}`);
  const lines = (one) => one.offsetHeight / parseFloat(getComputedStyle(one).lineHeight);
  const isCut = (one) => one.scrollWidth > one.clientWidth + 1;
  return [
    ...named("cut", seen("html, nav, header, main, section, header dd, h1").filter(isCut)),
    ...named("broken", seen("header dt").filter((one) => lines(one) > 1.5)),
    ...named("small", seen("button, .button, select").filter((one) => one.offsetHeight < 44)),
  ];
}"""
BOX = "text => (({ x, y, width, height }) => ({ x, y, width, height }))(text.getBBox())"


def overlap(one, other):
    return all(
        min(one[at] + one[size], other[at] + other[size]) - max(one[at], other[at]) > 1
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_nothing_is_cut_overprinted_or_too_small_to_touch(
    browser, tmp_path, model_path, cracked, monkeypatch
):
    pixels, crack = cracked
    belt = FAST_BELT.replace("pulse_ms = 20 }", "pulse_ms = 20 }" + GATES)
    with StandingLine(tmp_path, belt=belt) as line, watched_page(browser, line.url) as page:
        monkeypatch.setattr("sys.stdin", io.StringIO("kiln door\n"))
        assert main(["password", OPERATOR, "-c", str(tmp_path / "line.toml")]) == 0
        assert page.request.post("/login", data={"name": OPERATOR, "password": "kiln door"}).ok
        shutil.copy(model_path, tmp_path / f"{RECIPE}.tilegate")
        line.load(model_path, RECIPE)
        line.controller.acknowledge([line.raise_alarm("encoder")], time.monotonic_ns(), OPERATOR)
        line.raise_alarm("crash")
        line.sort([crack, replace(crack, label="glaze_crawling_at_the_trailing_edge"), None], pixels)
        for path in PATHS:
            assert page.goto(path).ok
            for width, height in ((390, 844), (768, 1024), (1280, 800)):
                page.set_viewport_size({"width": width, "height": height})
                assert page.evaluate(FAULTS) == [], (path, width)
                labels = [label.evaluate(BOX) for label in page.locator(".belt text").all()]
                assert len(labels) == 5 * (path == "/")
                assert not any(overlap(*pair) for pair in combinations(labels, 2))


def test_the_training_report_fits_a_phone(browser, demo):
    with browser.new_page(viewport={"width": 390, "height": 844}) as page:
        page.goto(demo.model.with_suffix(".html").as_uri())
        assert (
            page.locator("table").evaluate_all("all => all.map((one) => one.scrollWidth - one.clientWidth)")
            == [0] * 3
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 390
