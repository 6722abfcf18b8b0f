"""A line is backed up, and restored where nothing is."""

import io
import json
import shutil
import stat
import zipfile
from pathlib import Path

import pytest

from edge.cli import main
from edge.config import load_config
from edge.console.operators import read_operators
from edge.files.pictures import find_pictures
from edge.model.bundle import zipped
from edge.vision.calibration import Calibration, write_calibration
from tests.deploy.lines import journal_of, write_own_line
from tests.edge.daemon.running import Running


@pytest.fixture
def backup(tmp_path, model_path, other_model, tiles_folder, monkeypatch):
    """Of a line that is on its second recipe, whose threshold rejects some good tiles too."""
    folder, pictures = tmp_path / "old card", tmp_path / "pictures"
    camera = f'folder = {json.dumps(str(pictures))}\ncalibration = "../elsewhere/calibration.json"'
    path = write_own_line(
        folder, model_path, find_pictures(tiles_folder)[::5], [('folder = "pictures"', camera)]
    )
    (folder / "pictures").rename(pictures)
    (tmp_path / "elsewhere").mkdir()
    write_calibration(
        tmp_path / "elsewhere/calibration.json",
        Calibration(width=1456, height=1088, colour=False, mm_per_px=0.5),
    )
    (tmp_path / "strict.toml").write_text("threshold = 0.0001\n[belt]\ntile_length_mm = 120")
    monkeypatch.setattr("sys.stdin", io.StringIO("long enough\n"))
    for words in (
        ["deploy", "push", model_path, "--recipe", "strict"],
        ["deploy", "push", other_model, "--recipe", "strict", "--settings", tmp_path / "strict.toml"],
        ["recipe", "use", "strict"],
        ["password", "ann"],
        ["deploy", "backup", tmp_path / "line.zip"],
    ):
        assert main([*map(str, words), "--config", str(path)]) == 0
    return tmp_path / "line.zip"


def verdicts(path):
    with Running(path, "--tiles", "6") as daemon:
        assert daemon.process.wait(60) == 0, daemon.output
    tiles = journal_of(daemon.config)[0][:6]
    return [
        (tile.recipe, tile.model, tile.threshold, tile.mm_per_px, tile.score, tile.gate) for tile in tiles
    ]


def test_a_line_restored_into_an_empty_root_gives_the_same_verdicts(backup, tmp_path):
    before = verdicts(tmp_path / "old card/line.toml")
    assert {row[:1] + row[2:4] for row in before} == {("strict", 0.0001, 0.5)}
    for folder in ("old card", "elsewhere"):
        shutil.rmtree(tmp_path / folder)
    assert main(["deploy", "restore", str(backup), "--root", str(tmp_path / "root")]) == 0
    path = tmp_path / "root/etc/tilegate/line.toml"
    assert verdicts(path) == before
    operators = load_config(path).console.operators
    assert read_operators(operators)["ann"].fits("long enough")
    assert [stat.S_IMODE(file.stat().st_mode) for file in (backup, operators)] == [0o600, 0o640]
    assert {each.name for each in tmp_path.iterdir()} == {"line.zip", "pictures", "root", "strict.toml"}
    assert main(["deploy", "rollback", "--recipe", "strict", "--config", str(path)]) == 0


def test_a_restore_replaces_nothing_unasked_and_keeps_what_it_replaces(backup, tmp_path, capsys):
    words = ["deploy", "restore", str(backup), "--config", str(path := tmp_path / "pc/line.toml")]
    assert main([*words, "--dry-run"]) == 0 and not path.parent.exists()
    assert main(words) == main(words) == 0
    path.write_text(edited := path.read_text() + "# edited")
    (model := load_config(path).model).unlink()
    assert main(words) == 1 and "--replace" in capsys.readouterr().err and not model.exists()
    assert main([*words, "--replace"]) == 0
    assert Path(f"{path}.before-restore").read_text() == edited != path.read_text()


def test_no_name_or_setting_in_a_backup_writes_outside_the_line_s_folders(backup, tmp_path):
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    outside = str(tmp_path / "outside")
    members |= dict.fromkeys(("models/../../outside", f"models/{outside}", "../outside", outside), b"x")
    members["line.toml"] = members["line.toml"].replace(b"../elsewhere/calibration.json", outside.encode())
    backup.write_bytes(zipped(members))
    assert main(["deploy", "restore", str(backup), "--config", str(tmp_path / "pc/line.toml")]) == 0
    assert list(tmp_path.rglob("outside")) == [tmp_path / "pc/camera/outside"]


def test_a_damaged_backup_writes_nothing_and_a_backup_replaces_no_other_file(
    backup, tmp_path, model_path, capsys
):
    content = bytearray(backup.read_bytes())
    content[len(content) // 2] ^= 1
    backup.write_bytes(content)
    for file in (backup, model_path, tmp_path / "strict.toml"):
        assert main(["deploy", "restore", str(file), "--root", str(tmp_path / "root")]) == 1
        assert "is no backup" in capsys.readouterr().err
    assert not (tmp_path / "root").exists()
    assert (
        main(["deploy", "backup", str(tmp_path / "strict.toml"), "-c", str(tmp_path / "old card/line.toml")])
        == 1
    )
    assert "left alone" in capsys.readouterr().err
