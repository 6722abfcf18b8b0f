"""Debian's programs, as the plant's end of each protocol."""

import re
import subprocess


def run(*words, **options):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=60, **options)


def mbpoll(line, address, *options, write=()):
    port = line.config.modbus.port
    return run("mbpoll", "-1", "-0", "-o", 10, "-p", port, "-r", address, *options, "127.0.0.1", *write)


def read(line, address=0, count=100, kind="4"):
    done = mbpoll(line, address, "-c", count, "-t", kind, "-B")
    assert done.returncode == 0, done.stderr
    return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", done.stdout, re.M)]
