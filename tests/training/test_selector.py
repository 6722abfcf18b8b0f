from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from training.selector import ConcaveSelector, Prices
from training.svm import solve_svm


def planted(rows, columns, signal, seed=0):
    table = np.random.default_rng(seed).normal(size=(rows, columns))
    return table, table[:, signal].sum(axis=1) > 0


def primal(table, signs, penalties):
    """The programme as the paper states it, over w+, w-, γ and the margin errors. Returns its minimum."""
    signed = table * signs[:, None]
    costs = np.r_[penalties, penalties, 0, np.where(signs > 0, 1 / np.sum(signs > 0), 1 / np.sum(signs < 0))]
    bounds = [(0, None)] * (2 * table.shape[1]) + [(None, None)] + [(0, None)] * len(signs)
    return linprog(
        costs, np.c_[-signed, signed, signs, -np.eye(len(signs))], -np.ones(len(signs)), bounds=bounds
    ).fun


def test_the_dual_with_few_columns_solves_the_whole_primal():
    table, labels = planted(120, 200, [3, 50, 120])
    signs, penalties = np.where(labels, 1.0, -1.0), np.random.default_rng(1).uniform(0.05, 0.2, 200)
    weights, offset = solve_svm(table, signs, penalties, np.zeros(0, int))
    errors = np.maximum(1 - signs * (table @ weights - offset), 0)
    reached = errors[labels].mean() + errors[~labels].mean() + penalties @ np.abs(weights)
    assert reached == pytest.approx(primal(table, signs, penalties), rel=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_planted_columns_are_found_and_the_objective_never_rises(seed):
    selector = ConcaveSelector().fit(*planted(300, 150, [4, 17, 90, 141], seed))
    assert selector.get_support(indices=True).tolist() == [4, 17, 90, 141]
    assert len(selector.objective_) > 1
    assert (np.diff(selector.objective_) <= 1e-3).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_tiny_clear_cut_problem_agrees_with_exhaustive_search(seed):
    table, labels = planted(90, 6, [1, 4], seed)
    clear = np.abs(table[:, [1, 4]].sum(axis=1)) > 0.3
    table, labels, trade_off = table[clear], labels[clear], 0.1

    def objective(subset):
        errors = primal(table[:, subset], np.where(labels, 1.0, -1.0), np.zeros(len(subset)))
        return (1 - trade_off) * errors + trade_off * len(subset)

    best = min(
        (list(subset) for size in range(1, 7) for subset in combinations(range(6), size)), key=objective
    )
    assert ConcaveSelector(trade_off).fit(table, labels).get_support(indices=True).tolist() == best


def test_each_of_several_classes_gets_its_column():
    table = np.random.default_rng(0).normal(size=(400, 40))
    labels = np.array(["a", "b", "c", "d"]).repeat(100)
    for label, column in (("b", 5), ("c", 20), ("d", 33)):
        table[labels == label, column] += 5
    assert ConcaveSelector().fit(table, labels).get_support(indices=True).tolist() == [5, 20, 33]


@pytest.mark.parametrize("shared_with", [1, 2])
def test_of_two_equal_columns_it_takes_the_one_whose_map_is_paid_for(shared_with):
    table, labels = planted(400, 3, [0, 1])
    table[:, 2] = table[:, 1]
    needs = np.zeros((2, 3))
    needs[0, [0, shared_with]] = needs[1, 3 - shared_with] = 1
    prices = Prices(np.ones(2), sparse.csc_array(needs))
    chosen = ConcaveSelector(prices=prices).fit(table, labels).get_support(indices=True)
    assert chosen.tolist() == [0, shared_with]
    assert prices.of(chosen) == 1


def test_it_is_a_scikit_learn_selector():
    check_estimator(ConcaveSelector(max_iter=2), on_skip=None)
    table, labels = planted(150, 20, [2, 9])
    search = GridSearchCV(
        make_pipeline(ConcaveSelector(), LogisticRegression()),
        {"concaveselector__trade_off": [0.05, 0.1]},
        cv=GroupKFold(3),
    )
    search.fit(table, labels, groups=np.arange(150) // 5)
    assert search.best_estimator_[0].get_support(indices=True).tolist() == [2, 9]
