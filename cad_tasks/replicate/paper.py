"""What a paper's declaration may say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from cad_tasks.replicate.cohorts import Cohort
from cad_tasks.replicate.exhibits import Exhibit
from cad_tasks.replicate.method import PROTOCOLS, Method, Protocol

# By learner and metric. A Decimal remembers how many digits were printed.
Published = Mapping[tuple[str, str], Decimal]


def printed(metrics: str, **learners: str) -> Published:
    """A paper's table: the metrics' names, then each learner's figures, with `-` for none."""
    return {
        (learner, metric): Decimal(figure)
        for learner, figures in learners.items()
        for metric, figure in zip(metrics.split(), figures.split(), strict=True)
        if figure != "-"
    }


@dataclass(frozen=True, eq=False)
class Experiment:
    """One of a paper's tables. Its cohort, stage and use of SMOTE tell it from the others."""

    cohort: Cohort
    stage: str
    method: Method
    published: Published = field(default_factory=dict)
    protocols: tuple[Protocol, ...] = PROTOCOLS
    # What the report draws beside the table.
    pictures: tuple[Literal["roc", "fold_roc", "confusion"], ...] = ()

    @property
    def learners(self) -> list[str]:
        return [model.learner for model in self.method.models]

    def __str__(self) -> str:
        smote = ", with SMOTE" if self.method.uses_smote else ""
        return f"{self.cohort.source.title}, {self.stage}{smote}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Paper:
    name: str
    title: str
    summary: str
    leak: str
    # The metrics that its tables give.
    metrics: tuple[str, ...]
    experiments: tuple[Experiment, ...]
    # The learner that it puts forward, and where. A second experiment is the same on other rows.
    champion: str
    headlines: tuple[Experiment, ...]
    n_seeds: int
    # Which views of its first cohort it has, of those that a night's report draws.
    views: tuple[Literal["boxes", "prevalence", "correlations", "characteristics"], ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    # Names for the learners that the registry's would misdescribe here.
    labels: Mapping[str, str] = field(default_factory=dict)
    departures: tuple[str, ...]
    # What was tried for the figures that are not reached, and what else bears on them.
    tried: tuple[str, ...]

    @property
    def cohorts(self) -> list[Cohort]:
        return list({each.cohort.name: each.cohort for each in self.experiments}.values())
