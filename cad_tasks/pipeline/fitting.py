"""From training rows to a cross-validation, and from one of its trials to a stored model."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import polars as pl

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.formats import counted
from cad_tasks.core.workers.jobs import Failure
from cad_tasks.evaluate.cohort.description import describe_cohort
from cad_tasks.evaluate.cross_validation.leaderboard import leaderboard
from cad_tasks.evaluate.cross_validation.trials import Trial, cross_validate
from cad_tasks.evaluate.evidence import gather_evidence
from cad_tasks.models.fit import fit_model
from cad_tasks.models.learners.registry import BLEND, LEARNERS
from cad_tasks.models.starts import StartedStudy
from cad_tasks.models.store import load_model
from cad_tasks.pipeline.champions import new_model
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.training_rows import Cohort, digest_of
from cad_tasks.study.definition import Study
from cad_tasks.study.public import is_public_cohort
from cad_tasks.warehouse import files, models, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord
from cad_tasks.warehouse.trainings import TrainingRecord

# The ids of the patients that `cadrisk demo` makes up, wherever their files are copied to.
SYNTHETIC_ID_PREFIX = "SYNTHETIC-"


class TrainingRun:
    """Some learners, cross-validated on one set of training rows."""

    def __init__(
        self,
        run: Run,
        definition: Definition,
        cohort: Cohort,
        learners: Sequence[str],
        start: ModelRecord | None,
    ) -> None:
        """`start` is the imported model, if any, that the default learner corrects."""
        training, self._flow = _with_nights(run, cohort.rows), cohort.flow
        self._run, self._definition, self._training = run, definition, training
        self.study, self._settings = _started(run, definition.study, start), run.settings.training
        self._start_id = start.model_id if start else None
        self._training_id = trainings.next_training_id(run.db)
        self.rows_digest = digest_of(definition, cohort.rows) + (
            f"+{start.model_id}" if start else ""
        )
        size = counted(training.height, "patient")
        self._say(f"cross-validating {counted(len(learners), 'learner')} on {size}")
        self.results = cross_validate(
            self.study, training, learners, self._settings, run.workers, run.progress
        )

    def trial(self, learner: str, smote: bool) -> Trial:
        """One that ran."""
        for trial in self.results.trials:
            if (trial.learner, trial.smote) == (learner, smote) and trial.problem:
                raise CadriskError(f"`{learner}` could not be cross-validated: {trial.problem}")
            if (trial.learner, trial.smote) == (learner, smote):
                return trial
        raise CadriskError(f"`{learner}` does not run with SMOTE.")

    def record(self, decision: str) -> TrainingRecord:
        definition_id = self._definition.definition_id
        return TrainingRecord(
            self._training_id, self.study.name, self._run.run_id, definition_id, decision
        )

    def fit(self, learner: str, smote: bool, decision: str) -> ModelRecord:
        """Fit on all the rows. The model is on disk on return, before its row can commit."""
        run, study, training = self._run, self.study, self._training
        trial, seed = self.trial(learner, smote), self._settings.seed
        self._say(f"fitting and evaluating `{learner}`")
        assert trial.risks is not None
        fitting = partial(fit_model, study, training, learner, smote, trial.risks, seed)
        model, description = self._in_workers(
            fitting, partial(describe_cohort, study, training, seed)
        )
        evidence = gather_evidence(
            study, training, self.results, trial, run.workers, self._settings, model
        )
        return dataclasses.replace(
            new_model(run, self._definition, model, decision, evidence, description),
            smote=smote,
            holds_patients=LEARNERS[learner].holds_patients,
            is_public=is_public_cohort(study, training),
            is_synthetic=is_synthetic(training),
            n_rows=training.height,
            n_events=int(training["outcome"].sum()),
            rows_digest=self.rows_digest,
            start_model_id=self._start_id if learner == BLEND else None,
        )

    def store(self, trained: TrainingRecord, model: ModelRecord | None) -> None:
        """Call it inside the transaction that acts on the result."""
        risks = self.trial(model.learner, model.smote).calibrated if model else None
        rows = trainings.outcomes_to_store(self._definition, self._training).with_columns(
            fold=pl.lit(self.results.folds), risk=pl.lit(risks)
        )
        board = leaderboard(self.results)
        trainings.add_training(self._run.db, trained, rows, self._flow, board)
        if model:
            models.add_model(self._run.db, model)

    def _in_workers(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Side by side, and where they can be stopped."""
        results: list[Any] = list(
            self._run.workers.run(call, jobs, self._settings.fit_timeout_seconds)
        )
        for result in results:
            if isinstance(result, Failure):
                raise CadriskError(f"The fit on all the training rows failed: {result.problem}")
        return results

    def _say(self, message: str) -> None:
        self._run.progress(f"{self.study.name}: {message}")


def _started(run: Run, study: Study, start: ModelRecord | None) -> Study:
    if start is None:
        return study
    return StartedStudy.of(
        study, load_model(run.workspace.model_file(start.model_id), start.sha256)
    )


def is_synthetic(rows: pl.DataFrame) -> bool:
    return bool(rows["patient_id"].str.starts_with(SYNTHETIC_ID_PREFIX).any())


def _with_nights(run: Run, rows: pl.DataFrame) -> pl.DataFrame:
    """Where rows have no dates, the run that received each says who is newest."""
    sources = files.select_files(run.db, "file_id IN $ids", ids=rows["file_id"].unique().to_list())
    nights = {file.file_id: file.received_run_id for file in sources}
    return rows.with_columns(_received_run_id=pl.col("file_id").replace_strict(nights))
