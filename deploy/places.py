"""Where things are on an installed device. The unit in systemd/ names the same places."""

from pathlib import PurePosixPath

USER = "tilegate"
SERVICE = "tilegate.service"
DEVICE_GROUPS = ("gpio", "video", "input")

HOME = PurePosixPath("/opt/tilegate")
RELEASES = HOME / "releases"
VENV = HOME / "venv"
"""A link to the release in use."""
PROGRAM = PurePosixPath("/usr/local/bin/tilegate")
UNIT = PurePosixPath("/etc/systemd/system") / SERVICE
TMPFILES = PurePosixPath("/etc/tmpfiles.d/tilegate.conf")
UDEV_RULES = PurePosixPath("/etc/udev/rules.d/70-tilegate.rules")
SYSCTL = PurePosixPath("/etc/sysctl.d/70-tilegate.conf")
RUNTIME = PurePosixPath("/run/tilegate")
CONFIG = PurePosixPath("/etc/tilegate/line.toml")
STATE = PurePosixPath("/var/lib/tilegate")
MODEL = STATE / "models/default.tilegate"
BOOT_CONFIG = PurePosixPath("/boot/firmware/config.txt")
