"""A kit's `__main__.py`: `sudo python3 KIT [uninstall] [OPTIONS]` unpacks the kit and runs the installer in it."""

import sys
import tempfile
import zipfile
from pathlib import Path


def main(words: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - an old Pi is just who needs to be told
        sys.exit("tilegate: This Python is older than 3.11. Use 64-bit Raspberry Pi OS Bookworm or Trixie.")
    # On Trixie /tmp is in memory, of which a Zero 2 W has too little.
    with tempfile.TemporaryDirectory(prefix="tilegate-", dir="/var/tmp") as name:
        folder = Path(name)
        try:
            with zipfile.ZipFile(Path(__file__).parent) as kit:
                kit.extractall(folder)
            with zipfile.ZipFile(folder / "tilegate.whl") as wheel:
                wheel.extractall(folder / "code")
        except (zipfile.BadZipFile, OSError) as error:
            sys.exit(f"tilegate: The kit does not unpack ({error}). Check the free space, or copy it again.")
        sys.path.insert(0, str(folder / "code"))
        from edge.cli import main as tilegate

        if words[:1] not in (["install"], ["uninstall"]):
            words = ["install", *words]
        if words[0] == "install" and (folder / "wheels").is_dir():
            words = [*words, f"--wheels={folder / 'wheels'}"]
        return tilegate(["deploy", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
