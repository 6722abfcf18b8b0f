"""In Chromium: Live, History, Set-up and Log say what happened, and say so when they do not know."""

import csv
import io
import re
import time
from datetime import datetime

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edge.config.journal import DATABASE
from edge.console import shifts
from edge.console.shifts import unix_ms
from edge.daemon.viewfinder import latest_picture
from edge.files.writing import write_atomically
from edge.journal.keeper import PictureKeeper
from edge.journal.notes import journal_note
from edge.terms.status import InFlight
from tests.edge.journal.samples import CRACK, GOOD, event, settings_in, store, wait_for


@pytest.fixture
def set_clock(monkeypatch):
    """The console's. Returns the time that it stands at."""

    def set_to(*moment):
        class Standing(datetime):
            @classmethod
            def now(cls):
                return datetime(*moment)

        monkeypatch.setattr(shifts, "datetime", Standing)
        return unix_ms(datetime(*moment))

    return set_to


def open_live(page, line, **changes):
    """With these changes to the controller's status."""
    status = line.controller.status
    line.controller.status = lambda now_ns: replace(status(now_ns), **changes)
    line.settle()
    page.goto("/")


def choose(page, caption, option):
    with page.expect_navigation():
        page.get_by_label(caption).select_option(option)


def test_there_is_no_time_to_spare_while_tiles_are_late(page, line, model_path):
    line.load(model_path, "matt")
    line.sort([GOOD], spare_ms=300)
    open_live(page, line, spare_ms=300)
    spare = page.locator(".spare")
    expect(spare.locator("rect.good")).to_have_count(1)
    line.sort([None, None], cause="late")
    expect(spare).to_contain_text(re.compile(r"None\s+2 of the last 3 had no verdict in time"))
    expect(spare.locator("rect.reject")).to_have_count(1)
    line.sort([GOOD], spare_ms=300)
    expect(spare.locator("rect.unknown")).to_have_count(1)
    line.raise_alarm("encoder")
    expect(spare).not_to_contain_text("300")


@pytest.mark.parametrize(
    ("kind", "words", "tone"), [("unfamiliar", "? Other reject", "unknown"), ("rule", "✕ Reject", "reject")]
)
def test_a_tile_on_the_belt_has_the_verdict_that_it_keeps(page, line, model_path, kind, words, tone):
    line.load(model_path, "matt")
    open_live(page, line, in_flight=[InFlight(7, 400, "crack", True, kind, 150)])
    expect(page.locator(".now strong")).to_have_text(words)
    expect(page.locator("#belt-7")).to_have_class(f"tile {tone}")


def test_the_last_reject_is_the_last_and_has_one_number_on_every_page(page, line, model_path, cracked):
    pixels, crack = cracked
    line.load(model_path, "matt")
    line.sort([crack], pixels)
    line.sort([crack], state="trial", fate="passed")
    page.goto("/")
    expect(page.locator(".now")).to_contain_text("Tile 102")
    expect(page.locator(".last-reject h2")).to_contain_text(re.compile("Tile 102, .*passed in a trial"))
    expect(page.locator(".last-reject")).to_contain_text("No picture of it is kept")
    page.get_by_role("link", name="Why?").tap()
    expect(page).to_have_title(re.compile("^Tile 102 "))
    expect(page.locator(".why h2")).to_have_text("Why would this have been rejected?")


def test_the_yield_names_its_recipe_and_is_not_made_up_without_a_journal(page, line, model_path, set_clock):
    now_ms = set_clock(2027, 1, 15, 12)
    line.load(model_path, "matt")
    line.sort([CRACK] * 4, at_ms=now_ms, recipe="gloss")
    line.sort([GOOD] * 3 + [CRACK], at_ms=now_ms)
    page.goto("/")
    expect(page.locator(".shift h2")).to_contain_text("4 tiles of matt")
    expect(page.locator("#yield")).to_have_text("75.0%")
    expect(page.locator("#all-recipes")).to_contain_text("37.5%, 8 tiles")
    store(line.folder, [(now_ms, journal_note("damaged", "A new one has begun.")[1])])
    expect(page.locator("#loss")).to_contain_text("may be short")
    write_atomically(line.folder / DATABASE, b"damage" * 1000)
    expect(page.locator("#journal-problem")).to_contain_text("it is damaged")
    expect(page.locator(".shift")).not_to_contain_text("0 tiles")


