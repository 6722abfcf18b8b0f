"""Records calls as lgpio 0.2.2 would get them. MockFactory hides both the twitch and the floating pin."""

from pathlib import Path
from types import SimpleNamespace

SET_PULL_UP, SET_PULL_DOWN, SET_PULL_NONE = 32, 64, 128
RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3

Path(".lgd-nfy0").touch()

labels = {}
busy = set()
calls = []
modes = {}
levels = {}
callbacks = {}


class error(Exception):
    pass


def gpiochip_open(chip):
    if labels[chip] is None:
        raise error("can not open gpiochip")
    return 100 + chip


def gpiochip_close(handle):
    pass


def gpio_get_chip_info(handle):
    return [0, 54, f"gpiochip{handle - 100}", labels[handle - 100]]


def gpio_claim_input(handle, gpio, lFlags=0):
    _claim("input", handle, gpio, lFlags)
    levels[gpio] = int(lFlags == SET_PULL_UP)


def gpio_claim_output(handle, gpio, level=0, lFlags=0):
    _claim("output", handle, gpio, lFlags | 2, level)


def gpio_claim_alert(handle, gpio, eFlags, lFlags=0, notify_handle=None):
    _claim("alert", handle, gpio, lFlags, eFlags)


def gpio_free(handle, gpio):
    calls.append((gpio, "free"))


def gpio_get_mode(handle, gpio):
    return modes[gpio]


def gpio_read(handle, gpio):
    return levels[gpio]


def gpio_write(handle, gpio, level):
    calls.append((gpio, "write", int(level)))


def callback(handle, gpio, edge=RISING_EDGE, func=None):
    callbacks[gpio] = func
    return SimpleNamespace(cancel=lambda: callbacks.pop(gpio))


def _claim(kind, handle, gpio, flags, *rest):
    if gpio in busy:
        raise error("GPIO busy")
    modes[gpio] = flags
    calls.append((gpio, kind, handle - 100, flags & ~2, *rest))
