"""Judges a model on a file with outcomes. Only the figures are kept."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.core.errors import CadriskError, RefusalError, UsageError
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.records import Evidence, Performance
from cad_tasks.evaluate.validation import seen_in_training, validate
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.fitting import is_synthetic
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.monitoring import event_timing_of
from cad_tasks.pipeline.on_demand import current_champion
from cad_tasks.pipeline.rehearsal import rehearse
from cad_tasks.pipeline.reporting import write_index
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import Champion, load_champion
from cad_tasks.pipeline.studies import define
from cad_tasks.pipeline.training_rows import Cohort, cohort_of_file
from cad_tasks.report.render import NoPdfError
from cad_tasks.report.validation import Validation, validation_path, write_validation
from cad_tasks.study.equations import clinical_risk
from cad_tasks.warehouse import files, models, snapshot, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord

TRAINED_ON = "the model was trained on this patient"
NOT_COVERED = "the score does not cover this patient"


@dataclass(frozen=True)
class Subject:
    """What is judged: a stored model, or with none the study's clinical score."""

    definition: Definition
    stored: Champion | None = None

    @property
    def is_clinical_score(self) -> bool:
        return self.stored is None or self.stored.record.learner == EQUATION

    def risks(self, rows: pl.DataFrame) -> Floats:
        """NaN where it has none."""
        if self.stored:
            return self.stored.model.risks(rows)
        return clinical_risk(self.definition.study, rows)["clinical_risk"].to_numpy()


def validate_file(run: Run, study: str, path: Path, choice: str | None) -> tuple[Validation, Path]:
    """`choice` is a model's id, `equation`, or None for the champion. Returns the report too."""
    subject = _subject(run, study, choice)
    # The sandbox lies over the snapshot, which must have the subject's definition.
    snapshot.publish(run.db, run.workspace.snapshot)
    with rehearse(run.workspace, subject.definition.study, "training", path, run.progress) as trial:
        file = _load(trial, subject.definition, path)
        cohort = cohort_of_file(trial, subject.definition, file.file_id, _unfit(run, subject))
    if cohort.rows.height <= SMALL_GROUP:
        raise CadriskError(_too_few(cohort))
    validation = _validation(run, subject, file, cohort)
    models.add_validation(
        run.db,
        validation_id=validation.validation_id,
        study=study,
        model_id=validation.model_id,
        run_id=run.run_id,
        file_name=validation.file_name,
        sha256=validation.sha256,
        n_left_out=validation.n_left_out,
        assessment=validation.assessment.model_dump_json(),
    )
    try:
        write_validation(validation, run.workspace.reports)
    except NoPdfError as error:
        run.add_problem(study, str(error))
    write_index(run)
    return validation, validation_path(run.workspace.reports, validation).with_suffix(".html")


def _subject(run: Run, study: str, choice: str | None) -> Subject:
    if choice is not None and choice != EQUATION:
        stored = load_champion(run.db, run.workspace, models.model_named(run.db, choice, study))
        return Subject(stored.definition, stored)
    champion = current_champion(run, study)
    if champion and (choice is None or champion.record.learner == EQUATION):
        return Subject(champion.definition, champion)
    definition = define(run, study)
    if definition.study.clinical_score is None and choice:
        raise UsageError(f"`{study}` names no clinical score.")
    if definition.study.clinical_score is None or (
        models.champion_of(run.db, study) and not choice
    ):
        raise CadriskError(f"`{study}` has no champion that can score. Name a model with --model.")
    return Subject(definition)


def _load(trial: Run, definition: Definition, path: Path) -> FileRecord:
    """Outcomes unlike the training rows' are what a validation looks for, so they only warn."""
    file = loading.load_arrival(trial, definition, "training", Arrival.at(path), keeps_cells=False)
    if file.status == "refused" and not file.is_contradictory:
        raise RefusalError(f"The file was refused: {file.problem}")
    files.save_file(trial.db, dataclasses.replace(file, status="loaded"))
    return file


def _unfit(run: Run, subject: Subject) -> Callable[[pl.DataFrame], pl.Series]:
    """Gives each row a reason why it cannot judge the subject, or null."""
    definition, stored = subject.definition, subject.stored
    training_id = stored.record.training_id if stored else None
    training = trainings.patients_learnt_from(run.db, definition, training_id)

    def reasons(rows: pl.DataFrame) -> pl.Series:
        return pl.select(
            pl.when(pl.Series(seen_in_training(definition.study, rows, training)))
            .then(pl.lit(TRAINED_ON))
            .when(pl.Series(np.isnan(subject.risks(rows))))
            .then(pl.lit(NOT_COVERED))
        ).to_series()

    return reasons


def _too_few(cohort: Cohort) -> str:
    unused = cohort.flow.filter(~pl.col("is_used")).sort("n_rows", descending=True).head(3)
    why = "".join(f" {n:,}: {reason}." for reason, n in unused.select("reason", "n_rows").rows())
    return f"A validation needs more than {SMALL_GROUP} usable patients with outcomes.{why}"


def _validation(run: Run, subject: Subject, file: FileRecord, cohort: Cohort) -> Validation:
    study, record = subject.definition.study, subject.stored.record if subject.stored else None
    risks, timing = subject.risks(cohort.rows), event_timing_of(record)
    return Validation(
        validation_id=models.next_validation_id(run.db),
        validated_at=run.settings.schedule.local(run.started_at),
        study=study,
        model_id=record.model_id if record else None,
        learner=record.learner if record else EQUATION,
        smote=bool(record and record.smote),
        is_imported=bool(record and record.imported_at),
        expected=_cross_validated(record),
        file_name=file.file_name if file.name_may_travel else None,
        sha256=file.sha256,
        objection=file.problem,
        notes=tuple(file.notes),
        flow=cohort.flow,
        is_synthetic=is_synthetic(cohort.rows),
        assessment=validate(study, cohort.rows, risks, timing, subject.is_clinical_score),
    )


def _cross_validated(model: ModelRecord | None) -> Performance | None:
    if model is None or model.evidence is None:
        return None
    return Evidence.model_validate_json(model.evidence).performance
