"""Measures the drift of what was scored, and how earlier scores have turned out."""

import polars as pl

from cad_tasks.evaluate.follow_up import STEADY
from cad_tasks.evaluate.records import Evidence, Timing
from cad_tasks.models.store import load_model
from cad_tasks.monitor.drift import measure_drift
from cad_tasks.monitor.observed import observe
from cad_tasks.pipeline.predictions import predictions_column
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.training_rows import follow_up
from cad_tasks.warehouse import definitions, drift, models, monitoring, suites
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord

# Each file has a 1% chance of a false alert, and a night is promised 5%. Past this many files the
# report goes by their rows pooled, which also shows a shift that small files would each hide.
MAX_FILES_APART = 5


def record_drift(run: Run, study: str) -> list[int]:
    """Returns the files that were measured."""
    db, unmeasured = run.db, drift.files_without_drift(run.db, study)
    for model_id, file_ids in unmeasured.items():
        model = models.model_by_id(db, model_id)
        assert model is not None
        definition = definitions.definition_by_id(db, model.definition_id)
        training = _training_risks(run, definition, model)
        batches: dict[int | None, list[int]] = {file_id: [file_id] for file_id in file_ids}
        if len(file_ids) > MAX_FILES_APART:
            batches[None] = file_ids
        measured = [
            measure_drift(
                definition.study, drift.scored_sample(db, definition, model_id, ids), training
            ).with_columns(file_id=pl.lit(file_id, pl.Int32))
            for file_id, ids in batches.items()
        ]
        drift.add_drift(db, study, run.run_id, pl.concat(measured))
    return [file_id for file_ids in unmeasured.values() for file_id in file_ids]


def _training_risks(run: Run, definition: Definition, model: ModelRecord) -> pl.DataFrame:
    """Out-of-fold risks, as those of new patients are. A model brought back may have none left."""
    training = suites.training_rows_of(run.db, definition, model.suite_id)
    path = run.workspace.predictions_file(model.suite_id)
    if not path.exists():
        fitted = load_model(run.workspace.model_file(model.model_id), model.sha256)
        return training.with_columns(risk=fitted.risks(training))
    risks = pl.read_parquet(path, glob=False).select(
        "file_id", "row_number", risk=predictions_column(model.learner, model.smote)
    )
    return training.join(risks, on=("file_id", "row_number"))


def record_observed(run: Run, definition_id: int) -> list[int]:
    """Returns the models that have known outcomes."""
    study = definitions.definition_by_id(run.db, definition_id).study
    patients = follow_up(run, study)
    timing = event_timing_of(models.champion_of(run.db, study.name))
    observed = observe(study, patients, timing) if patients else None
    monitoring.replace_observed(run.db, study.name, observed)
    run.ledger.observed[study.name] = observed
    return [model.model_id for model in observed.models] if observed else []


def event_timing_of(model: ModelRecord | None) -> Timing:
    """When its training patients had their events, if it had any that were timed."""
    if model is None or not model.n_rows:
        return STEADY
    summary = Evidence.model_validate_json(model.evidence).follow_up
    return summary.timing if summary else STEADY
