import json
import subprocess
import sys

import psutil

from edge.cli import main
from edge.daemon.control import ask_to_change
from edge.files.pictures import find_pictures
from edge.journal.reader import read_journal
from edge.terms.changes import SelectRecipe, SetShadow
from tests.deploy.lines import id_of, variant
from tests.edge.daemon.running import Running, write_line
from tests.edge.journal.samples import events_in, numbers_in, tiles_in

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


def test_models_are_kept_as_loaded_though_their_files_are_replaced_at_once(
    tmp_path, model_path, tiles_folder
):
    names = ("line.tilegate", "other.tilegate", "candidate")
    files = [variant(model_path, tmp_path / name, threshold=0.3 + 0.1 * n) for n, name in enumerate(names)]
    loaded = {id_of(file): file.read_bytes() for file in files}
    line = write_line(
        tmp_path, files[0], find_pictures(tiles_folder), changes=[("commit_s = 0.1", "commit_s = 60")]
    )
    with Running(line) as daemon:
        daemon.wait_for_state("running")
        for change in (SelectRecipe(name="other"), SetShadow(path=str(files[2]))):
            assert not ask_to_change(daemon.config.runtime_folder, change, 60).problem
        for file in files:
            file.write_bytes(b"something else")
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
    with read_journal(daemon.config.journal.folder) as reader:
        assert {model: reader.bundle(model) for model in loaded} == loaded


def test_a_stop_on_a_full_disk_fails_and_the_next_start_stores_its_tiles(tmp_path, model_path, tiles_folder):
    line = write_line(tmp_path, model_path, find_pictures(tiles_folder))
    with Running(line, "--tiles", "5") as daemon:
        daemon.wait_for_state("running")
        children = psutil.Process(daemon.process.pid).children()
        writer = next(child for child in children if "edge.daemon.writer" in child.cmdline())
        writer.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
        assert daemon.process.wait(60) == 1
    assert "records are not in the journal" in daemon.output
    with Running(line, "--tiles", "1") as daemon:
        assert daemon.process.wait(60) == 0
    folder = daemon.config.journal.folder
    assert {row.number for row in tiles_in(folder) if row.run == 1} >= {1, 2, 3, 4, 5}
    assert "stored late" in {event.name for event in events_in(folder)}
