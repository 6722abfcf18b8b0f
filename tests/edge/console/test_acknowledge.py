"""In Chromium, a press of Acknowledge ends the alarm that the person saw, and never a later one."""

import pytest
from playwright.sync_api import expect

from tests.edge.console.lines import fetch
from tests.edge.daemon.running import wait_for


@pytest.fixture
def page(browser, line):
    with browser.new_context(base_url=line.url, has_touch=True) as context:
        yield context.new_page()


def test_each_button_ends_its_own_alarm_alone(page, line):
    for code in ("vision", "crash", "encoder"):
        line.raise_alarm(code)
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.goto("/")
    expect(page.locator("#alarm-vision button")).to_have_count(0)
    page.locator("#alarm-crash button").tap()
    expect(page.locator("#alarm-crash")).to_be_hidden()
    assert (line.alarms, asked) == (["vision", "encoder"], [])
    page.locator("#alarm-encoder button").press("Enter")
    wait_for(lambda: line.alarms == ["vision"])
    assert asked[0].startswith("The encoder stopped counting")


@pytest.mark.parametrize(("restart", "refusal"), [(False, "already ended"), (True, "has restarted")])
def test_a_prompt_left_open_ends_no_later_fault(page, line, restart, refusal):
    def answer_late(dialog):
        line.restart("second") if restart else line.end_alarm("encoder")
        line.raise_alarm("encoder")
        dialog.accept()

    line.raise_alarm("encoder")
    page.on("dialog", answer_late)
    page.goto("/")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#problem")).to_contain_text(refusal)
    assert line.alarms == ["encoder"]


@pytest.mark.parametrize("pressed_by", ["finger", "mouse", "key"])
def test_a_fault_that_comes_during_a_press_is_not_ended_by_it(page, line, pressed_by):
    line.raise_alarm("encoder")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    page.goto("/")
    button = page.get_by_role("button", name="Acknowledge")
    box, session = button.bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(kind, *points):
        # With one time for both ends, it stays a tap however long the poll takes.
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": 1})

    down, up = {
        "finger": (lambda: touch("touchStart", {"x": x, "y": y}), lambda: touch("touchEnd")),
        "mouse": (lambda: (page.mouse.move(x, y), page.mouse.down()), page.mouse.up),
        "key": (lambda: (button.focus(), page.keyboard.down(" ")), lambda: page.keyboard.up(" ")),
    }[pressed_by]
    banners = []
    page.route("**/part/banner*", lambda route: banners.append(route))
    wait_for(lambda: page.evaluate("1") and banners)
    line.end_alarm("encoder")
    later = line.raise_alarm("encoder")
    down()
    banners[0].continue_()
    page.wait_for_selector(f"header button[value='{later}']")
    up()
    page.evaluate("fetch('/healthz').then(() => {})")
    assert (line.alarms, asked) == (["encoder"], [])
    button.click()
    wait_for(lambda: page.evaluate("1") and not line.alarms)


def test_a_second_tap_does_not_end_the_alarm_that_has_moved_under_it(page, line):
    line.raise_alarm("crash")
    line.raise_alarm("gate-crowded")
    page.clock.install(time=0)
    page.goto("/")
    page.clock.pause_at(3600)
    page.locator("#alarm-crash button").tap()
    wait_for(lambda: line.alarms == ["gate-crowded"])
    box = page.locator("#alarm-gate-crowded button").bounding_box()
    page.clock.run_for(600)
    assert page.evaluate("p => document.elementFromPoint(p.x + 20, p.y + 20).tagName", box) != "BUTTON"
    page.clock.resume()
    page.locator("#alarm-gate-crowded button").tap()
    wait_for(lambda: not line.alarms)


def test_an_acknowledgement_without_a_number_ends_nothing(line):
    line.raise_alarm("encoder")
    for form in ({}, {"alarm": 0}):
        assert fetch(line.config.console.port, "/acknowledge", form).status == 400
    assert line.alarms == ["encoder"]
