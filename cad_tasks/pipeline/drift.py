"""Sets each scored file against its model's training rows, or else against the baseline."""

import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.records import Evidence
from cad_tasks.models.store import UnusableModelError, load_model
from cad_tasks.monitor.drift import Reference
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, drift, files, models, trainings
from cad_tasks.warehouse.baseline import MIN_BASELINE, baseline_rows, first_sound_files
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord

_NOT_COMPARED = "not compared, as there are too few earlier patients"


def record_drift(
    run: Run, study: str, leave_small_files: bool = False, baseline: pl.DataFrame | None = None
) -> list[int]:
    """Returns the files that were measured. Small ones can be left for the night to pool.

    A trial brings the `baseline` with it, since its sandbox has no other patients.
    """
    measured: list[int] = []
    drift.discard_unfounded(run.db, study)
    for model_id, sizes in drift.unmeasured_files(run.db, study).items():
        sizes = {file: n for file, n in sizes.items() if n > SMALL_GROUP or not leave_small_files}
        if sizes:
            _record_files(run, models.model_named(run.db, model_id), sizes, baseline)
            measured += sizes
    return measured


def _record_files(
    run: Run, model: ModelRecord, sizes: dict[int, int], baseline: pl.DataFrame | None
) -> None:
    definition = definitions.definition_by_id(run.db, model.definition_id)
    if model.has_rows_here:
        reference = Reference(definition.study, _training_risks(run, definition, model))
        measured = _measure(run, definition, model, sizes, reference)
    else:
        baseline = _baseline(run, definition, min(sizes)) if baseline is None else baseline
        measured = _against_baseline(run, definition, model, sizes, baseline)
    drift.add_drift(run.db, model.study, run.run_id, model.model_id, measured)


def _baseline(run: Run, definition: Definition, before: int) -> pl.DataFrame:
    """A new version of the study takes the baseline over, as far as it can read those files."""
    rows = baseline_rows(run.db, definition)
    if (rows["file_id"] < before).sum() >= MIN_BASELINE:
        return rows
    first = first_sound_files(run.db, definition.study.name)["file_id"].to_list()
    for file in files.files_not_typed_under(run.db, definition.definition_id, first):
        loading.type_also(run, definition, file)
    return baseline_rows(run.db, definition)


def _against_baseline(
    run: Run, definition: Definition, model: ModelRecord, sizes: dict[int, int], rows: pl.DataFrame
) -> pl.DataFrame:
    """The files that bring the first patients are not compared, and no file is with itself."""
    last_founder = rows["file_id"][MIN_BASELINE - 1] if len(rows) >= MIN_BASELINE else max(sizes)
    rows = rows.filter(pl.col("file_id") <= max(last_founder, min(sizes) - 1))
    measured = pl.DataFrame({"file_id": list(sizes)}).filter(pl.col("file_id") <= last_founder)
    measured = measured.with_columns(
        column_name=pl.lit("risk"), is_alert=False, description=pl.lit(_NOT_COMPARED)
    )
    if later := {file: n for file, n in sizes.items() if file > last_founder}:
        reference = Reference(definition.study, _with_risks(run, model, rows), "earlier patients")
        compared = _measure(run, definition, model, later, reference)
        measured = pl.concat([measured, compared], how="diagonal_relaxed")
    file_ids = pl.lit(rows["file_id"].unique().to_list(), pl.List(pl.Int32))
    return measured.with_columns(baseline_file_ids=file_ids)


def _measure(
    run: Run,
    definition: Definition,
    model: ModelRecord,
    sizes: dict[int, int],
    reference: Reference,
) -> pl.DataFrame:
    """The files that raise no alert are also pooled, which shows a shift that each would hide."""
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
        return _with_risks(run, model, training)
    assert model.evidence is not None
    # That the model follows the newest patients' rate is no drift in who is being scored.
    ratio, risk = Evidence.model_validate_json(model.evidence).recent_odds_ratio, pl.col("risk")
    shifted = risks.with_columns(risk * ratio / (1 - risk + risk * ratio))
    return training.join(shifted, on=("file_id", "row_number"))


def _with_risks(run: Run, model: ModelRecord, rows: pl.DataFrame) -> pl.DataFrame:
    """Where an earlier model's file is lost, the inputs can still be compared."""
    try:
        fitted = load_model(run.workspace.model_file(model.model_id), model.sha256)
    except UnusableModelError:
        return rows.with_columns(risk=float("nan"))
    return rows.with_columns(risk=fitted.risks(rows))
