"""A published figure against the spread of its reruns."""

import statistics
from dataclasses import dataclass
from decimal import Decimal

from cad_tasks.replicate.method import PROTOCOLS, Protocol
from cad_tasks.replicate.paper import Experiment
from cad_tasks.replicate.results import PaperResult


@dataclass(frozen=True)
class Spread:
    """One metric over the seeds under which it was defined."""

    mean: float
    low: float
    high: float
    n_seeds: int

    def reaches(self, published: Decimal) -> bool:
        """Whether any value in the spread would be printed as `published` was."""
        rounding = 0.5 * 10.0 ** int(published.as_tuple().exponent)
        return self.low - rounding <= float(published) <= self.high + rounding


@dataclass(frozen=True)
class Comparison:
    """One figure three ways. A protocol that was not run, or gave no value, is left out."""

    published: Decimal | None
    measured: dict[Protocol, Spread]
    # None without both a published figure and a rerun as published.
    is_reached: bool | None


def compare(result: PaperResult, experiment: Experiment, learner: str, metric: str) -> Comparison:
    measured = {}
    for protocol in PROTOCOLS:
        seeds = result.over_seeds(experiment, protocol, learner)
        if values := [value for seed in seeds if (value := seed.metrics[metric]) is not None]:
            spread = Spread(statistics.mean(values), min(values), max(values), len(values))
            measured[protocol] = spread

    published, is_reached = experiment.published.get((learner, metric)), None
    if published is not None and "as_published" in result.protocols(experiment):
        is_reached = "as_published" in measured and measured["as_published"].reaches(published)
    return Comparison(published, measured, is_reached)
