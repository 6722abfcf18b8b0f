import json
from dataclasses import replace
from pathlib import Path

import pytest

from edge import TilegateError
from training.data.dataset import find_pass_classes, join_datasets, read_dataset


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listing(root):
    dataset = read_dataset(root)
    return {Path(name).name: label for name, label in zip(dataset.names, dataset.labels, strict=True)}


def test_spellings_of_a_class_become_its_commonest(tmp_path):
    touch(tmp_path, "Good/a.png", "Good/monday/b.png", "good /c.png", "GOOD/d.png", "fêlé/e.png", "stray.png")
    assert listing(tmp_path) == {
        "a.png": "Good",
        "b.png": "Good",
        "c.png": "Good",
        "d.png": "Good",
        "e.png": "fêlé",
    }
    assert read_dataset(tmp_path).unlabelled == 1


def test_the_magnetic_tile_layout_is_read_without_its_masks(tmp_path):
    touch(
        tmp_path,
        "MT_Free/Imgs/a.jpg",
        "MT_Free/Imgs/a.png",
        "MT_Crack/Imgs/b.jpg",
        "MT_Crack/Imgs/b.png",
        "dataset.png",
    )
    assert listing(tmp_path) == {"a.jpg": "good", "b.jpg": "Crack"}


@pytest.mark.parametrize("below", ["", "tile/"])
def test_mvtecs_layout_is_read_without_its_masks(tmp_path, below):
    names = ("train/good/a.png", "test/good/b.png", "test/crack/c.png", "ground_truth/crack/c_mask.png")
    touch(tmp_path, *(below + name for name in names))
    assert listing(tmp_path) == {"a.png": "good", "b.png": "good", "c.png": "crack"}


def test_a_labels_file_gives_paths_relative_to_itself_and_its_other_columns_are_notes(tmp_path):
    touch(tmp_path, "x/a.png", "x/b.png")
    (tmp_path / "labels.csv").write_text("File;Label;Group;Shift\nx/a.png;good;t1;3\nx\\b.png;chip;T1;4\n")
    dataset = read_dataset(tmp_path)
    assert dataset.names == [str(tmp_path / "x/a.png"), str(tmp_path / "x/b.png")]
    assert (dataset.labels, dataset.groups, dataset.table) == (["good", "chip"], ["t1", "t1"], None)


def test_a_listed_picture_that_is_missing_is_named(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\ngone.png,good\n")
    with pytest.raises(TilegateError, match=r"line 2: there is no picture .*gone\.png"):
        read_dataset(tmp_path)


def test_row_numbers_folds_and_remarks_are_never_features(tmp_path):
    (tmp_path / "t.csv").write_text(",ID,width,fold,label,Remark\n0,7,1.5,0,good,seen\n1,8,2.5,1,bad,\n")
    dataset = read_dataset(tmp_path / "t.csv")
    assert (dataset.columns, dataset.table.tolist()) == (["width"], [[1.5], [2.5]])


def test_camera_settings_come_along_and_must_agree(tmp_path):
    touch(tmp_path, "good/a.png", "chip/b.png")
    stored = json.loads((Path(__file__).parents[2] / "released/camera.json").read_text())
    (tmp_path / "good/camera.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    first = read_dataset(tmp_path)
    assert first.camera == stored
    with pytest.raises(TilegateError, match=r"gain was 1\.5 and is now 4"):
        join_datasets(first, replace(first, source=tmp_path / "more", camera=stored | {"gain": 4}))
    for other, message in (
        (stored | {"gain": 4}, r"gain was 4 and is now 1\.5"),
        ({"gain": 1.5}, "is damaged"),
    ):
        (tmp_path / "chip/camera.json").write_text(json.dumps(other))
        with pytest.raises(TilegateError, match=message):
            read_dataset(tmp_path)


def test_good_passes_and_otherwise_the_user_is_asked():
    assert find_pass_classes(["Good", "chip"], []) == ["Good"]
    assert find_pass_classes(["A", "B", "C"], ["a", "B"]) == ["A", "B"]
    with pytest.raises(TilegateError, match="--pass"):
        find_pass_classes(["A", "B"], [])
    with pytest.raises(TilegateError, match="no such class"):
        find_pass_classes(["A", "B"], ["D"])


def test_sets_of_pictures_are_joined_with_their_groups_and_one_spelling(tmp_path):
    touch(tmp_path, "old/a.png", "old/b.png", "new/GOOD/c.png", "new/A%2FB/d.png")
    (tmp_path / "old/labels.csv").write_text("file,label,group\na.png,good,t1\nb.png,good,t1\n")
    joined = join_datasets(read_dataset(tmp_path / "old"), read_dataset(tmp_path / "new"))
    assert (joined.labels, joined.groups) == (["good", "good", "A/B", "good"], ["t1", "t1", "", ""])
