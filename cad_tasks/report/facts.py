"""What a report is told. Aggregates only, so a million patients cost the same as a hundred.

Counts come in whole, however small: `report.disclosure` decides what may be shown. Times carry
their zone, and are printed in it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

from cad_tasks.core.formats import day
from cad_tasks.study.card import CardAnswers

if TYPE_CHECKING:
    import polars as pl

    from cad_tasks.core.settings import Training
    from cad_tasks.core.workspace import Role
    from cad_tasks.evaluate.cohort.description import CohortDescription
    from cad_tasks.evaluate.records import Estimate, Evidence
    from cad_tasks.monitor.night_findings import Failure
    from cad_tasks.monitor.records import Forecast, Observed, ShadowComparison
    from cad_tasks.monitor.verdict import Level
    from cad_tasks.study.definition import Study

# A risk falls in the histogram's bin `min(floor(risk * RISK_BINS), RISK_BINS - 1)`.
RISK_BINS = 50


@dataclass(frozen=True)
class Counts:
    """Rows of the scoring files that this run loaded, scored or left waiting for a champion."""

    received: int = 0
    scored: int = 0
    quarantined: int = 0
    duplicate: int = 0
    excluded: int = 0
    waiting: int = 0


@dataclass(frozen=True)
class File:
    """A file of any role that this run loaded or refused."""

    name: str
    role: Role
    received: int = 0
    accepted: int = 0
    quarantined: int = 0
    duplicate: int = 0
    excluded: int = 0
    # Why it was refused. None means that it was loaded.
    problem: str | None = None
    extra_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FailedExpectation:
    file_name: str
    severity: str
    message: str


@dataclass(frozen=True)
class BrokenRule:
    """How many rows of one of tonight's files broke one rule."""

    file_name: str
    column: str | None
    message: str
    n_rows: int


@dataclass(frozen=True)
class Driver:
    """For how many patients a predictor was among the three reasons, in one direction."""

    column: str
    raises: bool
    n_rows: int


@dataclass(frozen=True)
class TopOfList:
    """What to expect of the worklist's highest risks, and of as many of its patients at random."""

    n_rows: int
    events: Estimate
    events_at_random: float


@dataclass(frozen=True)
class Cohort:
    """The patients whom one run scored, less those of files withdrawn since."""

    run_id: int
    scored_at: datetime
    model_id: int
    # As it stood for that model then, which is where headings and bands come from.
    study: Study
    # Patients by band name. An empty band may be left out.
    bands: Mapping[str, int]
    # Only the newest cohort needs the rest.
    histogram: Mapping[int, int] = field(default_factory=dict)
    drivers: tuple[Driver, ...] = ()
    n_with_missing_inputs: int = 0
    n_unusual: int = 0
    newest_visit: date | None = None
    forecast: Forecast | None = None
    top: TopOfList | None = None
    # Its path in the workspace.
    worklist: str | None = None
    # The rows of `monitor.drift.DRIFT_SCHEMA` for each of its files, with `file_name`.
    drift: pl.DataFrame | None = None
    is_against_baseline: bool = False

    @property
    def reference(self) -> str:
        """Whom drift is measured from."""
        baseline = "this hospital’s earlier patients"
        return baseline if self.is_against_baseline else "the training cohort"

    @property
    def n_rows(self) -> int:
        return sum(self.bands.values())


@dataclass(frozen=True)
class Night:
    """One run of one study, for the trends and the index."""

    study: str
    run_id: int
    started_at: datetime
    scored: int = 0
    quarantined: int = 0
    mean_risk: float | None = None
    # None for the run that is being reported on.
    verdict: Level | None = None


@dataclass(frozen=True)
class TrainingFile:
    """A file that gave a model training rows, or their outcomes."""

    name: str
    sha256: str
    role: Role = "training"


@dataclass(frozen=True)
class Dated:
    """The training rows that have a date."""

    n_rows: int
    first: date
    last: date


@dataclass(frozen=True)
class Champion:
    """The model that scores, with all that its card says."""

    model_id: int
    # The definition that it was fitted under, which may be older than the study's.
    study: Study
    learner: str
    smote: bool
    trained_at: datetime
    n_rows: int
    n_events: int
    # Why it became the champion.
    decision: str
    evidence: Evidence | None = None
    description: CohortDescription | None = None
    is_pinned: bool = False
    # Its figures are then from another workspace.
    imported_at: datetime | None = None
    # The imported model that it corrects.
    start_model_id: int | None = None
    # Rebuilt tonight, because the stored model would not load or no longer scored as it did.
    was_rebuilt: bool = False
    # Trained on `study.public_cohort`, which has the cohort's name and any flaw.
    is_public: bool = False
    is_synthetic: bool = False
    dated: Dated | None = None
    # From the study as it stands today.
    answers: CardAnswers = field(default_factory=CardAnswers)
    # What became of each row received: `pipeline.training_rows.FLOW_SCHEMA`.
    cohort_flow: pl.DataFrame | None = None
    # What is needed to rebuild it, beside `study`.
    sources: tuple[TrainingFile, ...] = ()
    settings: Training | None = None
    library_versions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Facts:
    """One study on one night. Any part with a default may be absent."""

    study_name: str
    run_id: int
    started_at: datetime
    # None where the definition could not be read; a `definition` failure then says why.
    study: Study | None = None
    failures: tuple[Failure, ...] = ()
    # The command that changed the verdict, if this is not a night's own report.
    command: str | None = None
    # The workspace holds the demo's patients.
    is_synthetic: bool = False

    counts: Counts = Counts()
    files: tuple[File, ...] = ()
    broken_rules: tuple[BrokenRule, ...] = ()
    # How many rows of tonight's files each reason excluded.
    exclusions: Mapping[str, int] = field(default_factory=dict)
    # Of tonight's files: how many expectations they met, and those that they failed.
    n_expectations_met: int = 0
    failed_expectations: tuple[FailedExpectation, ...] = ()
    # The path of tonight's worklist, which has the quarantined rows.
    worklist: str | None = None
    # When the newest file to score was received, or failing that the newest of any role.
    newest_data_at: datetime | None = None
    is_overdue: bool = False

    # The newest cohort, even if an earlier night scored it, and the one before it.
    cohort: Cohort | None = None
    previous_cohort: Cohort | None = None
    # Oldest first, ending with tonight. The newest 60 are drawn.
    nights: tuple[Night, ...] = ()

    champion: Champion | None = None
    # The gate's latest sentence: with no champion, it says what is lacking.
    gate: str | None = None
    # Nothing was trained, as the training rows, definition and learners had not changed.
    results_reused: bool = False
    # `cross_validation.leaderboard.leaderboard`, if there was training tonight.
    leaderboard: pl.DataFrame | None = None
    observed: Observed | None = None
    shadow: ShadowComparison | None = None

    @property
    def scored_tonight(self) -> bool:
        return self.cohort is not None and self.cohort.run_id == self.run_id

    @property
    def scored_when(self) -> str:
        """When the newest cohort was scored, to follow the word "scored"."""
        if self.cohort is None or self.scored_tonight:
            return "tonight"
        return f"on {day(self.cohort.scored_at)}"
