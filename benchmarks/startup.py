"""Times `tilegate --help`, and the daemon until it tells systemd that it is ready, beside Python's own start.

python -m benchmarks.startup MODEL PICTURES
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("tilegate"))
RUNS = 9
LINE = """
model = {model}
belt = {{ speed_mm_s = 500, tile_length_mm = 150, camera_mm = 200 }}
photo_eye = {{ pin = 17 }}
camera = {{ folder = {pictures}, colour = true }}
gate = [{{ pin = 22, distance_mm = 600 }}]
console = {{ port = {port} }}
mock = {{}}
"""


def run_s(*command: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def ready_s(config: Path) -> float:
    address = config.with_name("notify")
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(address))
        systemd.settimeout(30)
        environment = os.environ | {"NOTIFY_SOCKET": str(address)}
        start = time.perf_counter()
        command = [PROGRAM, "run", "--config", str(config)]
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as daemon:
            try:
                while systemd.recv(256) != b"READY=1":
                    pass
                return time.perf_counter() - start
            finally:
                daemon.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    paths = {name: json.dumps(str(path.absolute())) for name, path in vars(parser.parse_args()).items()}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "line.toml")
        config.write_text(LINE.format(port=port, **paths))
        works: dict[str, Callable[[], float]] = {
            "python": lambda: run_s(sys.executable, "-c", ""),
            "libraries": lambda: run_s(sys.executable, "-c", "import cv2, edge.model.runtime"),
            "--help": lambda: run_s(PROGRAM, "--help"),
            "stop hook": lambda: run_s(PROGRAM, "outputs-off", "--config", str(config)),
            "ready": lambda: ready_s(config),
        }
        rounds = [{name: work() for name, work in works.items()} for _ in range(RUNS)]
    median = {name: statistics.median(times[name] for times in rounds) for name in works}
    print(f"{'':<12}{'median':>9}{'slowest':>9}")
    for name, peer in zip(works, (None, None, "python", "python", "libraries"), strict=True):
        ratio = f"  {median[name] / median[peer]:.1f} x {peer}" if peer else ""
        print(f"{name:<12}{median[name]:>8.3f}s{max(times[name] for times in rounds):>8.3f}s{ratio}")


if __name__ == "__main__":
    main()
