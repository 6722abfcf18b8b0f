import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge import Inspector, TilegateError
from edge.commands.info import describe
from edge.features.catalogue import FEATURES, LOOKS, REFERENCES
from edge.features.plan import Plan
from edge.sim.tiles import draw_tile, write_tiles
from training.data import extract
from training.data.dataset import Dataset, read_dataset
from training.data.edits import Edit
from training.judging import budget, tolerance
from training.judging.evaluation import evaluate
from training.learning import finish, metrics, pipeline, preparation, study
from training.learning.design import Limits, choose_design
from training.learning.network import averaged, fit_network
from training.learning.pipeline import Options, train
from training.learning.problem import DECAYS, Problem, fit_part

NO_MAPS = Options(maps=False)


def table_of(table, labels, groups=None):
    names, columns = [str(row) for row in range(len(table))], [f"c{n}" for n in range(table.shape[1])]
    return Dataset(Path("table"), names, list(labels), groups, columns, table.astype(np.float32))


def planted(rows=300, seed=0):
    table = np.random.default_rng(seed).normal(size=(rows, 30))
    labels = np.where(table[:, [3, 11, 20]].sum(axis=1) > 0, "good", "bad").tolist()
    return table_of(table * np.geomspace(1e-3, 1e4, 30) + 5, labels)


def test_training_and_the_device_get_the_same_values_for_every_feature(trained):
    candidates, good = trained.problem.candidates, ~trained.problem.bad
    assert set(candidates.names) == {name for name in FEATURES if FEATURES[name].map not in LOOKS}
    plan = Plan(candidates.names, candidates.references(np.arange(len(candidates.names)), good))
    table, inspector = candidates.table(good), Inspector(trained.bundle)
    columns = [candidates.names.index(name) for name in inspector.manifest.features]
    for row in (0, 20, 59):
        tile = extract.read_tile(trained.studied.source_of(row)).located.tile
        assert np.array_equal(np.array(plan(tile), np.float32), table[row])
        assert inspector.inspect(trained.studied.names[row]).features == tuple(table[row, columns].tolist())


