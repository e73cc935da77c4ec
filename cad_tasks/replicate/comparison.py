"""Each published figure against the spread of its reruns, and the `replications` view's rows."""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

import polars as pl

from cad_tasks.evaluate.metrics import METRICS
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


FIGURES_SCHEMA = pl.Schema(
    {
        "paper": pl.String,
        "cohort": pl.String,
        "learner": pl.String,
        "protocol": pl.String,
        # Which of the paper's experiments, such as "tuned, 5-fold". With it, a row is unique.
        "stage": pl.String,
        "smote": pl.Boolean,
        "metric": pl.String,
        # Null where the paper's text gives no such figure.
        "published": pl.Float64,
        # The mean over the seeds, then the lowest and the highest.
        "measured": pl.Float64,
        "measured_low": pl.Float64,
        "measured_high": pl.Float64,
        "n_seeds": pl.Int32,
        # Whether `published`, as rounded in print, lies in that spread. Only for `as_published`,
        # and null in a quick run, whose one seed has no spread.
        "is_reached": pl.Boolean,
        # The accuracy and AUC of the model that the paper puts forward.
        "is_headline": pl.Boolean,
        "is_quick": pl.Boolean,
    }
)


def figures_frame(results: Iterable[PaperResult], is_quick: bool) -> pl.DataFrame:
    rows = [
        row
        for result in results
        for experiment in result.paper.experiments
        for learner, metric in product(experiment.learners, METRICS)
        for row in _rows(result, experiment, learner, metric, is_quick)
    ]
    return pl.DataFrame(rows, FIGURES_SCHEMA)


def _rows(
    result: PaperResult, experiment: Experiment, learner: str, metric: str, is_quick: bool
) -> Iterator[dict[str, object]]:
    paper, comparison = result.paper, compare(result, experiment, learner, metric)
    is_champion = experiment in paper.headlines and learner == paper.champion
    is_headline = is_champion and metric in ("accuracy", "auc")
    for protocol in result.protocols(experiment):
        spread = comparison.measured.get(protocol)
        is_judged = protocol == "as_published" and not is_quick
        yield {
            "paper": paper.name,
            "cohort": experiment.cohort.name,
            "learner": learner,
            "protocol": protocol,
            "stage": experiment.stage,
            "smote": experiment.method.uses_smote,
            "metric": metric,
            "published": None if comparison.published is None else float(comparison.published),
            "measured": spread and spread.mean,
            "measured_low": spread and spread.low,
            "measured_high": spread and spread.high,
            "n_seeds": spread.n_seeds if spread else 0,
            "is_reached": comparison.is_reached if is_judged else None,
            "is_headline": is_headline,
            "is_quick": is_quick,
        }
