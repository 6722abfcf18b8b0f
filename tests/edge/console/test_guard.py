"""Who gets in. The pages are served on loopback here, whatever address their settings name."""

import contextlib
import io
import shutil
import socket
import threading
from pathlib import Path

import pytest
import uvicorn
from msgspec.structs import replace

from edge.cli import main
from edge.config import load_config
from edge.console.console import Console
from edge.console.logins import MOST_TRIES
from edge.console.server import make_app
from edge.plant.poller import Poller
from edge.terms.errors import TilegateError
from tests.edge.console.lines import FAST_BELT, fetch
from tests.edge.journal.samples import CRACK, NOON_MS, store, tile

ANA = {"name": "Ana", "password": "kiln door"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "line.toml").write_text(FAST_BELT + "mock = {}\n")
    store(tmp_path / "journal", [(NOON_MS, tile(1, CRACK))])
    return tmp_path / "line.toml"


@pytest.fixture
def password(path, monkeypatch):
    def give(*words, typed="kiln door\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main(["password", *words, "-c", str(path)])

    return give


@pytest.fixture
def serve(path):
    with contextlib.ExitStack() as stack:

        def start(host="127.0.0.1"):
            config = load_config(path)
            config = replace(config, console=replace(config.console, host=host, tls=False))
            app = make_app(Console(config, Poller(config.runtime_folder)))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
            (thread := threading.Thread(target=server.run, args=[[listener]])).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            routes = [(route.path.replace("{tile}", "1"), route.methods) for route in app.routes[:-1]]
            pages = {path for path, methods in routes if "GET" in methods} - {
                "/login",
                "/healthz",
                "/metrics",
            }
            return listener.getsockname()[1], pages, {path for path, methods in routes if "POST" in methods}

        yield start


def test_on_loopback_another_site_can_neither_read_nor_change(serve):
    port, pages, changes = serve()
    for host in (f"localhost:{port}", f"[::1]:{port}", "127.0.0.1"):
        assert fetch(port, "/tiles/1", host=host).status == 200
    for host in (f"rebound.example:{port}", "localhost.example", "127.0.0.1.example", ""):
        assert {fetch(port, page, host=host).status for page in pages | {"/metrics"}} == {421}
    for headers in (
        {"origin": "http://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"content_type": "text/plain"},
    ):
        assert {fetch(port, change, {}, **headers).status for change in changes} == {403}
    assert "No daemon" in fetch(port, "/acknowledge", {"alarm": 1}, origin=f"http://127.0.0.1:{port}").text
    assert "<strong>Offline</strong>" in fetch(port, "/").text
    assert "frame-ancestors 'none'" in fetch(port, "/").headers["Content-Security-Policy"]


def test_on_a_network_all_but_the_monitors_is_locked_until_a_login(serve, password):
    port, pages, changes = serve("0.0.0.0")
    assert "sudo tilegate password" in fetch(port, "/login").text
    assert fetch(port, "/login", {"name": "", "password": ""}).status == 400
    for _ in ("with no operator", "with one"):
        assert {fetch(port, page).status for page in pages} == {401}
        assert {fetch(port, change, {}).status for change in changes - {"/login"}} == {401}
        password("Ana")
    assert fetch(port, "/", accept="text/html").headers["Location"] == "/login"
    assert (fetch(port, "/healthz").text, fetch(port, "/metrics").status) == ("offline\n", 200)
    cookie, _, flags = fetch(port, "/login", ANA).headers["Set-Cookie"].partition(";")
    assert "HttpOnly" in flags
    assert "SameSite=strict" in flags
    assert "crack" in fetch(port, "/tiles/1", cookie=cookie, host="line1.example").text
    assert fetch(port, "/acknowledge", {}, cookie=cookie, origin="http://other.example").status == 403
    fetch(port, "/logout", {}, cookie=cookie)
    assert fetch(port, "/tiles/1", cookie=cookie).status == 401


@pytest.mark.parametrize("words", [["ana"], ["ana", "--remove"]])
def test_a_login_ends_with_its_password(serve, password, words):
    password("Ana")
    port, *_ = serve("0.0.0.0")
    cookie = fetch(port, "/login", ANA).headers["Set-Cookie"].partition(";")[0]
    assert fetch(port, "/", cookie=cookie).status == 200
    assert password(*words, typed="another one\n") == 0
    assert fetch(port, "/", cookie=cookie).status == 401


def test_the_right_to_look_is_kept_without_its_token_and_ends_for_good(serve, password, path):
    password("Ana")
    port, *_ = serve("0.0.0.0")
    kept, ended = (fetch(port, "/login", ANA).headers["Set-Cookie"].partition(";")[0] for _ in range(2))
    fetch(port, "/logout", {}, cookie=ended)
    assert kept.partition("=")[2] not in (path.parent / "journal/logins.json").read_text()
    port, _, changes = serve("0.0.0.0")
    assert [fetch(port, "/tiles/1", cookie=cookie).status for cookie in (kept, ended)] == [200, 401]
    looking = {"/login", "/logout", "/part/rules"}
    assert {fetch(port, change, {}, cookie=kept).status for change in changes - looking} == {401}


def test_a_login_leads_to_no_other_site(serve, password):
    password("Ana")
    port, *_ = serve()
    for asked in ("//other.example", "/%5Cother.example", "/%09/other.example", "javascript:1", "/login"):
        assert 'data-then="/"' in fetch(port, f"/login?next={asked}").text


def test_removing_the_last_operator_unlocks_nothing_until_logins_are_given_up(serve, password, capsys):
    password("Ana")
    port, _, changes = serve()
    cookie = fetch(port, "/login", ANA).headers["Set-Cookie"].partition(";")[0]
    assert password("Ana", "--remove") == 0
    assert "--no-logins" in capsys.readouterr().out
    looking = {"/login", "/part/rules"}
    for open_page in (cookie, ""):
        assert {fetch(port, change, {}, cookie=open_page).status for change in changes - looking} == {401}
    assert password("Ana", "--no-logins") == password("--remove") == 1
    assert password("--no-logins") == 0
    assert "No daemon" in fetch(port, "/trial", {"on": True}).text
    assert fetch(serve("0.0.0.0")[0], "/trial", {"on": True}).status == 401


def test_the_operators_of_the_first_release_log_in(serve, path):
    shutil.copy(Path(__file__).parents[2] / "released/operators", path.with_name("operators"))
    port, *_ = serve("0.0.0.0")
    for form in (ANA, {"name": "José Ñ", "password": "fornace è calda"}):
        cookie = fetch(port, "/login", form).headers["Set-Cookie"].partition(";")[0]
        assert f"{form['name']} · Log out" in fetch(port, "/", cookie=cookie).text


def test_behind_a_tls_proxy_the_cookie_is_for_https_alone(serve, password):
    password("Ana")
    port, *_ = serve("0.0.0.0")
    answer = fetch(port, "/login", ANA, host="line1.example", origin="https://line1.example")
    assert "Secure" in answer.headers["Set-Cookie"]


def test_guessing_is_cut_short(serve, password):
    password("Ana")
    port, *_ = serve()
    for _ in range(MOST_TRIES):
        assert "wrong" in fetch(port, "/login", ANA | {"password": "guess"}).text
    assert "Wait a minute" in fetch(port, "/login", ANA).text


def test_passwords_are_hashed_and_a_damaged_file_opens_nothing(serve, password, path):
    assert password("Ana", typed="short\n") == password("") == password("Bo", "--remove") == 1
    assert password("Ana") == 0
    operators = path.with_name("operators")
    assert b"kiln" not in operators.read_bytes()
    assert operators.stat().st_mode & 0o777 == 0o640
    operators.write_text("")
    port, *_ = serve()
    assert fetch(port, "/acknowledge", {})[0] == 503


def test_bad_input_is_named_and_crashes_nothing(serve):
    port, *_ = serve()
    for address in (
        *("/tiles/x", "/tiles/99", f"/tiles/{10**30}", "/tiles/99/picture", "/history?day=0001-01-01"),
        *("/history?span=year", f"/history?at={10**20}", "/report?day=soon", "/part/sensitivity?odds=nan"),
    ):
        assert fetch(port, address).status == 400, address
    for address in (
        "/history?at=1",
        "/history?label=%00%27&span=month",
        f"/report?at={10**13}",
        "/log?kind=%27",
    ):
        assert fetch(port, address).status == 200, address
    assert fetch(port, "/static/../settings.py").status == 404
    assert fetch(port, "/sensitivity", {"model": "", "threshold": 1.5}).status == 400
    assert "no picture" in fetch(port, "/review", {"tile": 1, "label": "good"}).text
    assert fetch(port, "/review", {"label": "x" * 20_000}).status == 413


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ('console = { host = "line1" }', "no IP address"),
        ('console = { shifts = ["6am"] }', "no time of day"),
        ('console = { tls = false, certificate = "a.pem" }', "needs tls"),
        ("console = { prot = 1 }", "did you mean `port`"),
        ('mqtt = { host = "mqtt://broker" }', "name alone"),
        ('mqtt = { host = "broker", topic = "a/#" }', "may not hold"),
        ('mqtt = { host = "broker", tls = false, ca = "a.pem" }', "need tls"),
    ],
)
def test_a_mistaken_setting_is_named(path, section, message):
    path.write_text(FAST_BELT + section)
    with pytest.raises(TilegateError, match=message):
        load_config(path)
