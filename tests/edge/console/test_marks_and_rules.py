"""Marks and rules in headless Chromium, on a simulated line and on the workstation."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from edge.cli import main
from edge.model.recipe import read_recipe
from tests.edge.console.lines import FAST_BELT, FORMULA, SCRIPT, Simulated, fetch, free_port, press_once_seen
from tests.edge.daemon.running import wait_for
from tests.edge.journal.samples import ask, events_in, tiles_in
from training.data.dataset import read_dataset


@pytest.fixture(scope="module")
def tiles(tmp_path_factory, demo):
    folder = tmp_path_factory.mktemp("tiles")
    for kind in ("good", "crack", "pinhole"):
        shutil.copytree(demo.belt / kind, folder / kind, ignore=lambda _, names: sorted(names)[2:])
    return folder


@pytest.fixture(scope="module")
def line(tmp_path_factory, demo, tiles):
    model = shutil.copy(demo.model, tmp_path_factory.mktemp("model"))
    belt = FAST_BELT + "camera = { mm_per_px = 0.5, colour = true }\n"
    with Simulated(tmp_path_factory.mktemp("line"), model, tiles, belt=belt) as line:
        wait_for(lambda: len(tiles_in(line.folder)) >= 36)
        yield line


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 800}, has_touch=True)
    page, problems = context.new_page(), []
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
    yield page
    context.close()
    assert not problems


def drag(page, box):
    """With a finger, between shares of the picture."""
    area, touch = page.locator("[data-marks] image").bounding_box(), page.context.new_cdp_session(page)
    for kind, (x, y) in (("touchStart", box[:2]), ("touchMove", box[2:])):
        point = {"x": area["x"] + x * area["width"], "y": area["y"] + y * area["height"]}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    page.wait_for_timeout(
        300
    )  # A finger that lifts at speed flings, and Chromium spends the next tap on ending that.
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def tap_first_mark(page):
    area = page.locator(".mark rect").first.bounding_box()
    page.touchscreen.tap(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)


def boxes(dataset, label):
    (name,) = (name for name, own in zip(dataset.names, dataset.labels, strict=True) if own == label)
    return [(mark.kind, np.r_[mark.outline[0], mark.outline[2]].tolist()) for mark in dataset.marks[name]]


def test_a_finger_confirms_removes_and_draws_marks_and_training_gets_them(page, line, tmp_path):
    crack, hole = (
        next(tile for tile in tiles_in(line.folder) if tile.label == kind) for kind in ("crack", "pinhole")
    )
    page.goto(f"{line.url}/tiles/{crack.id}")
    expect(page.locator(".why .lead")).to_contain_text(f"Crack, {crack.found[0].length_mm:g} mm")
    page.keyboard.press("m")
    expect(page.locator(".mark rect").first).to_be_hidden()
    page.get_by_role("button", name="Confirm").tap()
    expect(page.locator("#reviewed")).to_contain_text("crack")

    page.goto(f"{line.url}/tiles/{hole.id}")
    tap_first_mark(page)
    drag(page, (0.6, 0.2, 0.4, 0.3))
    page.get_by_label("Draw").fill(SCRIPT)
    drag(page, (0.1, 0.7, 0.2, 0.9))
    page.get_by_role("button", name="stain").tap()
    expect(page.locator("#reviewed")).to_contain_text("stain")
    expect(page.locator(".mark text")).to_have_text(["stain", SCRIPT])

    wait_for(lambda: len(ask(line.folder, "SELECT * FROM reviews")) == 2)
    assert main(["deploy", "pull", str(line.folder), "-o", str(tmp_path)]) == 0
    pulled = read_dataset(tmp_path)
    assert boxes(pulled, "crack")[0] == ("crack", pytest.approx(crack.found[0].on_tile))
    assert boxes(pulled, "stain") == [
        ("stain", pytest.approx([0.4, 0.2, 0.6, 0.3], abs=0.01)),
        (SCRIPT, pytest.approx([0.1, 0.7, 0.2, 0.9], abs=0.01)),
    ]


def test_history_shows_where_defects_gather_and_the_same_place_raises_an_alarm(page, line):
    page.goto(f"{line.url}/history")
    expect(page.get_by_role("img", name="Where pinhole gathers").locator("rect.reject")).to_have_count(2)
    wait_for(lambda: "same-place" in [alarm.code for alarm in line.status().alarms])
    expect(page.locator("header")).to_contain_text("keeps coming at the same place")


def test_rules_are_forecast_and_applied_and_a_stale_page_cannot_replace_them(page, line):
    page.goto(f"{line.url}/rules")
    stale = page.context.new_page()
    stale.goto(f"{line.url}/rules")
    page.get_by_label("Grades").fill(f"first, {FORMULA}")
    page.get_by_role("button", name="Add a rule").tap()
    page.locator("select[name=grade]").select_option(FORMULA)
    page.locator("select[name=kind]").select_option("pinhole")
    page.get_by_label("Up to mm", exact=True).fill("0")
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    page.get_by_label("Up to mm", exact=True).fill("3")
    expect(page.locator("#preview:enabled .gallery a").first).to_contain_text(FORMULA)
    now, then = page.locator(".compare tr", has_text=FORMULA).locator("td + td").all_inner_texts()
    assert (now, int(then) >= 12, line.status().rules) == ("0", True, "")

    with page.expect_navigation():
        page.get_by_role("button", name="Apply").tap()
    expect(page.locator("select[name=kind]")).to_have_value("pinhole")

    def pictured_seconds():
        seconds = (tile for tile in tiles_in(line.folder) if tile.grade == FORMULA)
        return [tile for tile in seconds if (line.folder / "pictures" / tile.picture).is_file()]

    second = wait_for(pictured_seconds)[0]
    assert (second.verdict, second.fate, second.found[0].kind) == ("good", "passed", "pinhole")
    assert read_recipe(line.folder / "models/demo.tilegate").settings.rules.allow[0].max_length_mm == 3
    assert [event.who for event in events_in(line.folder) if event.name == "rules"] == ["the console"]
    page.goto(f"{line.url}/tiles/{second.id}")
    expect(page.get_by_role("button", name="Confirm")).to_have_attribute("value", "pinhole")

    expect(stale.locator("#preview")).to_contain_text("changed meanwhile")
    expect(stale.get_by_role("button", name="Apply")).to_be_disabled()
    draft = {"recipe": "demo", "model": line.status().model, "replaces": ""}
    assert "changed meanwhile" in fetch(line.port, "/rules", draft).text
    assert main(["replay", str(line.folder)]) == 0


def test_a_folder_is_marked_on_the_workstation_from_the_models_marks(page, demo, tiles, tmp_path):
    for name, kind in (("a", "crack"), ("b", "good"), ("c", "pinhole")):
        shutil.copy(tiles / kind / "synthetic-0000.png", tmp_path / f"{name}.png")
    port = free_port()
    words = ["mark", tmp_path, "--model", demo.model, "--port", port]
    with subprocess.Popen([sys.executable, "-m", "edge", *map(str, words)], stdout=subprocess.PIPE) as server:
        try:
            assert b"3 pictures" in server.stdout.readline()
            page.goto(f"http://127.0.0.1:{port}")
            expect(page.locator(".mark text").first).to_have_text("crack")
            for _ in range(2):
                press_once_seen(page, "Enter")
            expect(page.locator("h1")).to_contain_text("3 of 3; 2 marked")
            (tmp_path / "c.json").write_text('{"mine": 1}')
            assert fetch(port, "/2", {"name": "c.png", "marks": []}).status == 400
            assert fetch(port, "/0", {"name": "a.png", "marks": []}, origin="http://other.test").status == 403
        finally:
            server.terminate()
    dataset = read_dataset(tmp_path)
    assert (dataset.labels, dataset.unlabelled) == (["crack", "good"], 1)
    assert json.loads((tmp_path / "c.json").read_text()) == {"mine": 1}