def test_history_stays_with_the_present_and_takes_a_typed_date(page, line, set_clock):
    line.sort([GOOD])
    set_clock(2027, 1, 15, 10)
    page.goto("/history?span=day")
    choose(page, "Span", "shift")
    heading = page.locator("main h1")
    expect(heading).to_have_text("Fri 15 Jan, 06:00 to 14:00")
    set_clock(2027, 1, 16, 1)
    page.reload()
    expect(heading).to_have_text("Fri 15 Jan, 22:00 to 06:00")
    choose(page, "Span", "day")
    expect(heading).to_have_text("16 Jan 2027")
    page.get_by_label("Date").press_sequentially("11112026")
    page.keyboard.press("Enter")
    expect(heading).to_have_text("11 Nov 2026")
    choose(page, "Span", "shift")
    expect(heading).to_have_text("Wed 11 Nov, 06:00 to 14:00")
    page.get_by_label("Date").fill("2026-12-24")
    expect(heading).to_have_text("Thu 24 Dec, 06:00 to 14:00")


def test_historys_list_counts_and_download_all_follow_the_filters(page, line, set_clock):
    now_ms = set_clock(2027, 1, 15, 12)
    line.sort([replace(CRACK, label=name) for name in "aabbccddeeffgh"], at_ms=now_ms, recipe="matt")
    line.sort([GOOD] * 5, at_ms=now_ms, recipe="gloss")
    page.goto("/history")
    expect(page.locator(".trends h2").first).to_contain_text("19 tiles of 2 recipes together")
    expect(page.locator("a.class")).to_have_text(
        [re.compile(rf"{name}\s*2") for name in (*"abcdef", "others")]
    )
    choose(page, "Recipe", "matt")
    choose(page, "Class", "a")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    rows = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    figures = {row[0]: row[1] for row in rows if len(row) == 2}
    assert [figures[name] for name in ("Tiles", "Only recipe", "Tiles that match")] == ["14", "matt", "2"]
    page.go_back()
    expect(page.locator("#matching")).to_contain_text("14 match")
    expect(page.get_by_label("Class")).to_have_value("")
    expect(page.get_by_label("Recipe")).to_have_value("matt")


def test_a_black_frame_is_not_the_best_focus(page, line, cracked):
    def show(frame):
        np.save(content := io.BytesIO(), frame)
        write_atomically(latest_picture(line.config.runtime_folder)[0], content.getvalue())

    show(np.random.default_rng(0).poisson(1, (300, 400)).astype(np.uint8))
    page.goto("/setup")
    expect(page.locator(".focus")).to_contain_text("too dark")
    show(cracked[0])
    expect(page.locator(".focus")).to_contain_text("turn the lens")
    expect(page.locator(".focus rect.good")).to_have_count(1)


def test_the_log_tells_who_ended_which_alarm_and_sets_off_names(page, line):
    now_ns = time.monotonic_ns()
    line.controller.journal_says("The disk is full.")
    line.controller.journal_says("")
    line.controller.acknowledge([line.raise_alarm("gate-crowded", "Look at `<b>`.")], now_ns, "Ana")
    first_release = event("action", "acknowledge", who="Bo"), event("cleared", "crash")
    line.controller.records += [replace(one, at_ns=now_ns + 10**9) for one in first_release]
    line.commit()
    page.goto("/log")
    rows = page.get_by_role("row")
    expect(rows.filter(has_text="Ana")).to_contain_text("A flap had to close")
    expect(rows.filter(has_text="Bo")).to_contain_text("ended without warning")
    page.get_by_role("link", name="Alarms").tap()
    expect(rows.filter(has_text="ended: gate-crowded")).to_contain_text(re.compile(r"\d:\d\d\s+Ana"))
    expect(rows.filter(has_text="ended: journal")).to_contain_text("by itself")
    expect(page.locator("main code")).to_contain_text(["<b>"])
    assert "`" not in page.locator("main").inner_text() + page.request.get("/report?span=week").text()
    page.goto("/setup")
    page.route("**/trial", lambda route: route.fulfill(status=400, body="See `<b>`."))
    page.get_by_role("button", name="Start a trial").tap()
    expect(page.locator("#problem code")).to_have_text("<b>")


def test_an_alarm_says_each_thing_once(page, line, tmp_path):
    (blocked := tmp_path / "a file").touch()
    with PictureKeeper(settings_in(blocked)) as keeper:
        keeper.keep(np.zeros((8, 8), np.uint8), CRACK)
        line.controller.journal_says(wait_for(lambda: keeper.problem))
    line.settle()
    page.goto("/")
    assert page.locator("#alarm-journal").inner_text().count("Sorting goes on.") == 1


def test_every_page_makes_sense_while_a_recipe_is_set_up(page, line):
    line.load(None, "new")
    line.sort([None] * 3, cause="set-up")
    for path, words in {
        "/": "Being set up",
        "/review": "new has no model yet",
        "/history?span=week": "no model yet",
        "/sensitivity": "new has no model yet",
        "/rules": "new has no model yet",
        "/tiles/1": "Its recipe had no model yet",
    }.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(words)
        assert not page.locator("main :not(option)").get_by_text("in time").filter(visible=True).count(), path
