import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from training.learning import metrics


def test_auroc_agrees_with_scikit_learn_on_tied_scores():
    rng = np.random.default_rng(0)
    bad = rng.random(200) < 0.3
    scores = np.round(rng.normal(bad))
    assert metrics.auroc(bad, scores).value == pytest.approx(roc_auc_score(bad, scores))


def test_the_interval_covers_the_truth_when_each_tile_has_six_photos():
    rng, truth = np.random.default_rng(0), 0.8556  # Φ(1.5 / √2)
    groups = np.arange(60).repeat(6)
    bad = groups < 20
    intervals = [
        metrics.auroc_interval(bad, rng.normal(size=60)[groups] + 1.5 * bad, groups) for _ in range(300)
    ]
    assert 0.9 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.99


def test_a_few_tiles_that_separate_prove_little():
    bad = np.arange(10) < 5
    low, high = metrics.auroc_interval(bad, bad * 1.0, np.arange(10))
    assert (low < 0.7, high) == (True, 1)


def test_the_threshold_lies_in_the_gap_and_costs_no_good_tile():
    bad, scores = np.arange(103) >= 100, np.r_[np.linspace(0.001, 0.1, 100), 0.9, 0.95, 0.99]
    assert metrics.choose_threshold(bad, scores, np.zeros(103, bool), 0.05) == pytest.approx(0.5)


@given(seed=st.integers(0, 1000), cap=st.sampled_from([0, 0.02, 0.05, 0.3]))
def test_no_threshold_within_the_cap_makes_fewer_errors(seed, cap):
    rng = np.random.default_rng(seed)
    bad = np.arange(150) >= 100
    scores = np.round(np.clip(rng.normal(0.35 + 0.25 * bad, 0.15), 0.01, 0.99), 2)
    unknown = (np.arange(150) == 0) & (cap > 0)

    def rates(threshold):
        return metrics.error_rates(bad, (scores >= threshold) | unknown)

    chosen = rates(metrics.choose_threshold(bad, scores, unknown, cap))
    assert chosen[1] <= cap
    assert sum(chosen) == pytest.approx(min(sum(rates(t)) for t in [*scores, 1] if rates(t)[1] <= cap))


@pytest.mark.parametrize("count", [12, 50, 500])
@pytest.mark.parametrize("draw", ["normal", "gumbel"])
def test_new_tiles_keep_under_the_cap_however_few_set_the_threshold(count, draw):
    rng, none = np.random.default_rng(0), np.zeros(count, bool)
    new, allowed = expit(getattr(rng, draw)(size=20_000)), metrics.allowed_share(0.05, np.arange(count))
    thresholds = [
        metrics.choose_threshold(none, expit(getattr(rng, draw)(size=count)), none, allowed)
        for _ in range(300)
    ]
    rates = np.array([np.mean(new >= threshold) for threshold in thresholds])
    assert 0.03 < rates.mean() < 0.06
    assert np.mean(rates <= 0.05) > 0.6


def test_the_interval_of_a_rate_covers_the_truth_when_photos_of_a_tile_fail_together():
    rng, groups = np.random.default_rng(0), np.arange(60).repeat(6)
    intervals = [metrics.rate_interval((rng.random(60) < 0.1)[groups], groups) for _ in range(300)]
    assert 0.9 <= np.mean([low <= 0.1 <= high for low, high in intervals]) <= 0.99
    assert metrics.rate_interval(np.zeros(50, bool), np.arange(50)) == pytest.approx((0, 0.071), abs=0.001)
