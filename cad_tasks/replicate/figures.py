"""Each published figure beside what the reruns measured: the rows of the `replications` view."""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from cad_tasks.evaluate.metrics import METRICS
from cad_tasks.replicate.method import Protocol
from cad_tasks.replicate.paper import Experiment
from cad_tasks.replicate.results import PaperResult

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
        # Whether `published`, as rounded in print, lies in that spread. Only for `as_published`.
        "is_reached": pl.Boolean,
        "is_headline": pl.Boolean,
        "is_quick": pl.Boolean,
    }
)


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


def spread(
    result: PaperResult, experiment: Experiment, protocol: Protocol, learner: str, metric: str
) -> Spread | None:
    measured = [each.metrics[metric] for each in result.over_seeds(experiment, protocol, learner)]
    values = [value for value in measured if value is not None]
    if not values:
        return None
    return Spread(statistics.fmean(values), min(values), max(values), len(values))


def figures_frame(results: Iterable[PaperResult], is_quick: bool) -> pl.DataFrame:
    rows = [row | {"is_quick": is_quick} for result in results for row in _rows(result)]
    return pl.DataFrame(rows, FIGURES_SCHEMA)


def _rows(result: PaperResult) -> Iterator[dict[str, object]]:
    for experiment, protocol in dict.fromkeys((a.experiment, a.protocol) for a in result.attempts):
        for model in experiment.method.models:
            for metric in METRICS:
                yield _row(result, experiment, protocol, model.learner, metric)


def _row(
    result: PaperResult, experiment: Experiment, protocol: Protocol, learner: str, metric: str
) -> dict[str, object]:
    paper, published = result.paper, experiment.published.get((learner, metric))
    measured = spread(result, experiment, protocol, learner, metric)
    is_reached = None
    if published is not None and protocol == "as_published":
        is_reached = measured is not None and measured.reaches(published)
    return {
        "paper": paper.name,
        "cohort": experiment.cohort.name,
        "learner": learner,
        "protocol": protocol,
        "stage": experiment.stage,
        "smote": experiment.method.uses_smote,
        "metric": metric,
        "published": None if published is None else float(published),
        "measured": measured and measured.mean,
        "measured_low": measured and measured.low,
        "measured_high": measured and measured.high,
        "n_seeds": measured.n_seeds if measured else 0,
        "is_reached": is_reached,
        "is_headline": experiment in paper.headlines and learner == paper.champion,
    }
