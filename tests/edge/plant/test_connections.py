"""Clients that stall lock nobody out and flood no log. Each test has its own line, on loopback."""

import contextlib
import logging
import resource
import socket

import psutil
import pytest

from edge.console import server
from edge.plant import modbus
from edge.plant.repeats import hush_repeats
from tests.edge.console.lines import console_of, fetch, free_port, wait_for_console
from tests.edge.console.standing import StandingLine
from tests.edge.daemon.running import EYE, Running, wait_for, write_line
from tests.edge.plant.clients import read

CROWD = 1100
SERVICE_DESCRIPTORS = 1024
HEADER = b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n"
BODY = b"POST /trial HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{"
READ_VERSION, VERSION = bytes.fromhex("000100000006 010300000001"), bytes.fromhex("000100000005 0103020001")
STALLS = {
    False: [("console", b""), ("console", HEADER), ("console", BODY), ("modbus", b""), ("modbus", b"\0\1\0")],
    True: [("console", b""), ("console", b"\x16\x03\x01\x02\x00\x01")],
}


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=30)


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CROWD), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.usefixtures("many_descriptors")
@pytest.mark.parametrize("tls", [False, True])
def test_modbus_and_health_answer_through_a_crowd_that_stalls(tmp_path, model_path, tiles_folder, tls):
    ports = {"console": free_port(), "modbus": free_port()}
    sections = '[modbus]\nhost = "127.0.0.1"\nport = {modbus}\n[console]\nport = {console}\n'.format(**ports)
    pictures = [*tiles_folder.glob("good/*")][:1]
    with Running(write_line(tmp_path, model_path, pictures, EYE + sections + "tls = true\n" * tls)) as line:
        wait_for_console(ports["console"])
        console = console_of(line.process.pid)
        console.rlimit(psutil.RLIMIT_NOFILE, (SERVICE_DESCRIPTORS, SERVICE_DESCRIPTORS))
        with connect(ports["modbus"]) as plc:
            for port, sent in STALLS[tls]:
                with contextlib.ExitStack() as crowd:
                    for number in range(CROWD):
                        if number % 500 == 0:
                            plc.sendall(READ_VERSION)
                            assert plc.recv(99) == VERSION
                        crowd.enter_context(connect(ports[port])).sendall(sent)
                    assert fetch(ports["console"], "/healthz").status == 200
                    assert read(line, 0, 1) == [1]
                    assert console.num_fds() < SERVICE_DESCRIPTORS / 2
        wait_for(lambda: console.num_fds() < 30)
        assert "Traceback" not in line.output
        assert len(line.output) < 2000


def test_a_request_that_never_ends_is_cut_however_it_trickles(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "PATIENCE_S", 0.5)
    monkeypatch.setattr(modbus, "SILENCE_S", 0.5)
    with StandingLine(tmp_path) as line:
        for port, sent in ((line.config.console.port, HEADER), (line.config.modbus.port, b"\0\1\0\0\0\xf0")):
            with connect(port) as client, pytest.raises(ConnectionError):
                client.sendall(sent)
                for _ in range(200):
                    client.sendall(b"x")
                    line.settle()


def test_a_message_that_repeats_is_logged_once(caplog):
    log = hush_repeats(logging.getLogger(__name__))
    for number in range(3):
        log.warning("again %d", number)
    log.warning("another")
    assert caplog.messages == ["again 0", "another"]
