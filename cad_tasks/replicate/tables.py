"""The numbers of the replication report, arranged as it prints them."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.replicate.comparison import Comparison, compare
from cad_tasks.replicate.method import Protocol
from cad_tasks.replicate.paper import Experiment, Paper
from cad_tasks.replicate.results import PaperResult

# A metric takes up to three columns, and a page has room for five metrics.
METRICS_IN_A_TABLE = 5
# A figure outside a narrow spread may still be this close to the mean.
NEAR = 0.03


@dataclass(frozen=True)
class Headline:
    paper: Paper
    experiment: Experiment
    accuracy: Comparison
    auc: Comparison
    # The accuracy of giving every real patient the commoner outcome.
    baseline: float

    @property
    def learner(self) -> str:
        return label(self.paper, self.paper.champion)


@dataclass(frozen=True)
class Table:
    """An experiment's learners, by label, against some of the paper's metrics."""

    # Each metric, and whether any learner has a published figure for it.
    metrics: dict[str, bool]
    rows: dict[str, list[Comparison]]


def label(paper: Paper, learner: str) -> str:
    return paper.labels.get(learner, LEARNERS[learner].label)


def headlines(result: PaperResult) -> list[Headline]:
    paper = result.paper
    return [
        Headline(
            paper,
            experiment,
            accuracy=compare(result, experiment, paper.champion, "accuracy"),
            auc=compare(result, experiment, paper.champion, "auc"),
            baseline=result.sizes[experiment.cohort.name].commoner_share,
        )
        for experiment in paper.headlines
        if result.protocols(experiment)
    ]


def distinct_protocols(result: PaperResult, experiment: Experiment) -> list[Protocol]:
    """Where nothing leaks the two protocols are one rerun, which is printed once."""
    protocols = result.protocols(experiment)
    return protocols if experiment.method.leaks else protocols[:1]


def tables(result: PaperResult, experiment: Experiment) -> list[Table]:
    paper, printed = result.paper, {metric for _, metric in experiment.published}
    n_tables = -(-len(paper.metrics) // METRICS_IN_A_TABLE)
    width = -(-len(paper.metrics) // n_tables)
    parts = [paper.metrics[start : start + width] for start in range(0, len(paper.metrics), width)]
    return [
        Table(
            metrics={metric: metric in printed for metric in part},
            rows={
                label(paper, learner): [compare(result, experiment, learner, m) for m in part]
                for learner in experiment.learners
            },
        )
        for part in parts
    ]


def confusions(result: PaperResult, experiment: Experiment) -> dict[str, list[tuple[int, ...]]]:
    """By label, then protocol: the first seed's found, missed, falsely flagged and cleared."""

    def cells(learner: str, protocol: Protocol) -> tuple[int, ...]:
        healthy, diseased = result.over_seeds(experiment, protocol, learner)[0].confusion
        return (*reversed(diseased), *reversed(healthy))

    protocols = distinct_protocols(result, experiment)
    return {
        label(result.paper, learner): [cells(learner, protocol) for protocol in protocols]
        for learner in experiment.learners
    }


def count_reached(result: PaperResult) -> Counter[str]:
    """How many published figures are "reached" by their reruns, "near" them or "far" off.

    A figure that several experiments are held against counts once, by the closest of them.
    """
    tries = defaultdict(list)
    for experiment in result.paper.experiments:
        for figure in experiment.published:
            comparison = compare(result, experiment, *figure)
            if comparison.is_reached is not None:
                tries[id(experiment.published), figure].append(comparison)
    return Counter(map(_closest, tries.values()))


def _closest(tries: list[Comparison]) -> str:
    if any(each.is_reached for each in tries):
        return "reached"
    return "near" if any(map(_is_near, tries)) else "far"


def _is_near(comparison: Comparison) -> bool:
    rerun, published = comparison.measured.get("as_published"), comparison.published
    return bool(rerun and published is not None and abs(rerun.mean - float(published)) <= NEAR)
