"""An operator's day in headless Chromium, on a line whose classes and recipes have awkward names."""

import csv
import io
import re
import shutil

import pytest
from playwright.sync_api import expect

from edge.cli import main
from edge.daemon.control import SetTrial, ask, ask_to_change
from edge.files.writing import write_atomically
from edge.journal import browse
from edge.journal.reader import Stretch, read_journal
from edge.terms.changes import SelectRecipe, SetThreshold
from tests.edge.console.lines import (
    FAST_BELT,
    FORMULA,
    PARENT,
    SCRIPT,
    Simulated,
    console_of,
    press_once_seen,
    relabelled,
)
from tests.edge.daemon.running import wait_for
from tests.edge.journal.samples import events_in, tiles_in


@pytest.fixture(scope="module")
def line(tmp_path_factory, model_path, tiles_folder):
    models = tmp_path_factory.mktemp("models")
    relabelled(model_path, models / f"{SCRIPT}.tilegate", seed=1)
    relabelled(model_path, models / f"{FORMULA}.tilegate", seed=2)
    (models / "broken.tilegate").write_text("no model")
    first = relabelled(model_path, models / "first.tilegate")
    shutil.copy(first, models / "twin.tilegate")
    with Simulated(tmp_path_factory.mktemp("line"), first, tiles_folder) as line:
        wait_for(lambda: len(tiles_in(line.folder)) >= 30)
        yield line


def actions(line, name):
    return [event for event in events_in(line.folder) if event.name == name]


def reviews(line):
    with read_journal(line.folder) as reader:
        return {tile: review.label for tile, review in browse.reviews(reader, 0, 2**60).items()}


def test_a_reject_is_seen_explained_and_corrected(page, line):
    page.goto("/")
    expect(page.locator("#yield")).to_have_text(re.compile(r"\d\d\.\d%"))
    expect(page.locator(".belt .tile").first).to_be_attached()
    page.goto(page.locator(".strip a.reject").first.get_attribute("href"))
    expect(page.locator(".why h2")).to_have_text("Why was this rejected?")
    expect(page.locator("main h1")).to_contain_text(re.compile(f"{re.escape(SCRIPT)}|{re.escape(FORMULA)}"))
    expect(page.locator(".why .lead")).to_contain_text("no one place stands out")
    expect(page.locator(".feature").first).to_be_hidden()
    page.get_by_text("For the engineer").tap()
    expect(page.locator(".feature").first).to_be_visible()
    expect(page.locator(".feature").first).to_contain_text(re.compile("(above|below) good tiles"))
    page.get_by_role("button", name="good").tap()
    expect(page.locator("#reviewed")).to_have_text("Reviewed by the console: good")
    tile = int(page.url.rpartition("/")[2])
    wait_for(lambda: reviews(line).get(tile) == "good")


