"""Sets each scored file against the training rows of the model that scored it."""

import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.records import Evidence
from cad_tasks.models.store import load_model
from cad_tasks.monitor.drift import Reference
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, drift, models, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord


def record_drift(run: Run, study: str, leave_small_files: bool = False) -> list[int]:
    """Returns the files that were measured. Small ones can be left for the night to pool."""
    measured: list[int] = []
    for model_id, sizes in drift.unmeasured_files(run.db, study).items():
        model = models.model_by_id(run.db, model_id)
        sizes = {file: n for file, n in sizes.items() if n > SMALL_GROUP or not leave_small_files}
        if model and model.has_rows_here and sizes:
            drift.add_drift(run.db, study, run.run_id, model_id, _measure(run, model, sizes))
            measured += sizes
    return measured


def _measure(run: Run, model: ModelRecord, sizes: dict[int, int]) -> pl.DataFrame:
    """The files that raise no alert are also pooled, which shows a shift that each would hide."""
    definition = definitions.definition_by_id(run.db, model.definition_id)
    reference = Reference(definition.study, _training_risks(run, definition, model))
    rows = drift.scored_samples(run.db, definition, model.model_id, sizes)
    n_samples = len(sizes) + (len(sizes) > 1)
    each = {
        file_id: reference.compare(own, n_samples).with_columns(file_id=pl.lit(file_id))
        for (file_id,), own in rows.group_by("file_id")
    }
    measured = list(each.values())
    if len(steady := sorted(file for file in each if not each[file]["is_alert"].any())) > 1:
        pooled = reference.compare(rows.filter(pl.col("file_id").is_in(steady)), n_samples)
        measured.append(pooled.with_columns(pooled_file_ids=pl.lit(steady)))
    return pl.concat(measured, how="diagonal")


def _training_risks(run: Run, definition: Definition, model: ModelRecord) -> pl.DataFrame:
    """Out-of-fold risks, as those of new patients are. An old model may have none left."""
    training = trainings.training_rows_of(run.db, definition, model.training_id)
    risks = trainings.predictions_of(run.db, model.training_id)
    if risks.is_empty():
        fitted = load_model(run.workspace.model_file(model.model_id), model.sha256)
        return training.with_columns(risk=fitted.risks(training))
    assert model.evidence is not None
    # That the model follows the newest patients' rate is no drift in who is being scored.
    ratio, risk = Evidence.model_validate_json(model.evidence).recent_odds_ratio, pl.col("risk")
    shifted = risks.with_columns(risk * ratio / (1 - risk + risk * ratio))
    return training.join(shifted, on=("file_id", "row_number"))