def test_the_same_data_and_seed_give_the_same_bytes_on_any_number_of_cores(
    trained, training_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(extract, "BYTES_A_PROCESS", 1)
    monkeypatch.setattr(extract, "cpu_count", lambda: 2)
    moved = shutil.copytree(training_folder, tmp_path / "elsewhere")
    assert train(read_dataset(moved), NO_MAPS).bundle.pack() == trained.bundle.pack()


def test_nothing_is_learnt_from_held_out_rows(trained):
    problem, held = trained.problem, trained.problem.folds[0]
    plain, cells = problem.candidates.plain.copy(), problem.candidates.cells.copy()
    plain[held] += 9
    cells[held] += 9
    changed = replace(problem, candidates=replace(problem.candidates, plain=plain, cells=cells))
    before, after = fit_part(problem, ~held), fit_part(changed, ~held)
    assert len(REFERENCES) == cells.shape[1]
    assert before.normalisations == after.normalisations
    assert np.array_equal(before.table[~held], after.table[~held])


def test_planted_columns_are_found_whatever_their_units():
    manifest = train(planted()).bundle.manifest
    assert manifest.features == ("c3", "c11", "c20")
    assert manifest.estimate.auroc > 0.98


def test_repeats_of_noise_earn_no_estimate_above_chance():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(80, 60)).repeat(4, axis=0) + rng.normal(0, 0.01, (320, 60))
    labels = np.repeat(["good", "bad"] * 40, 4).tolist()
    low, high = train(
        table_of(table, labels, [str(row // 4) for row in range(320)])
    ).bundle.manifest.estimate.auroc_interval
    assert low < 0.5 < high


def test_a_large_data_set_is_studied_by_sample_and_learnt_whole(training_folder, tiles_folder, monkeypatch):
    monkeypatch.setattr(pipeline, "STUDY_ROWS", 40)
    trained = train(read_dataset(training_folder), NO_MAPS)
    assert np.bincount(trained.problem.labels[trained.problem.photos]).tolist() == [12, 16, 12]
    assert trained.bundle.manifest.trained_on == {"crack": 12, "good": 36, "stain": 12}
    assert evaluate(Inspector(trained.bundle).model, read_dataset(tiles_folder)).estimate.auroc > 0.95


def test_a_network_that_loses_accuracy_in_int8_is_refused(monkeypatch):
    quantize = finish.quantize
    monkeypatch.setattr(finish, "quantize", lambda network, rows: quantize(network, rows * 0.02))
    with pytest.raises(TilegateError, match="int8 network lost accuracy"):
        train(planted(120))


def test_no_model_exceeds_the_budget_and_a_user_hears_what_more_would_buy(tmp_path):
    write_tiles(tmp_path, {"good": 30, "crack": 10, "stain": 10, "chip": 10}, seed=3, faces=4)
    least = preparation.prepare(read_dataset(tmp_path), ["good"], 0).problem.candidates.least_cost
    trained = train(read_dataset(tmp_path), Options(budget_ms=least + 0.03, maps=False))
    assert trained.bundle.manifest.priced_ms <= least + 0.03 < trained.dearer[0].cost
    assert f"The budget was {least + 0.03:.2f} ms" in budget.advice(trained)
    with pytest.raises(TilegateError, match="No model fits"):
        train(read_dataset(tmp_path), Options(budget_ms=least / 2))


def test_the_simplest_model_within_noise_of_the_best_is_taken():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    problem = Problem(None, labels, np.array([False, True]), np.arange(400), 0)
    signal = labels + rng.normal(0, 0.5, 400)

    def rung(cost, noise):
        chance = 1 / (1 + np.exp(2 - 4 * (signal + rng.normal(0, noise, 400))))
        chances = np.tile(np.c_[1 - chance, chance], (len(DECAYS), 1, 1))
        return study.Rung("z-score", 0.5, np.arange(cost), cost, chances, np.zeros(400))

    best = rung(3, 0)
    rungs = [rung(1, 1), best._replace(selected=np.arange(2), cost=2), best]
    assert len(choose_design(problem, rungs, np.ones(400, bool), Limits(0.05, 9)).selected) == 2


def test_a_committee_takes_the_near_best_for_as_long_as_their_features_fit_the_budget():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    priced_by_count = SimpleNamespace(cost=len)
    problem = Problem(priced_by_count, labels, np.array([False, True]), np.arange(400), 0, (Edit(),) * 400)
    signal = labels + rng.normal(0, 0.5, 400)

    def rung(columns, noise):
        chance = 1 / (1 + np.exp(2 - 4 * (signal + rng.normal(0, noise, 400))))
        chances = np.tile(np.c_[1 - chance, chance], (3, 1, 1))
        return study.Rung("z-score", 0.5, np.array(columns), len(columns), chances, np.zeros(400))

    rungs = [rung([0], 2), rung([1, 2], 0), rung([2, 3], 0), rung([4, 5, 6], 0)]
    for limits, selected in ((Limits(0.05, 9), [1, 2, 3]), (Limits(0.05, 9, spend=True), [1, 2, 3, 4, 5, 6])):
        assert choose_design(problem, rungs, np.ones(400, bool), limits).selected.tolist() == selected


def test_one_network_gives_the_mean_logits_of_its_members():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 5)).astype(np.float32)
    labels = (table[:, 0] + table[:, 3] > 0) + (table[:, 1] > 1).astype(int)
    members = [(own, fit_network(table[:, own], labels, 3, 4.0, 0)) for own in ([0, 1], [1, 3, 4])]
    mean = np.mean([network.logits(table[:, own]) for own, network in members], axis=0)
    assert np.abs(averaged(members, table).logits(table) - mean).max() < 0.01


def test_a_user_hears_of_few_tiles_shortcuts_and_contradictions(tmp_path):
    rng = np.random.default_rng(0)
    write_tiles(tmp_path, {"good": 24}, seed=0, size=(96, 96))
    (tmp_path / "crack").mkdir()
    for tile in range(6):
        cracked = draw_tile("crack", rng, (128, 96))
        for shot in range(4):
            cv2.imwrite(
                str(tmp_path / f"crack/{tile}-{shot}.png"),
                cv2.convertScaleAbs(cracked, alpha=0.5 + shot / 20),
            )
    shutil.copy(tmp_path / "good/synthetic-0000.png", tmp_path / "crack/twin.png")
    cautions = "\n".join(preparation.prepare(read_dataset(tmp_path), ["good"], 0).cautions)
    assert "crack has too few distinct tiles to judge: 7 in 25" in cautions
    assert "Exposure alone predicts" in cautions
    assert "Picture size alone predicts" in cautions
    assert "twin.png is crack" in cautions


def test_clean_data_draws_no_caution(trained):
    assert trained.bundle.manifest.cautions == ()


@pytest.mark.parametrize("faces", [0, 3])
def test_good_tiles_alone_give_a_model_that_finds_defects(tmp_path, faces):
    write_tiles(tmp_path / "learn", {"good": 45}, seed=1, faces=faces)
    write_tiles(tmp_path / "test", {"good": 60, "crack": 10, "stain": 10, "chip": 10}, seed=2, faces=faces)
    inspector = Inspector(train(read_dataset(tmp_path / "learn"), NO_MAPS).bundle)
    assert (inspector.manifest.synthetic, inspector.manifest.trained_on) == (True, {"good": 45})
    assert inspector.manifest.cautions[0].startswith("No real defect was tested")
    assert (inspector.manifest.estimate.escapes, inspector.manifest.estimate.auroc) == (None, None)
    assert "escapes" not in describe(inspector.model).partition("Caution")[0]
    result = evaluate(inspector.model, read_dataset(tmp_path / "test")).estimate
    assert result.escapes <= 0.15
    assert result.false_rejects <= 0.12


@pytest.mark.parametrize(("name", "least"), [("ionosphere", 0.9), ("roof-tile-sound", 0.95)])
def test_public_tables_keep_a_third_of_their_columns_or_fewer(shared, name, least):
    dataset = read_dataset(shared / f"data/tables/{name}.csv")
    manifest = train(dataset).bundle.manifest
    assert manifest.inputs <= len(dataset.columns) / 3
    assert manifest.estimate.auroc > least


def test_real_tiles_of_a_held_out_fold_are_told_apart(shared):
    from benchmarks.peer import fixed_folds

    dataset, folds = read_dataset(shared / "data/magnetic-tile"), fixed_folds("magnetic-tile")
    # Every third photo, to keep this quick; the benchmark uses them all.
    inspector = Inspector(train(dataset.take(np.flatnonzero(folds != 0)[::3]), NO_MAPS).bundle)
    held = dataset.take(np.flatnonzero(folds == 0))
    scores = np.array([inspector.inspect(name).score for name in held.names])
    assert metrics.auroc(np.array(held.labels) != "good", scores).value >= 0.8


def test_mild_noise_and_blur_stop_no_line_and_the_tolerance_says_where_that_ends(trained):
    inspector, rng = Inspector(trained.bundle), np.random.default_rng(3)
    tiles = [draw_tile("good", rng) for _ in range(30)]

    def rejected(change):
        return sum(inspector.inspect(change(tile)).reject for tile in tiles)

    assert rejected(lambda tile: cv2.GaussianBlur(tile, (0, 0), 1)) <= 2
    assert (
        rejected(lambda tile: (tile + rng.normal(0, 4, tile.shape)).clip(0, 255).round().astype(np.uint8))
        <= 2
    )
    assert (
        rejected(lambda tile: (tile + rng.normal(0, 16, tile.shape)).clip(0, 255).round().astype(np.uint8))
        == 30
    )
    effects = {(e.change, e.strength): e.outcome for e in tolerance.try_changes(trained, inspector.model)}
    assert [effects["Noise", "σ 4 grey levels"], effects["Blur", "σ 1 px"]] == ["", ""]
    assert effects["Noise", "σ 16 grey levels"] == "good tiles are rejected"


def test_escapes_under_a_change_are_told_even_after_false_rejects():
    effects = [
        tolerance.Effect("Blur", f"σ {n}", good, bad, 50, 50)
        for n, good, bad in ((1, 0, 0), (2, 20, 0), (3, 30, 0), (4, 0, 20))
    ]
    assert (
        "Blur: bears σ 1; at σ 2, good tiles are rejected; at σ 4, bad tiles start to pass"
        in tolerance.in_words(effects)
    )
