"""Pearson's correlation among the predictors and the outcome."""

import numpy as np

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import Aggregate, varies
from cad_tasks.evaluate.cohort.characteristics import NOT_RECORDED, level_groups
from cad_tasks.study.definition import Column

# As many as a heat map can label on a page.
MAX_TERMS = 18


class Correlations(Aggregate):
    """A square matrix with the outcome last. None stands where too few patients have both."""

    labels: tuple[str, ...] = ()
    matrix: tuple[tuple[float | None, ...], ...] = ()


def correlate(columns: list[Column], matrix: Floats, outcomes: Flags) -> Correlations:
    """Of the `MAX_TERMS` terms that go most closely with the outcome, in the study's order."""
    outcome = outcomes.astype(float)
    terms = [
        term
        for column, values in zip(columns, matrix.T, strict=True)
        for term in _terms(column, values)
    ]
    strength = np.array([abs(_pearson(values, outcome) or 0) for _, values in terms])
    strongest = sorted(np.argsort(-strength, kind="stable")[:MAX_TERMS])
    shown = [*(terms[place] for place in strongest if strength[place]), ("outcome", outcome)]
    return Correlations(
        labels=tuple(label for label, _ in shown),
        matrix=tuple(tuple(_pearson(row, other) for _, other in shown) for _, row in shown),
    )


def _terms(column: Column, values: Floats) -> list[tuple[str, Floats]]:
    """A category's codes have no scale, so each of its levels, as pooled, is a term."""
    if column.type != "category":
        return [(column.label, values)]
    levels = [level for level in level_groups(column, values).items() if level[0] != NOT_RECORDED]
    return [
        (f"{column.label}: {level}", np.where(np.isnan(values), np.nan, within))
        for level, within in (levels[1:] if len(levels) == 2 else levels)
    ]


def _pearson(first: Floats, second: Floats) -> float | None:
    both = ~np.isnan(first + second)
    if not (varies(first[both]) and varies(second[both])):
        return None
    # The rounding also keeps the figure from being solved for the few patients with a blank.
    return round(float(np.corrcoef(first[both], second[both])[0, 1]), 2)