def test_tiles_are_reviewed_by_key_and_pulled_as_class_folders(page, line, tmp_path):
    page.goto("/review")
    wanted = {}
    for keys, label in ((["1"], "good"), (["2"], SCRIPT), (["3"], FORMULA), (["0"], ""), ([], PARENT)):
        tile = int(page.locator("[data-tile]").get_attribute("data-tile"))
        assert tile not in wanted
        wanted[tile] = label
        if not keys:
            page.get_by_label("A new class").fill(label)
        press_once_seen(page, *keys or ["Enter"])
    expect(page.get_by_role("button", name=PARENT)).to_be_visible()
    wait_for(lambda: wanted.items() <= reviews(line).items())
    assert main(["deploy", "pull", str(line.folder), "-o", str(tmp_path / "pulled")]) == 0
    folders = {path.parent.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.png")}
    assert folders == {f"pulled/{name}" for name in ("good", SCRIPT, FORMULA, "%2E.%2Fx")}


def test_a_threshold_is_previewed_applied_and_taken_back(page, line):
    trained = line.status().threshold
    page.goto("/sensitivity")
    page.get_by_label("Threshold").fill("-7")
    expect(page.locator("#tried")).to_have_text("0.001")
    assert line.status().threshold == trained
    with page.expect_navigation():
        page.get_by_role("button", name="Apply").click()
    expect(page.locator("#threshold")).to_have_text("0.001")
    wait_for(lambda: any(tile.threshold == 0.0009 for tile in tiles_in(line.folder)))
    page.get_by_role("button", name="Back to the trained").click()
    expect(page.locator("#threshold")).to_have_text(f"{trained:.3f}")
    wait_for(lambda: len(actions(line, "threshold")) == 2)
    page.get_by_role("link", name="Log", exact=True).click()
    expect(page.get_by_role("row").filter(has_text=f"{trained:.4g} -> 0.0009")).to_contain_text("the console")
    assert main(["replay", str(line.folder)]) == 0


def test_a_recipe_is_switched_between_two_tiles_and_its_name_stays_text(page, line):
    page.goto("/recipes")
    expect(page.locator(".recipes section", has_text="broken").get_by_role("button")).to_have_count(0)
    for name in (SCRIPT, FORMULA):
        page.locator(".recipes section").filter(has=page.get_by_role("heading", name=name)).get_by_role(
            "button"
        ).tap()
        expect(page.locator("#recipe")).to_have_text(name)
        wait_for(lambda name=name: tiles_in(line.folder)[-1].recipe == name)
    tiles = tiles_in(line.folder)
    assert [tile.number for tile in tiles] == list(range(1, len(tiles) + 1))
    assert not [tile for tile in tiles if tile.verdict == "uninspected"]
    assert len({(tile.recipe, tile.model) for tile in tiles}) == len({tile.model for tile in tiles}) == 3
    assert [event.detail for event in actions(line, "recipe")] == [
        f"first -> {SCRIPT}",
        f"{SCRIPT} -> {FORMULA}",
    ]


def test_history_is_filtered_and_its_report_holds_no_formula(page, line):
    page.goto("/history?span=week")
    with page.expect_navigation():
        page.get_by_label("Class").select_option(FORMULA)
    classes = page.locator("tr td:nth-child(4)").all_inner_texts()
    assert set(classes) == {FORMULA}
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert not [cell for row in rows for cell in row if cell.startswith("=")]
    assert int(next(row[1] for row in rows if row[:1] == [f"'{FORMULA}"])) >= len(classes)
    with read_journal(line.folder) as reader:
        assert 30 <= int(dict(rows[:6])["Tiles"]) <= reader.counts(Stretch()).total()


def test_the_set_up_page_shows_the_camera_and_a_trial_shows_everywhere(page, line):
    page.goto("/setup")
    expect(page.locator("#focus")).to_have_text(re.compile(r"\d+\.\d"))
    assert page.get_by_alt_text("The camera's picture").evaluate(
        "image => image.decode().then(() => image.width)"
    )
    page.get_by_role("button", name="Start a trial").click()
    expect(page.locator("#trial")).to_contain_text("no gate moves")
    page.goto("/history")
    expect(page.locator("#trial")).to_be_visible()
    ask(line.folder / "run", SetTrial(on=False))
    expect(page.locator("#trial")).to_be_hidden()


def change(line, request):
    outcome = ask_to_change(line.folder / "run", request, 30)
    assert outcome.done
    return outcome.problem


def test_slider_forecast_and_apply_agree_after_a_lost_request_and_after_back(page, line):
    page.goto("/sensitivity")
    slider, apply = page.get_by_label("Threshold"), page.get_by_role("button", name="Apply")
    at_rest = slider.input_value()
    slider.fill("2")
    expect(apply).to_have_text("Apply 0.881")
    page.route("**/part/sensitivity*", lambda route: route.abort())
    slider.fill("-2")
    expect(page.locator("#problem")).to_contain_text("did not answer")
    expect(apply).to_be_disabled()
    page.unroute("**/part/sensitivity*")
    expect(apply).to_have_text("Apply 0.119")
    expect(apply).to_be_enabled()
    page.goto("/log")
    page.go_back()
    expect(slider).to_have_value(at_rest)
    expect(apply).to_have_text(f"Apply {line.status().threshold:.3f}")
    expect(apply).to_be_disabled()


def test_a_threshold_is_for_the_recipe_that_the_page_was_opened_under(page, line):
    assert not change(line, SelectRecipe(name="first"))
    page.goto("/recipes")
    expect(page.locator("#recipe")).to_have_text("first")
    page.route("**/part/banner*", lambda route: route.abort())
    page.goto("/sensitivity")
    page.get_by_label("Threshold").fill("2")
    expect(page.locator("#tried")).to_have_text("0.881")
    trained = line.status().threshold
    assert not change(line, SelectRecipe(name="twin"))
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#problem")).to_contain_text("changed meanwhile")
    assert "changed meanwhile" in change(line, SetThreshold(threshold=0.7, replaces=trained / 2))
    assert line.status().threshold == trained

    page.unroute("**/part/banner*")
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("main h1")).to_contain_text("twin")
    forecast_on = int(re.search(r"\d+", page.locator("#preview h2").first.inner_text())[0])
    assert forecast_on <= sum(tile.recipe == "twin" for tile in tiles_in(line.folder))
    assert not change(line, SetThreshold(threshold=0.7))
    expect(page.locator("#tried")).to_have_text("0.700")
    expect(page.get_by_label("Threshold")).to_have_value("0.85")


