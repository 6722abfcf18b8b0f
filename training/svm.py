"""The weighted 1-norm SVM, solved as its dual by HiGHS."""

from functools import partial

import numpy as np
from scipy.optimize import linprog

COLUMNS_A_ROUND = 30
PRUNINGS = 6
"""Idle columns are dropped in early rounds only, so that the search cannot cycle."""
SLACK = 0.03
"""A column joins when its constraint is broken by more than this share."""


def solve_svm(
    table: np.ndarray, signs: np.ndarray, penalties: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """Minimise Σy/m + Σz/k + Σ penalty_j |w_j|. Returns w and γ; a row is positive where x·w > γ.

    The dual has a variable for each row and a constraint for each column. Few constraints bind, so
    it starts from the columns in `start` and adds those that the solution breaks. A table of
    thousands of columns then costs a few programmes of some dozens.
    """
    rows = len(signs)
    caps = np.where(signs > 0, 1 / np.sum(signs > 0), 1 / np.sum(signs < 0))
    active, pruned = np.asarray(start, int), 0
    while True:
        # Each two-sided constraint is an equation with a bounded slack, whose multiplier is -w_j.
        equations = np.zeros((len(active) + 1, rows + len(active)))
        equations[:-1, :rows] = table[:, active].T * signs
        equations[:-1, rows:] = -np.eye(len(active))
        equations[-1, :rows] = signs
        # Scaled by the row count, so that the variables stay well above the solver's tolerance.
        limits = rows * penalties[active]
        solve = partial(
            linprog,
            np.r_[-np.ones(rows), np.zeros(len(active))],
            A_eq=equations,
            b_eq=np.zeros(len(equations)),
            bounds=np.c_[np.r_[np.zeros(rows), -limits], np.r_[rows * caps, limits]],
        )
        result = solve(method="highs-ds", options={"presolve": False})
        if not result.success:
            # The simplex method can stall where the classes lie far apart and many columns would do.
            result = solve(method="highs-ipm")
        if not result.success:
            raise ArithmeticError(f"HiGHS could not solve the SVM: {result.message}")
        pull = np.abs((result.x[:rows] * signs / rows).astype(table.dtype) @ table) / penalties
        pull[active] = 0
        broken = np.flatnonzero(pull > 1 + SLACK)
        weights = np.zeros(table.shape[1])
        weights[active] = -result.eqlin.marginals[:-1]
        weights[np.abs(weights) < 1e-7] = 0
        if not len(broken):
            return weights, float(result.eqlin.marginals[-1])
        if len(broken) > COLUMNS_A_ROUND and pruned < PRUNINGS:
            active, pruned = np.flatnonzero(weights), pruned + 1
        active = np.r_[active, broken[np.argsort(-pull[broken], kind="stable")[:COLUMNS_A_ROUND]]]
