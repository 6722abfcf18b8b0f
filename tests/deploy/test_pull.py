import dataclasses
import io
import json
import shutil
import tarfile

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from deploy.remote import Host
from edge.cli import main
from edge.config.camera import CameraSettings
from edge.files.pictures import find_pictures
from edge.journal.reader import Stretch, read_journal
from edge.journal.reviewed import write_reviewed
from edge.model.bundle import read_bundle
from edge.station.optics import Optics
from edge.terms.records import ModelRecord, ReviewRecord
from edge.terms.verdict import Verdict
from tests.edge.journal.samples import CRACK, NOON_MS, ask, events_in, store, tile
from training.data.dataset import read_dataset


@pytest.fixture
def journal(tmp_path, tiles_folder):
    """Six tiles with pictures, whose ids are 1 to 6. The last is of another recipe."""
    folder = tmp_path / "journal"
    (folder / "pictures/000001").mkdir(parents=True)
    for number, path in enumerate(find_pictures(tiles_folder)[:6], 1):
        shutil.copy(path, folder / "pictures" / (name := f"000001/{number}-tile.png"))
        store(
            folder, [(NOON_MS, tile(number, CRACK, picture=name, recipe="matt" if number == 6 else "gloss"))]
        )
    return folder


def review(journal, labels, **settings):
    store(
        journal,
        [(NOON_MS, ReviewRecord(at_ns=0, tile=one, label=label, who="Ana")) for one, label in labels.items()],
        **settings,
    )


def pull(source, output, *words):
    return main(["deploy", "pull", str(source), "-o", str(output), *words])


def pulled(folder):
    dataset = read_dataset(folder)
    return {
        int(name.split("-")[-2]): label for name, label in zip(dataset.names, dataset.labels, strict=True)
    }


def test_training_reads_each_label_as_it_was_given(journal, tmp_path):
    labels = {1: "good", 2: "../x", 3: "<script>", 4: "masks", 5: "=50%25"}
    review(journal, labels)
    assert pull(journal, tmp_path / "a/b") == 0
    assert pulled(tmp_path / "a/b") == labels
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]
    assert (tmp_path / "a/b/good/000001-1-tile.png").read_bytes() == (
        journal / "pictures/000001/1-tile.png"
    ).read_bytes()


def test_a_second_pull_follows_the_latest_word_and_leaves_other_files(journal, tmp_path, capsys):
    review(journal, {1: "good", 2: "crack", 3: "crack"})
    pull(journal, tmp_path / "out")
    shutil.copy(journal / "pictures/000001/5-tile.png", tmp_path / "out/crack/mine-9-old.png")
    review(journal, {1: "stain", 2: ""})
    pull(journal, tmp_path / "out")
    assert pulled(tmp_path / "out") == {1: "stain", 3: "crack", 9: "crack"}
    assert "1 of them new" in capsys.readouterr().out
    assert (events_in(journal)[-2].who, events_in(journal)[-2].detail) == (
        "Ana",
        "tile 1 (record 1), judged reject (crack), is stain",
    )


def test_a_label_that_was_withdrawn_leaves_the_folder(journal, tmp_path):
    review(journal, {1: "good", 2: "crack"})
    pull(journal, tmp_path / "out")
    review(journal, {2: None})
    pull(journal, tmp_path / "out")
    assert pulled(tmp_path / "out") == {1: "good"}


def test_a_review_outlasts_its_tile_and_its_picture(journal, tmp_path):
    review(journal, {1: "good"})
    shutil.rmtree(journal / "pictures")
    wide = Verdict("good", 0.1, False, features=(1.0,) * 2000)
    store(journal, [(NOON_MS, tile(number, wide)) for number in range(1500)], quota_mb=20)
    review(journal, {2: "good"}, quota_mb=20)
    assert ask(journal, "SELECT id FROM tiles WHERE id < 7") == []
    assert "no longer" in events_in(journal)[-1].detail
    assert pull(journal, tmp_path / "out") == 0
    assert pulled(tmp_path / "out") == {1: "good"}


