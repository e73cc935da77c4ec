"""Three rankings of the predictors: gain ratio, a forest's impurity, and SHAP values."""

import numpy as np
from lightgbm import LGBMClassifier
from scipy.stats import entropy
from scipy.stats.contingency import crosstab
from sklearn.ensemble import RandomForestClassifier

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import Aggregate, Box, box
from cad_tasks.evaluate.cohort.characteristics import NOT_RECORDED, level_groups, pooled
from cad_tasks.models.learners.discretise import mdl_cuts
from cad_tasks.study.definition import Column


class Importance(Aggregate):
    """One predictor's gain ratio, and its share of a random forest's decrease in impurity."""

    label: str
    gain_ratio: float
    forest: float


class GroupEffect(Aggregate):
    """The SHAP values, in log-odds, of the patients at one level or in one third of a number."""

    name: str
    effect: Box


class Effect(Aggregate):
    """One row of a SHAP summary, with boxes in place of a dot for each patient."""

    label: str
    mean_absolute: float
    groups: tuple[GroupEffect, ...]


def gain_ratio(branches: Floats, outcomes: Flags) -> float:
    """Quinlan's gain ratio of a split that sends equal values of `branches` the same way."""
    table = crosstab(branches, outcomes).count
    sizes = table.sum(axis=1)
    gain = entropy(table.sum(axis=0)) - np.average(entropy(table, axis=1), weights=sizes)
    return float(max(gain, 0) / entropy(sizes)) if len(sizes) > 1 else 0.0


def rank_predictors(
    columns: list[Column], matrix: Floats, outcomes: Flags, seed: int
) -> tuple[Importance, ...]:
    """By the forest's ranking, highest first."""
    forest = RandomForestClassifier(50, min_samples_leaf=5, max_samples=0.5, random_state=seed)
    shares = forest.fit(_filled(matrix), outcomes).feature_importances_
    ranking = [
        Importance(label=column.label, gain_ratio=_gain(column, values, outcomes), forest=share)
        for column, values, share in zip(columns, matrix.T, shares, strict=True)
    ]
    return tuple(sorted(ranking, key=lambda entry: -entry.forest))


def shap_summary(
    columns: list[Column], matrix: Floats, outcomes: Flags, seed: int
) -> tuple[Effect, ...]:
    """Of a small boosted model that is fitted for this purpose alone."""
    filled = _filled(matrix)
    model = LGBMClassifier(
        n_estimators=60, num_leaves=6, learning_rate=0.08, n_jobs=1, random_state=seed, verbose=-1
    )
    effects = model.fit(filled, outcomes).booster_.predict(filled, pred_contrib=True, num_threads=1)
    return summarise_effects(columns, matrix, np.asarray(effects)[:, :-1])


def summarise_effects(columns: list[Column], matrix: Floats, effects: Floats) -> tuple[Effect, ...]:
    """SHAP values by each column's level or third, the largest mean absolute value first."""
    summary = [
        Effect(
            label=column.label,
            mean_absolute=np.abs(effect).mean(),
            groups=tuple(
                GroupEffect(name=name, effect=box(effect[within]))
                for name, within in _value_groups(column, values).items()
                if name != NOT_RECORDED
            ),
        )
        for column, values, effect in zip(columns, matrix.T, effects.T, strict=True)
    ]
    return tuple(sorted(summary, key=lambda entry: -entry.mean_absolute))


def _value_groups(column: Column, values: Floats) -> dict[str, Flags]:
    if column.type != "number":
        return level_groups(column, values)
    lower, upper = np.nanquantile(values, [1 / 3, 2 / 3])
    # Where one value fills a third or more, it must not swallow the values on both its sides.
    low = values <= lower if lower < np.nanmax(values) else values < lower
    middle = ~low & (values < upper)
    high = ~low & (values >= upper)
    return pooled({"low": low, "middle": middle, "high": high, NOT_RECORDED: np.isnan(values)})


def _gain(column: Column, values: Floats, outcomes: Flags) -> float:
    known = ~np.isnan(values)
    values, outcomes = values[known], outcomes[known]
    if column.type == "number":
        # As in Weka: a number with no cut that pays for itself has a gain ratio of 0.
        values = np.digitize(values, mdl_cuts(values, outcomes.astype(np.int64))).astype(float)
    # As in C4.5, a column gains nothing on the patients for whom it is blank.
    return gain_ratio(values, outcomes) * float(known.mean())


def _filled(matrix: Floats) -> Floats:
    """Trees would otherwise rank a column by what its blanks give away."""
    return np.where(np.isnan(matrix), np.nanquantile(matrix, 0.5, axis=0, method="lower"), matrix)