def test_the_recipe_and_its_threshold_outlast_a_restart(page, line):
    assert not change(line, SelectRecipe(name="twin")) + change(line, SetThreshold(threshold=0.6))
    line.restart()
    page.goto("/")
    expect(page.locator("#recipe")).to_have_text("twin")
    expect(page.locator("#threshold")).to_have_text("0.600")
    last = wait_for(lambda: (tile := tiles_in(line.folder)[-1]).run > 1 and tile)
    assert (last.recipe, last.threshold) == ("twin", 0.6)


def test_a_card_says_running_only_of_what_runs(page, line):
    assert not change(line, SelectRecipe(name="twin")) + change(line, SetThreshold(threshold=0.6))
    page.goto("/recipes")
    card, file = page.locator(".recipes section", has_text="twin"), line.folder / "models/twin.tilegate"
    running = file.read_bytes()
    for other in (FORMULA, "first"):  # Another model; and the same one, with another threshold.
        expect(card).to_contain_text(re.compile(r"0\.600\s+✓ Running"))
        write_atomically(file, file.with_stem(other).read_bytes())
        expect(card).to_contain_text("has been replaced")
        expect(card).not_to_contain_text("Running")
        write_atomically(file, running)
    file.unlink()
    expect(page.locator("#recipe-gone")).to_contain_text("twin is gone")
    assert page.goto("/rules").ok


def test_a_page_says_when_it_is_stale_and_recovers_with_the_console(page, line):
    page.goto("/")
    console_of(line.process.pid).kill()
    page.route("**/part/*", lambda route: route.abort())  # The restart may be quicker than the next poll.
    expect(page.locator("#offline")).to_be_visible()
    page.unroute("**/part/*")
    expect(page.locator("#offline")).to_be_hidden()
    assert line.status().counts.uninspected == 0


def test_an_alarm_shows_its_remedy_and_only_an_operator_acknowledges_it(
    browser, tmp_path, model_path, tiles_folder, monkeypatch
):
    belt = FAST_BELT + "limits = { rejects_in_a_row = 3 }"
    with Simulated(tmp_path, model_path, tiles_folder / "crack", belt=belt) as line:
        monkeypatch.setattr("sys.stdin", io.StringIO("kiln door\n"))
        assert main(["password", "Ana", "-c", str(tmp_path / "line.toml")]) == 0
        page = browser.new_page(base_url=line.url)
        page.goto("/")
        expect(page.locator("#alarm-rejects-in-a-row")).to_contain_text(
            "Check the product, the light and the lens."
        )
        page.get_by_role("button", name="Acknowledge").click()
        page.get_by_label("Name").fill("ana ")
        page.get_by_label("Password").fill("kiln")
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_contain_text("wrong")
        page.get_by_label("Password").fill("kiln door")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Ana · Log out")).to_be_visible()
        page.get_by_role("button", name="Acknowledge").click()
        assert [event.who for event in wait_for(lambda: actions(line, "acknowledge"))] == ["Ana"]
        page.close()
