"""In Chromium, Review stores only what a person saw and said, and can take it back."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edge.journal import browse
from edge.journal.reader import read_journal
from edge.terms.verdict import NO_CLASS
from tests.edge.console.lines import press_once_seen, watched_page


@pytest.fixture
def doubtful(line, model_path, cracked):
    """Sorts cracked tiles, each less doubtful than the one before."""
    pixels, crack = cracked
    line.load(model_path, "matt")
    return lambda *scores: line.sort([replace(crack, score=score) for score in scores], pixels, threshold=0.5)


def number(page):
    return int(page.locator("#number").inner_text())


def labels(line):
    """By the tiles' numbers."""
    line.commit()
    with read_journal(line.folder) as reader:
        reviews = browse.reviews(reader, 0, 2**60)
        return {browse.find_tile(reader, tile).number: review.label for tile, review in reviews.items()}


def test_the_keys_stay_in_place_and_confirm_names_what_it_stores(page, line, doubtful, cracked):
    def keys():
        return {key: page.locator(f"[data-key='{key}']").bounding_box() for key in ("Enter", *"0123")}

    pixels, crack = cracked
    doubtful(0.6)
    line.sort([replace(crack, score=0.7).rejected("unfamiliar", "why", NO_CLASS)], pixels, threshold=0.5)
    doubtful(0.8)
    page.set_viewport_size({"width": 390, "height": 1400})
    page.goto("/review")
    first, confirm = keys(), page.locator("[data-key=Enter]")
    expect(confirm).to_contain_text("Confirm: crack")
    page.get_by_label("A new class").fill("wave")
    press_once_seen(page, "Enter")
    page.wait_for_selector("[data-once-seen]:disabled", state="detached")
    expect(confirm).to_be_disabled()
    assert (number(page), keys()) == (102, first)
    page.get_by_label("A new class").fill("blister")
    press_once_seen(page, "Enter")
    expect(page.locator("[data-key='4'], [data-key='5']")).to_have_text(["wave 4", "blister 5"])
    assert (keys(), labels(line)) == (first, {101: "wave", 102: "blister"})


def test_a_second_tap_labels_no_tile_unseen(page, line, doubtful):
    doubtful(0.6, 0.7)
    page.clock.install(time=0)
    page.goto("/review")
    confirm = page.get_by_role("button", name="Confirm")
    expect(confirm).to_be_enabled()
    page.clock.pause_at(3600)
    with page.expect_navigation():
        confirm.tap()
    page.clock.run_for(600)
    confirm.tap(force=True)
    page.keyboard.press("1")
    page.clock.run_for(200)
    expect(confirm).to_be_enabled()
    assert (number(page), labels(line)) == (102, {101: "crack"})


def test_the_queue_is_steady_while_the_belt_brings_more_doubtful_tiles(page, doubtful):
    doubtful(0.7, 0.8)
    page.goto("/review")
    doubtful(0.6)
    page.reload()
    seen = []
    for _ in range(3):
        seen.append(number(page))
        with page.expect_navigation():
            page.keyboard.press("ArrowRight")
    assert seen == [101, 103, 102]
    page.get_by_role("link", name="Show the 3 skipped").tap()
    assert number(page) == 103


def test_what_was_stored_is_shown_and_undone_tile_by_tile(page, line, doubtful):
    doubtful(0.6, 0.7, 0.8)
    page.goto("/review")
    press_once_seen(page, "1")
    press_once_seen(page, "3")
    expect(page.locator("#stored")).to_have_text("Stored: tile 102 is stain")
    assert labels(line) == {101: "good", 102: "stain"}
    for back in (102, 101):
        press_once_seen(page, "ArrowLeft")
        expect(page.locator("#stored")).to_contain_text(f"Withdrawn: tile {back}")
        assert number(page) == back
    assert labels(line) == {}
    page.reload()
    expect(page.locator("main h1").first).to_contain_text("3 waiting")


def test_two_screens_get_two_tiles_and_neither_overwrites_the_other(page, browser, line, doubtful):
    doubtful(0.6, 0.7)
    page.goto("/review")
    with watched_page(browser, line.url) as other:
        other.goto("/review")
        assert (number(page), number(other)) == (101, 102)
        other.goto(f"/tiles/{page.locator('[data-tile]').get_attribute('data-tile')}")
        other.get_by_role("button", name="stain").tap()
        expect(other.locator("#reviewed")).to_contain_text("stain")
        page.get_by_role("button", name="good").tap()
        expect(page.locator("#problem")).to_contain_text("has meanwhile reviewed this tile as stain")
        assert labels(line) == {101: "stain"}
        other.get_by_role("button", name="Withdraw").tap()
        expect(other.locator("#reviewed")).to_have_count(0)
    assert labels(line) == {}
