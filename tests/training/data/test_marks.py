import warnings

import cv2
import numpy as np
import pytest

from edge import TilegateError
from edge.sim.tiles import draw_tile, on_belt
from tests.training.damaged import write_yolo
from training.data.dataset import Source, join_datasets, read_dataset
from training.data.drawing import draw_defect, draw_faint_defect
from training.data.edits import Edit
from training.data.extract import read_tile
from training.data.marks import DEFECT, UNSURE, Mark


def write(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.full((32, 32), 128, np.uint8) if pixels is None else pixels)
    return str(path)


@pytest.mark.parametrize("turn_deg", [0, 0.5, 20])
@pytest.mark.parametrize("lit", [1, 255])
def test_a_mask_stays_on_its_defect_through_straightening(tmp_path, turn_deg, lit):
    rng = np.random.default_rng(0)
    frame = on_belt(draw_tile("good", rng, (300, 240)), (460, 420), rng, turn_deg=turn_deg)
    mask = cv2.circle(np.zeros((420, 460), np.uint8), (290, 170), 6, lit, -1)
    frame[mask > 0] = 100
    reading = read_tile(Source(write(tmp_path / "frame.png", frame)))
    marked = reading.marked([Mark(mask=write(tmp_path / "mask.png", mask))])
    assert marked.shape[0] < 240
    assert np.array_equal(marked == DEFECT, (reading.located.tile == 100).all(axis=2))


def test_in_a_box_only_what_stands_out_is_a_defect(tmp_path):
    tile = cv2.line(
        draw_tile("good", np.random.default_rng(0), (100, 100)), (20, 20), (80, 80), (90, 90, 90), 2
    )
    box = Mark("line", outline=((0.15, 0.15), (0.85, 0.15), (0.85, 0.85), (0.15, 0.85)))
    marked = read_tile(Source(write(tmp_path / "tile.png", tile))).marked([box], {"line": 3})
    assert [marked[50, 50], marked[25, 75], marked[5, 5]] == [DEFECT + 3, UNSURE, 0]


def test_a_mask_of_another_shape_is_named(tmp_path):
    mask = Mark(mask=write(tmp_path / "mask.png", np.ones((32, 64), np.uint8)))
    with pytest.raises(TilegateError, match=r"mask.png is 64x32.*Save the mask"):
        read_tile(Source(write(tmp_path / "tile.png"))).marked([mask])


@pytest.mark.parametrize(
    ("good", "bad", "mask"),
    [
        ("images/good/a.jpg", "images/crack/a.jpg", "masks/crack/a.png"),
        ("good/a.jpg", "crack/a.jpg", "masks/crack/a.png"),
        ("train/good/a.png", "test/crack/a.png", "ground_truth/crack/a_mask.png"),
        ("MT_Free/Imgs/a.jpg", "MT_Crack/Imgs/a.jpg", "MT_Crack/Imgs/a.png"),
    ],
)
def test_masks_are_found_in_the_published_layouts(tmp_path, good, bad, mask):
    _, bad, mask = (write(tmp_path / name) for name in (good, bad, mask))
    assert read_dataset(tmp_path).marks == {bad: (Mark(mask=mask),)}


def test_the_mask_column_alone_counts_where_there_is_one(tmp_path):
    a, _, _, mask = (
        write(tmp_path / name) for name in ("images/x/a.png", "images/x/b.png", "masks/x/b.png", "m.png")
    )
    (tmp_path / "labels.csv").write_text("file;Label;Mask\nimages/x/a.png;x;m.png\nimages/x/b.png;x;\n")
    assert read_dataset(tmp_path).marks == {a: (Mark(mask=mask),)}
    (tmp_path / "labels.csv").write_text("file,label,mask\nimages/x/a.png,x,gone.png\n")
    with pytest.raises(TilegateError, match=r"line 2: there is no picture .*gone.png"):
        read_dataset(tmp_path)


def test_a_yolo_export_gives_boxes_and_outlines_and_joins_other_sets(tmp_path, tiles_folder):
    write_yolo(tmp_path, 3, seed=0)
    (tmp_path / "train/labels/1.txt").write_text("\ufeff1 0.5 0.5 0.5 0.25\r\n\r\n")
    (tmp_path / "train/labels/2.txt").unlink()
    dataset = read_dataset(tmp_path)
    assert dataset.labels == ["scratch", "good", "hole"]
    boxed, _, both = (
        source.marks for source in join_datasets(dataset, read_dataset(tiles_folder)).sources[:3]
    )
    assert boxed == (Mark("scratch", outline=((0.25, 0.375), (0.75, 0.375), (0.75, 0.625), (0.25, 0.625))),)
    assert [(mark.kind, mark.is_box) for mark in both] == [("hole", True), ("scratch", False)]


@pytest.mark.parametrize(
    "line", ["7 .5 .5 .1 .1", "0 120 80 10 10", "0 .5 .5 .1", "0 0,5 0,5 0,1 0,1", "0 nan .5 .1 .1", "0"]
)
def test_a_line_that_is_no_mark_is_named(tmp_path, line):
    (write_yolo(tmp_path, 2, seed=0) / "train/labels/1.txt").write_text(f"0 .5 .5 .1 .1\n{line}")
    with pytest.raises(TilegateError, match=r"1.txt, line 2: this is no mark. Write"):
        read_dataset(tmp_path)


def test_healing_covers_all_marks_but_the_one_that_is_spared(tmp_path):
    source = read_dataset(write_yolo(tmp_path, 1, seed=0)).source_of(0)
    reading = read_tile(source)
    hole, scratch = (reading.marked([mark]) > 0 for mark in source.marks)
    for spared, dark in ((None, [False, False]), (0, [True, False]), (1, [False, True])):
        green = read_tile(source._replace(edit=Edit(healed=True, spared=spared))).located.tile[..., 1]
        assert [green[marked].min() < 160 for marked in (hole, scratch)] == dark


@pytest.mark.parametrize("draw", [draw_defect, draw_faint_defect])
def test_drawing_on_a_strong_weave_or_on_black_warns_of_nothing(draw):
    weave = np.tile(np.array([[3, 250], [250, 3]], np.uint8), (32, 48))
    with warnings.catch_warnings(action="error"):
        changed = [(draw(tile, seed) != tile).any() for seed in range(1, 100) for tile in (weave, weave * 0)]
    assert sum(changed) > 90
