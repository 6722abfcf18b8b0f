"""Models of three grades, of which one, two or all pass."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import TilegateError
from edge.model.explain import explain
from edge.model.model import Model
from edge.sim.tiles import write_tiles
from training.data.dataset import Dataset
from training.judging.evaluation import evaluate, of_training
from training.learning import finish
from training.learning.pipeline import Options, train


def grades():
    """They overlap, so that the likeliest of all three often lies on the other side of the threshold."""
    table = np.random.default_rng(0).normal(size=(240, 2)) + np.repeat(
        [[0, 0], [1.5, 0], [0.7, 1.3]], 80, axis=0
    )
    table[0] = 30, 0
    labels = np.repeat(list("ABC"), 80).tolist()
    return Dataset(
        Path("grades"), [str(row) for row in range(240)], labels, None, ["x", "y"], table.astype(np.float32)
    )


@cache
def trained_to_pass(passing):
    return train(grades(), Options(list(passing)))


@pytest.mark.parametrize("passing", ["A", "AB", "ABC"])
@given(
    values=st.tuples(*[st.floats(-3, 4) | st.floats(-1e6, 1e6)] * 2), threshold=st.none() | st.floats(0, 1)
)
def test_a_label_is_the_likeliest_class_on_the_side_that_reject_decided(passing, values, threshold):
    model = Model(trained_to_pass(passing).bundle).with_threshold(threshold)
    verdict, chances = model.decide(values), dict(zip("ABC", model.chances(values), strict=True))
    side = {name: chance for name, chance in chances.items() if (name not in passing) == verdict.reject}
    assert verdict.label == max(side, key=side.get, default="unknown")
    assert verdict.score == pytest.approx(sum(chances[name] for name in "ABC" if name not in passing))
    if passing == "ABC":
        assert verdict.rejected_for in ("", "unfamiliar")


@pytest.mark.parametrize("passing", ["A", "AB", "ABC"])
def test_training_and_evaluate_count_the_labels_that_the_device_gives(passing):
    trained = trained_to_pass(passing)
    for result in (of_training(trained), evaluate(Model(trained.bundle), grades())):
        guesses = np.array(result.classes)[result.judged.guesses]
        assert result.judged.rejected.any()
        assert np.array_equal(np.isin(guesses, list(passing)), ~result.judged.rejected)
        assert result.estimate.balanced_accuracy == pytest.approx(np.mean(guesses == grades().labels))


def test_a_network_that_only_grades_is_still_checked_in_int8_and_at_load(monkeypatch):
    bundle = trained_to_pass("ABC").bundle
    turned = tuple(
        msgspec.structs.replace(each, chances=each.chances[::-1]) for each in bundle.manifest.golden
    )
    with pytest.raises(TilegateError, match="other grades"):
        Model(replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, golden=turned)))
    quantize = finish.quantize
    monkeypatch.setattr(finish, "quantize", lambda network, rows: quantize(network, rows * 0.02))
    with pytest.raises(TilegateError, match="int8 network lost accuracy"):
        train(grades(), Options(list("ABC")))


def test_grades_that_all_pass_are_told_apart_with_no_word_of_auroc_or_escapes(
    tilegate, training_folder, tiles_folder, tmp_path
):
    path = tmp_path / "m.tilegate"
    passes = [word for name in ("good", "crack", "stain") for word in ("--pass", name)]
    said = [
        tilegate("train", training_folder, "-o", path, *passes),
        tilegate("info", path),
        tilegate("evaluate", path, tiles_folder),
    ]
    assert [status for status, _, _ in said] == [0, 0, 0]
    pages = [re.sub('src="[^"]*', "", page.read_text()) for page in tmp_path.glob("*.html")]
    assert [("Wrong grades" in page) for page in pages] == [True, True]
    for text in [*pages, *(out for _, out, _ in said)]:
        assert "balanced accuracy" in text.lower()
        assert not re.search(r"auroc|escape|threshold \d|\bnan\b", text.replace(str(tmp_path), "").lower())
    for words in (["info", path], ["evaluate", path, tiles_folder]):
        figures = json.loads(tilegate(*words, "--json")[1])
        assert (figures["auroc"], figures["auroc_interval"], figures["escapes"]) == (None, None, None)
        assert figures["balanced_accuracy"] > 0.85

    model, tile = Model(path), np.zeros((64, 64, 3), np.uint8)
    verdict = model.judge(tile)
    assert (verdict.label, verdict.score, verdict.rejected_for) == ("unknown", 0, "unfamiliar")
    reasons = explain(model, verdict.features)
    assert (reasons[0].unknown, {reason.push for reason in reasons}) == (True, {0})

    write_tiles(tmp_path / "new", {"good": 4, "off-shade": 4}, seed=3)
    figures = json.loads(tilegate("evaluate", path, tmp_path / "new", "--json")[1])
    assert (figures["auroc"], figures["escapes"] is None) == (None, False)