def test_two_products_are_never_mixed(journal, tmp_path, capsys):
    assert pull(journal, tmp_path / "out") == 1
    review(journal, {1: "good", 6: "good"})
    assert pull(journal, tmp_path / "out") == 1
    assert "gloss, matt" in capsys.readouterr().err
    assert pull(journal, tmp_path / "out", "--recipe", "matt") == 0
    assert pulled(tmp_path / "out") == {6: "good"}


@pytest.mark.parametrize("by_first_release", [False, True])
def test_a_folder_takes_no_second_recipe(journal, tmp_path, capsys, by_first_release):
    review(journal, {1: "good", 6: "good"})
    assert pull(journal, tmp_path / "out", "--recipe", "gloss") == 0
    if by_first_release:
        (tmp_path / "out/pulled.json").unlink()
    review(journal, {2: "crack"})
    assert pull(journal, tmp_path / "out", "--recipe", "matt") == 1
    assert "recipe `gloss`" in capsys.readouterr().err
    assert pull(journal, tmp_path / "out", "--recipe", "gloss") == 0
    assert pulled(tmp_path / "out") == {1: "good", 2: "crack"}


def test_a_recipe_is_remembered_when_its_reviews_have_gone(journal, tmp_path, capsys):
    review(journal, {1: "good"})
    assert pull(journal, tmp_path / "out") == 0
    ask(journal, "DELETE FROM reviews")
    review(journal, {6: "good"})
    assert pull(journal, tmp_path / "out") == 1
    assert "recipe `gloss`" in capsys.readouterr().err


def test_another_line_is_refused_though_its_recipe_has_the_same_name(journal, tmp_path, monkeypatch, capsys):
    def send(*_, stdout):
        with read_journal(journal) as reader:
            write_reviewed(reader, Stretch(), stdout)

    monkeypatch.setattr(Host, "tilegate", send)
    review(journal, {1: "good"})
    assert pull("pi@line1", tmp_path / "out") == 0
    ask(journal, "DELETE FROM reviews")
    review(journal, {2: "good"})
    for source in ("pi@line2", journal):
        assert pull(source, tmp_path / "out") == 1
        assert "another line" in capsys.readouterr().err
    assert pull("pi@line1", tmp_path / "out") == 0
    assert pulled(tmp_path / "out") == {1: "good", 2: "good"}


def test_the_camera_settings_come_along(journal, tmp_path, model_path):
    bundle, camera = read_bundle(model_path), to_builtins(Optics(CameraSettings(exposure_us=500)).record)
    bundle = dataclasses.replace(bundle, manifest=replace(bundle.manifest, camera=camera))
    (tmp_path / "m").write_bytes(bundle.pack())
    store(journal, [(NOON_MS, ModelRecord(at_ns=0, model="m1", path=str(tmp_path / "m"), features=()))])
    review(journal, {1: "good"})
    assert pull(journal, tmp_path / "out") == 0
    assert to_builtins(read_dataset(tmp_path / "out").camera) == camera
    (tmp_path / "out/camera.json").write_text(json.dumps(camera | {"exposure_us": 900}))
    assert pull(journal, tmp_path / "out") == 1


def test_a_host_sends_the_same_and_cannot_choose_where_files_go(journal, tmp_path, monkeypatch, capfdbinary):
    review(journal, {1: "good"})
    assert main(["journal", str(journal), "--reviewed"]) == 0
    sent = b"Welcome!\n" + capfdbinary.readouterr().out
    monkeypatch.setattr(Host, "tilegate", lambda *_, stdout: stdout.write(sent))
    assert pull("pi@line1", tmp_path / "out") == 0
    assert pulled(tmp_path / "out") == {1: "good"}
    listing = json.dumps(
        {"tiles": [{"file": "../../x.png", "label": "good", "recipe": "", "camera": None}]}
    ).encode()
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
        for name, content in (
            ("reviewed.json", listing),
            ("../../x.png", next(journal.rglob("*.png")).read_bytes()),
        ):
            (member := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(member, io.BytesIO(content))
    for sent in (stream.getvalue(), b"Welcome!\n"):  # noqa: B007
        assert pull("pi@line1", tmp_path / "out") == 1
    assert not (tmp_path / "x.png").exists()
