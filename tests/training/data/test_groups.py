from pathlib import Path

import cv2
import numpy as np

from edge.model.model import Model
from edge.sim.tiles import draw_tile
from training.data import extract
from training.data.dataset import Dataset
from training.data.groups import find_groups
from training.judging.evaluation import evaluate


def test_a_row_without_a_group_joins_its_repeats_and_given_groups_are_trusted():
    table = np.array([[1], [1], [2], [2], [3], [3], [4]], np.float32)
    given = ["a", "", "", "", "b", "c", "c"]
    dataset = Dataset(Path(), list("0123456"), ["good"] * 7, given, ["x"], table)
    assert find_groups(dataset, np.ones(7, bool)).groups.tolist() == [0, 0, 1, 1, 2, 3, 3]


def test_evaluate_finds_repeats_among_photos_without_a_group_and_locates_each_once(
    model_path, tmp_path, monkeypatch
):
    rng, files = np.random.default_rng(0), []
    for number in range(3):
        veins = cv2.resize(rng.uniform(0.7, 1, (16, 16, 1)).repeat(3, axis=2), (256, 256))
        tile = draw_tile("good", rng) * veins
        for exposure in (1, 0.9):
            files.append(str(tmp_path / f"{number}-{exposure}.png"))
            cv2.imwrite(files[-1], (tile * exposure).astype(np.uint8))
    optics, seen = type(extract.OPTICS), []
    see = optics.see
    monkeypatch.setattr(optics, "see", lambda *given: seen.append(1) or see(*given))
    result = evaluate(Model(model_path), Dataset(tmp_path, files, ["good"] * 6, ["a", "a", "", "", "", ""]))
    assert (result.groups.tolist(), len(seen)) == ([0, 0, 1, 1, 2, 2], 6)
