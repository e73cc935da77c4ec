"""The bootstrap bias correction for a winner's having been picked (Tsamardinos, 2018)."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cad_tasks.core.arrays import Floats
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.records import Estimate
from cad_tasks.study.outcomes import Outcomes

N_DRAWS = 1000
# Draws are judged this many at a time, which is quick and keeps memory in proportion to the rows.
_DRAWS_AT_ONCE = 25

# How often each patient was drawn.
Draw = NDArray[np.int64]


def bootstrap_draws(digests: NDArray[np.uint64], seed: int) -> Iterator[Draw]:
    """Identical rows are drawn together, so that a copy never judges the pick that it made."""
    distinct, copy_of = np.unique(digests, return_inverse=True)
    random, n = np.random.default_rng(seed), len(distinct)
    for _ in range(N_DRAWS):
        yield np.bincount(random.integers(n, size=n), minlength=n)[copy_of]


def corrected_figures(
    outcomes: Outcomes, risks: Floats, draws: Iterable[Draw]
) -> dict[str, Estimate]:
    """Pick the row of `risks` with the lowest log loss on each draw, and judge it on the rest."""
    losses = metrics.log_losses(outcomes.event, risks)
    errors = metrics.squared_errors(outcomes.event, risks)
    ranks = cache(lambda trial: metrics.ranks(risks[trial]))
    figures: dict[str, list[float]] = {"auc": [], "log_loss": [], "brier": []}
    for pick, left_out in _picks(losses * outcomes.weights, iter(draws)):
        event, weights = outcomes.event[left_out], outcomes.weights[left_out]
        figures["log_loss"].append(np.average(losses[pick, left_out], weights=weights))
        figures["brier"].append(np.average(errors[pick, left_out], weights=weights))
        if not metrics.has_one_class(event[weights > 0]):
            area = metrics.concordance(ranks(pick)[left_out], weights * event, weights * ~event)
            figures["auc"].append(area)
    return {name: _summary(np.array(values)) for name, values in figures.items()}


def _summary(values: Floats) -> Estimate:
    low, high = np.quantile(values, [0.025, 0.975])
    return Estimate(value=values.mean(), low=low, high=high)


def _picks(losses: Floats, draws: Iterator[Draw]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each draw's winner, and the patients who were left out of it."""
    while some := list(islice(draws, _DRAWS_AT_ONCE)):
        winners = (np.array(some, dtype=float) @ losses.T).argmin(axis=1)
        for winner, draw in zip(winners, some, strict=True):
            yield int(winner), np.flatnonzero(draw == 0)
