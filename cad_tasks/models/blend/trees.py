"""CatBoost's trees, and how much weight they earn beside the regression.

The trees start from half of the regression's effects, so they may redraw a curve as well as add
what it missed. The blend is a weighted mean of the two in log-odds (stacking), by held-out loss.
"""

from dataclasses import dataclass

import numpy as np
from catboost import CatBoostClassifier, Pool
from scipy.special import expit, softmax
from sklearn.model_selection import StratifiedKFold

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.models.blend.regression import Regression
from cad_tasks.models.likelihood import Likelihood

FOLDS = 3
DEPTH, MOST_TREES = 5, 200
HEAD_START = 0.5
WEIGHTS = np.linspace(0, 1, 21)
# Trees make scoring slower, so they must lower the total held-out log loss by this much.
HURDLE = 2.0
# They are not bound by declared directions either, and need more proof to overrule those.
HURDLE_WITH_DIRECTIONS = 4.0


@dataclass(frozen=True)
class Boosted:
    """The blend's log-odds are `constant + kept * regression + weight * trees`."""

    booster: CatBoostClassifier | None = None
    constant: float = 0
    kept: float = 1
    weight: float = 0
    # The whole blend's effective number: by how much it flatters its own patients' log loss.
    n_parameters: float = 0


def boost(regression: Regression, cells: Indexes, seed: int) -> Boosted:
    """With no trees where they do not help. `cells` has a column a predictor, and no blanks."""
    likelihood, events = regression.likelihood, regression.likelihood.outcomes.event
    if np.bincount(events, minlength=2).min() < FOLDS:
        return Boosted()
    splits = StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(cells, events)
    folds = [np.isin(np.arange(len(cells)), held_out) for _, held_out in splits]
    if not all(np.ptp(cells[~held_out], axis=0).any() for held_out in folds):
        return Boosted()

    level, left_out = float(regression.log_odds.mean()), regression.leave_one_out()
    start, held_out_start = (
        level + HEAD_START * (log_odds - level) for log_odds in (regression.log_odds, left_out)
    )
    n_trees, trees = _cross_validate(likelihood, cells, start, held_out_start, folds, seed)
    gap = held_out_start + trees - left_out
    losses = np.array([likelihood.losses(left_out + weight * gap).sum() for weight in WEIGHTS])
    hurdle = HURDLE_WITH_DIRECTIONS if regression.signs.any() else HURDLE
    chance = expit(losses[0] - losses.min() - hurdle)
    if chance < 0.5:
        return Boosted()
    # Trees that clear the hurdle narrowly may have done so by luck, and get less weight.
    weight = float(chance * softmax(-losses) @ WEIGHTS)
    everyone = np.ones(len(cells), dtype=bool)
    booster = _booster(n_trees, seed).fit(_pool(likelihood, cells, start, everyone))
    fitted = start + booster.predict(cells, "RawFormulaVal", thread_count=1)
    in_sample = (1 - weight) * regression.log_odds + weight * fitted
    optimism = likelihood.losses(left_out + weight * gap) - likelihood.losses(in_sample)
    given_up = weight * (1 - HEAD_START)
    return Boosted(booster, given_up * level, 1 - given_up, weight, float(optimism.sum()))


def _cross_validate(
    likelihood: Likelihood,
    cells: Indexes,
    start: Floats,
    held_out_start: Floats,
    folds: list[Flags],
    seed: int,
) -> tuple[int, Floats]:
    """The best number of trees, and what that many add to each patient's log-odds out of fold."""
    boosters = [
        _booster(MOST_TREES, seed).fit(
            _pool(likelihood, cells, start, ~held_out),
            eval_set=_pool(likelihood, cells, held_out_start, held_out),
        )
        for held_out in folds
    ]
    losses = np.mean([each.evals_result_["validation"]["Logloss"] for each in boosters], axis=0)
    n_trees, trees = int(losses.argmin()) + 1, np.empty(len(cells))
    for booster, held_out in zip(boosters, folds, strict=True):
        trees[held_out] = booster.predict(
            cells[held_out], "RawFormulaVal", ntree_end=n_trees, thread_count=1
        )
    return n_trees, trees


def _pool(likelihood: Likelihood, cells: Indexes, start: Floats, who: Flags) -> Pool:
    rows = who[likelihood.patients]
    patients = likelihood.patients[rows]
    return Pool(
        cells[patients].astype(np.float32),
        likelihood.events[rows].astype(int),
        weight=likelihood.weights[rows],
        baseline=start[patients] + likelihood.offsets[rows],
        thread_count=1,
    )


def _booster(n_trees: int, seed: int) -> CatBoostClassifier:
    return CatBoostClassifier(
        iterations=n_trees,
        depth=DEPTH,
        learning_rate=0.1,
        l2_leaf_reg=10,
        border_count=32,
        leaf_estimation_iterations=1,
        use_best_model=False,
        random_seed=seed,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
