"""No tile is measured by a map that saw it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from edge.features.catalogue import Look
from edge.sim.tiles import draw_tile
from edge.vision.framing import Framing
from training.data import extract
from training.data.dataset import read_dataset
from training.learning import preparation
from training.learning.pipeline import train
from training.maps import crossing


@pytest.fixture(autouse=True)
def one_map(monkeypatch):
    monkeypatch.setattr(preparation, "choose_looks", lambda *_: [Look(0)])


def write_arbitrary(folder, count, masks):
    """Every tile has a blot of its own. Labels and masks are dealt at random, so they can only be learnt by heart."""
    rng, rows = np.random.default_rng(0), ["file,label,mask"]
    for number in range(count):
        tile, mask = draw_tile("good", rng, (96, 96))[..., 1].copy(), np.zeros((96, 96), np.uint8)
        x, y = rng.integers(16, 60, 2)
        tile[y : y + 20, x : x + 20] = cv2.resize(rng.integers(30, 256, (4, 4), np.uint8), (20, 20))
        mask[y : y + 20, x : x + 20] = 255
        cv2.imwrite(str(folder / f"{number}.png"), tile)
        cv2.imwrite(str(folder / f"{number}-mask.png"), mask)
        rows.append(
            f"{number}.png,good," if number % 2 else f"{number}.png,bad,{f'{number}-mask.png' * masks}"
        )
    (folder / "labels.csv").write_text("\n".join(rows))
    return read_dataset(folder)


@pytest.mark.parametrize("masks", [True, False], ids=["masks", "labels"])
def test_what_a_map_learns_by_heart_earns_no_estimate_above_chance(tmp_path, monkeypatch, masks):
    monkeypatch.setattr(crossing, "STEPS", (300, 300))
    monkeypatch.setattr(crossing, "SHIPPED_STEPS", 300)
    dataset = write_arbitrary(tmp_path, 60, masks)
    trained = train(dataset)
    bad, feature = np.array(dataset.labels) == "bad", "learnt.grey1.top4"
    seen = np.ravel(extract.measure(dataset, [feature], {}, trained.maps.to_ship(["learnt.grey1"])))
    candidates = trained.problem.candidates
    assert roc_auc_score(bad, seen) > 0.8
    assert roc_auc_score(bad, candidates.plain[:60, candidates.names.index(feature)]) < 0.66
    assert trained.bundle.manifest.estimate.auroc_interval[0] < 0.5


def test_a_map_depends_on_its_own_tiles_alone_and_not_on_the_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(crossing, "STEPS", (12, 12))
    monkeypatch.setattr(crossing, "SHIPPED_STEPS", 36)
    dataset = replace(write_arbitrary(tmp_path, 12, masks=True), framing=Framing(False, 96 * 96, 96 * 96))
    bad, held = np.array(dataset.labels) == "bad", np.arange(12) < 4

    def learn(tiles, failing, cores):
        monkeypatch.setattr(crossing, "cpu_count", lambda: cores)
        maps = crossing.Maps(tiles, failing, {Look(0): 96 * 96}, [held], seed=0)
        return maps.parts[0][1], maps.to_ship(maps.names)

    before = learn(dataset, bad, cores=1)
    for name in dataset.names[:4]:
        cv2.imwrite(name, cv2.imread(name, 0)[::-1] // 2)
    marks = {name: marks for name, marks in dataset.marks.items() if name not in dataset.names[:4]}
    after = learn(replace(dataset, marks=marks), bad & ~held, cores=2)
    assert after[0] == before[0]
    assert after[1] != before[1]


@pytest.mark.parametrize(
    ("shape", "affordable", "names"),
    [
        ((256, 256, 3), False, ["grey1", "colour2"]),
        ((1260, 500), False, ["grey2", "grey4"]),
        ((1088, 1456), False, ["grey2", "grey4", "close1"]),
        ((1088, 1456), True, ["grey2", "grey4", "grey1"]),
        ((8000, 8000, 3), False, ["grey16", "colour32", "close1"]),
    ],
)
def test_a_large_tile_is_seen_whole_only_when_reduced_or_paid_for(shape, affordable, names):
    looks = crossing.choose_looks(shape, len(shape) == 3, lambda halvings: affordable)
    assert [look.name.removeprefix("learnt.") for look in looks] == names
