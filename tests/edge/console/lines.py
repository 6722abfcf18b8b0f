"""Real lines with their console on a free port of loopback, and a plain client for them."""

import contextlib
import dataclasses
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from edge.daemon.control import GetStatus, ask
from edge.model.bundle import read_bundle
from tests.edge.daemon.running import wait_for

SCRIPT, FORMULA, PARENT = "<script>alert(1)", "=1+1", "../x"
FAST_BELT = """
model = "unused"
belt = { speed_mm_s = 2400, tile_length_mm = 150, camera_mm = 200 }
photo_eye = { pin = 17 }
encoder = { pin = 27, mm_per_edge = 10 }
gate = [{ pin = 22, distance_mm = 900, pulse_ms = 20 }]
signals = { line_ok_pin = 24 }
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def relabelled(model, target, **changes):
    """The same model, with the defects' classes under names that must stay text."""
    bundle = read_bundle(model)
    classes = tuple({"crack": SCRIPT, "stain": FORMULA}.get(name, name) for name in bundle.manifest.classes)
    manifest = replace(bundle.manifest, classes=classes, **changes)
    target.write_bytes(dataclasses.replace(bundle, manifest=manifest).pack())
    return target


class Answer(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


def fetch(port, path, body=None, trusting=None, **headers):
    """A POST of JSON if there is a body. Over HTTPS if it is `trusting` a certificate. It follows no redirect."""
    headers = {name.replace("_", "-").title(): value for name, value in headers.items()}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    if trusting:
        context = ssl.create_default_context(cafile=trusting)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=30, context=context)
    with contextlib.closing(connection):
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"} | headers)
        response = connection.getresponse()
        return Answer(response.status, response.read().decode(errors="replace"), response.headers)


def wait_for_console(port):
    def running():
        with contextlib.suppress(OSError, http.client.HTTPException):
            return fetch(port, "/healthz").text == "running\n"

    wait_for(running, 60)


def console_of(pid):
    for child in psutil.Process(pid).children():
        with contextlib.suppress(psutil.Error):
            if "edge.console" in child.cmdline():
                return child


class Simulated:
    """`tilegate simulate --console`, which keeps its line in `folder`."""

    def __init__(self, folder, model, pictures, *arguments, belt=FAST_BELT):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        folder.mkdir(exist_ok=True)
        (folder / "belt.toml").write_text(belt)
        words = [
            model,
            pictures,
            "--console",
            self.port,
            "--journal",
            folder,
            "-c",
            folder / "belt.toml",
            *arguments,
        ]
        self._command = [sys.executable, "-m", "edge", "simulate", *map(str, words)]

    def __enter__(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        try:
            wait_for_console(self.port)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.output = self.process.communicate(timeout=30)[0]

    def restart(self):
        self.__exit__()
        self.__enter__()

    def status(self):
        return ask(self.folder / "run", GetStatus())


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium: `make test` does on Debian."
    with sync_playwright() as playwright:
        quiet = [
            "--disable-gpu",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
        ]
        with contextlib.closing(playwright.chromium.launch(executable_path=program, args=quiet)) as browser:
            yield browser


@contextlib.contextmanager
def watched_page(browser, url, **options):
    """Fails the test on a script's error, an alert, a breach of the content policy, or a request elsewhere."""
    usual = {"base_url": url, "viewport": {"width": 1280, "height": 800}, "has_touch": True}
    with browser.new_context(**usual | options) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(url) or problems.append(sent.url))
        page.on(
            "dialog",
            lambda dialog: (dialog.type == "confirm" or problems.append(dialog.message), dialog.accept()),
        )
        yield page
    assert not problems


def press_once_seen(page, key):
    """On a page whose keys wait until its picture has been seen. Returns with the next page."""
    page.wait_for_selector("[data-once-seen]:disabled", state="detached")
    with page.expect_navigation():
        page.keyboard.press(key)
