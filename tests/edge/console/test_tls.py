"""No password crosses a network in the clear, and monitors and old bookmarks still get an answer."""

import io
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from edge.cli import main
from edge.config.console import ConsoleSettings
from edge.console import certificate, logins, server, tls
from edge.console.certificate import own_certificate
from edge.plant.connections import listen
from edge.terms.errors import TilegateError
from tests.edge.console.lines import fetch
from tests.edge.console.standing import StandingLine
from tests.edge.daemon.running import wait_for

NOW = datetime(2027, 1, 15, tzinfo=UTC)
ANA = {"name": "Ana", "password": "kiln door"}


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setattr(tls, "CHECK_S", 0.1)
    # It is set up for every network, and listens on loopback alone.
    monkeypatch.setattr(server, "listen", lambda _, port: listen("127.0.0.1", port))
    with StandingLine(tmp_path, tls=True, host="0.0.0.0") as line:
        monkeypatch.setattr("sys.stdin", io.StringIO("kiln door\n"))
        assert main(["password", "Ana", "-c", str(tmp_path / "line.toml")]) == 0
        yield line


def fingerprint_by_openssl(path):
    words = ["openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", path]
    return subprocess.check_output(words, text=True).strip().partition("=")[2]


def test_https_is_the_default_everywhere_but_on_loopback():
    hosts = ("0.0.0.0", "::", "192.0.2.7", "127.0.0.1", "localhost", "::1")
    assert [ConsoleSettings(host=host).uses_tls for host in hosts] == [True] * 3 + [False] * 3


@pytest.fixture
def page(browser, line):
    with browser.new_context(base_url=line.url, ignore_https_errors=True) as context:
        yield context.new_page()


def log_in(page):
    page.get_by_label("Name").fill("Ana")
    page.get_by_label("Password").fill("kiln door")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Ana · Log out")).to_be_visible()


def test_an_old_bookmark_leads_through_a_login_over_https_to_its_page(page, line):
    line.raise_alarm("crash")
    line.commit()
    page.goto(f"http://127.0.0.1:{line.config.console.port}/log?kind=alarm")
    assert page.url.startswith(f"{line.url}login")
    expect(page.locator("header")).to_have_count(0)
    log_in(page)
    assert page.url == f"{line.url}log?kind=alarm"
    assert [(cookie["secure"], cookie["expires"] > 0) for cookie in page.context.cookies()] == [(True, True)]
    page.get_by_role("button", name="Acknowledge").click()
    wait_for(lambda: not line.alarms)


def test_a_wall_monitor_looks_on_after_a_restart_and_may_change_nothing(page, line):
    page.goto("/setup")
    log_in(page)
    line.__exit__()
    line.__enter__()
    line.raise_alarm("crash")
    expect(page.get_by_role("link", name="Log in to change")).to_be_visible()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert line.alarms == ["crash"]
    log_in(page)
    assert page.url == f"{line.url}setup"


def test_only_a_person_keeps_the_right_to_change(page, monkeypatch):
    def pass_time(share):
        now_s = logins.time.monotonic() + share * logins.IDLE_S
        monkeypatch.setattr(logins, "time", SimpleNamespace(monotonic=lambda: now_s))
        for _ in range(2):  # The first may have been under way.
            page.wait_for_event("response", lambda answer: "/part/banner" in answer.url)

    page.goto("/")
    log_in(page)
    pass_time(0.6)
    page.reload()
    pass_time(0.6)
    expect(page.get_by_role("button", name="Ana · Log out")).to_be_visible()
    pass_time(0.6)
    expect(page.get_by_role("link", name="Log in to change")).to_be_visible()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_label("Password")).to_be_visible()


def test_in_the_clear_only_the_monitors_are_answered(line, tmp_path):
    port, own = line.config.console.port, tmp_path / certificate.FILE
    for trusting in (None, own):
        assert fetch(port, "/healthz", trusting=trusting).text == "starting\n"
        assert "tilegate_up 1" in fetch(port, "/metrics", trusting=trusting).text
    cookie = fetch(port, "/login", ANA, trusting=own).headers["Set-Cookie"].partition(";")[0]
    for path, body in (("/login", ANA), ("/login", None), ("/", None), ("/trial", {"on": True})):
        assert fetch(port, path, body, cookie=cookie)[:2] == (
            401,
            f"This console speaks HTTPS. Use https://127.0.0.1:{port}{path}",
        )
    assert "`tls = false`" in fetch(port, "/", accept="text/html", x_forwarded_proto="https").text


def test_a_running_console_renews_its_certificate_and_logs_the_fingerprint(line, tmp_path, caplog):
    own = tmp_path / certificate.FILE
    lapsing = own_certificate([tmp_path / "old"], "localhost", datetime.now(UTC) - timedelta(days=810))
    lapsing.path.replace(own)
    wait_for(lambda: (now := fingerprint_by_openssl(own)) != lapsing.fingerprint and now in caplog.text)
    line.settle()
    assert fetch(line.config.console.port, "/healthz", trusting=own).status == 200


def test_the_certificate_is_made_once_and_its_key_is_private(tmp_path):
    first = own_certificate([tmp_path], "192.0.2.7", NOW)
    assert first.fingerprint == fingerprint_by_openssl(first.path)
    assert (first.path.stat().st_mode & 0o777, first.path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for days in (-400, 0, 780):
        assert own_certificate([tmp_path], "192.0.2.7", NOW + timedelta(days)) == first
    assert own_certificate([tmp_path], "192.0.2.7", NOW + timedelta(800)) != first


@pytest.mark.parametrize("kept_bytes", [0, 100, -100])
def test_a_damaged_certificate_or_key_is_made_again(tmp_path, kept_bytes):
    first = own_certificate([tmp_path], "::", NOW)
    first.path.write_bytes(first.path.read_bytes()[:kept_bytes])
    assert own_certificate([tmp_path], "::", NOW).fingerprint != first.fingerprint


def test_a_folder_that_cannot_be_written_is_passed_over(tmp_path):
    (blocked := tmp_path / "a file").touch()
    assert own_certificate([blocked, tmp_path], "::", NOW).path == tmp_path / certificate.FILE
    with pytest.raises(TilegateError, match="a file/console-tls: Not a directory"):
        own_certificate([blocked], "::", NOW)
