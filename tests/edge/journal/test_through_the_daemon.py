import json
import subprocess
import sys

from edge.cli import main
from tests.edge.journal.samples import events_in, numbers_in

CONFIG = """
model = "{model}"
belt = {{ speed_mm_s = 2000, tile_length_mm = 50, camera_mm = 60 }}
photo_eye = {{ pin = 17 }}
camera = {{ folder = "{tiles}", colour = true }}
gate = [{{ name = "reject", pin = 22, distance_mm = 3000, pulse_ms = 10 }}]
journal = {{ folder = "kept", pass_picture_every = 1 }}
mock = {{}}
"""


def test_what_the_daemon_sorted_is_recorded_and_replays_the_same(tmp_path, model_path, tiles_folder, capsys):
    config = tmp_path / "line.toml"
    config.write_text(CONFIG.format(model=model_path, tiles=tiles_folder))
    command = [sys.executable, "-m", "edge", "run", "--config", config, "--tiles", "12"]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    assert sorted(numbers_in(tmp_path / "kept")) == list(range(1, 13))
    assert {"starting", "running"} <= {event.name for event in events_in(tmp_path / "kept")}
    assert main(["replay", "--config", str(config), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["from_pictures"] > 0
    assert (result["changed"], result["largest_score_change"]) == ({}, 0)
