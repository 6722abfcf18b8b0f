"""What the report and `evaluate` say, and on which tiles."""

import json
import re
import shutil

import cv2
import numpy as np
import pytest

from edge import Inspector
from edge.model.model import Model
from edge.sim.tiles import write_tiles
from training.data.dataset import Dataset
from training.judging import outlook
from training.judging.evaluation import Evaluation
from training.learning.held_out import HeldOut


def test_evaluate_leaves_out_training_tiles_and_says_when_there_are_no_others(
    tilegate, model_path, training_folder, tiles_folder, tmp_path
):
    mixed = shutil.copytree(tiles_folder, tmp_path / "mixed")
    cv2.imwrite(str(mixed / "crack/old.bmp"), cv2.imread(str(training_folder / "crack/synthetic-0003.png")))
    figures = json.loads(tilegate("evaluate", model_path, mixed, "--json", "-o", tmp_path / "r.html")[1])
    assert (figures["tiles"], figures["training_tiles"]) == (30, 1)
    said = tilegate("evaluate", model_path, training_folder, "-o", tmp_path / "r.html")[1]
    assert "own training tiles" in said
    assert "own training tiles" in (tmp_path / "r.html").read_text()


def test_models_are_compared_only_on_tiles_that_neither_has_learnt_from(
    tilegate, model_path, training_folder, tiles_folder, tmp_path
):
    new = tmp_path / "new.tilegate"
    said = tilegate("train", training_folder, tiles_folder, "-o", new, "--no-maps", "--compare", model_path)[
        1
    ]
    assert said.startswith(f"Found 60 pictures in {training_folder}: 36 good")
    assert "On the 30 tiles that neither has learnt from" in said
    assert "No fair comparison" in tilegate("evaluate", new, tiles_folder, "--compare", model_path)[1]


def test_a_model_of_good_tiles_is_not_judged_by_names_that_it_lacks(tilegate, tiles_folder, tmp_path):
    write_tiles(tmp_path / "tiles", {"good": 12}, seed=5, size=(96, 96))
    tilegate("train", tmp_path / "tiles", "-o", tmp_path / "m.tilegate", "--no-maps")
    said = (
        tilegate("evaluate", tmp_path / "m.tilegate", tiles_folder)[1]
        + (tmp_path / "m-evaluation.html").read_text()
    )
    assert "escapes" in said
    assert not re.search("No real defect|alanced accuracy", said)


def test_grey_bad_tiles_among_coloured_good_ones_teach_nothing_and_are_named(tilegate, tmp_path):
    write_tiles(tmp_path / "tiles", {"good": 60}, seed=5, size=(96, 96))
    (tmp_path / "tiles/bad").mkdir()
    for path in sorted((tmp_path / "tiles/good").iterdir())[:30]:
        cv2.imwrite(
            str(tmp_path / "tiles/bad" / path.name), cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
        )
        path.unlink()
    status, *said = tilegate("train", tmp_path / "tiles", "-o", tmp_path / "m.tilegate", "--no-maps")
    assert "Being grey or in colour alone predicts the verdict" in "".join(said)
    assert status or Inspector(tmp_path / "m.tilegate").manifest.estimate.auroc_interval[0] < 0.55


def test_the_outlook_counts_by_the_thousand_and_asks_first_for_what_escapes_most(model_path):
    classes = ["crack", "good", "stain"]
    labels = np.repeat([0, 1, 2], [50, 400, 5])
    rejected = np.r_[np.arange(50) >= 20, np.arange(400) < 8, np.arange(5) >= 2]
    dataset = Dataset(model_path, list(map(str, range(455))), [classes[label] for label in labels])
    judged = HeldOut(rejected * 1.0, np.where(rejected, 0, 1), rejected)
    evaluation = Evaluation(dataset, classes, 3, labels, labels != 1, np.arange(455), judged, None)
    escapes, lost = outlook.misrouted(Model(model_path), evaluation)
    assert (escapes.about, lost.about) == (400, 20)
    assert (escapes.least, escapes.most) == pytest.approx((281, 532), abs=3)
    first, second = outlook.next_steps(Model(model_path), evaluation)
    assert re.fullmatch(
        r"Mark the defects on the 50 unmarked pictures of crack.*20 of the 22 escapes\.", first
    )
    assert "stain" in second
