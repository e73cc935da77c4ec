"""Scores with a study's shadow model. Whatever goes wrong here, the champion's scores stand."""

import polars as pl

from cad_tasks.core.errors import describe, panics_as_errors
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.records import ShadowComparison
from cad_tasks.monitor.shadow import agreement, head_to_head
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.monitoring import event_timing_of, scores_to_judge
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import load_champion
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import definitions, doubts, files, models, runs, shadows, trainings
from cad_tasks.warehouse.models import ModelRecord


def score_in_shadow(run: Run, study: str) -> int | None:
    """Give each scored row the shadow's risk too. Returns the shadow's id, if there is one."""
    if (shadow := shadows.shadow_of(run.db, study)) is None:
        return None
    model = models.model_named(run.db, shadow.model_id)
    if why := why_no_shadow(run, model):
        account = f"Model {model.model_id} is no longer the shadow, as {why}."
        with run.db.transaction():
            shadows.stop_shadow(run.db, study)
            runs.audit(run.db, "shadow", study, account, by_gate=True)
        run.progress(f"{study}: {account}")
        return None
    problem = None
    try:
        with panics_as_errors():
            _score(run, model)
    except Exception as error:
        problem = describe(error)
        run.add_problem(
            study, f"could not score with the shadow, model {model.model_id}: {problem}"
        )
    shadows.record_problem(run.db, study, problem)
    return model.model_id


def why_no_shadow(run: Run, model: ModelRecord) -> str | None:
    """Why this model cannot be its study's shadow, as a clause, or None."""
    champion = models.champion_record(run.db, model.study)
    if champion and champion.model_id == model.model_id:
        return "it is the champion"
    if model.model_id in doubts.tainted_models(run.db, model.study):
        return "it learnt from a file since withdrawn"
    own = definitions.definition_by_id(run.db, model.definition_id)
    newest = definitions.newest_definition(run.db, model.study) or own
    if own.study.outcome.horizon_years != newest.study.outcome.horizon_years:
        return "the study now has another horizon"
    return None


def _score(run: Run, record: ModelRecord) -> None:
    shadow = load_champion(run.db, run.workspace, record)
    scored = shadows.scored_files(run.db, record.study)
    for file in files.files_not_typed_under(run.db, record.definition_id, scored):
        loading.type_also(run, shadow.definition, file)
    for rows in shadows.unshadowed_rows(run.db, shadow.definition, record.model_id):
        risk = pl.Series(shadow.model.risks(rows), nan_to_null=True)
        shadows.add_risks(run.db, record.model_id, rows.select("file_id", "row_number", risk=risk))


def shadow_comparison(run: Run, study: Study) -> ShadowComparison | None:
    """Worked out for each report, so that it follows erasures and withdrawals."""
    if (shadow := shadows.shadow_of(run.db, study.name)) is None:
        return None
    model = models.model_named(run.db, shadow.model_id)
    if why_no_shadow(run, model):
        return None
    told = ShadowComparison(
        model_id=model.model_id, learner=model.learner, smote=model.smote, problem=shadow.problem
    )
    try:
        with panics_as_errors():
            return told.model_copy(update=_figures(run, study, model))
    except Exception as error:
        run.add_problem(study.name, f"could not compare the shadow: {describe(error)}")
        return told.model_copy(update={"problem": describe(error)})


def _figures(run: Run, study: Study, model: ModelRecord) -> dict[str, object]:
    alike = agreement(study, shadows.current_pairs(run.db, model.model_id))
    if (followed := scores_to_judge(run, study)) is None:
        return {"agreement": alike}
    sample = fair_sample(followed.patients)
    observed = followed.patients.drop_nulls("outcome") if sample.is_empty() else sample
    definition = definitions.definition_by_id(run.db, model.definition_id)
    learnt = trainings.patients_learnt_from(run.db, definition, model.training_id)
    unseen = observed.join(learnt, on="patient_id", how="anti", maintain_order="left")
    known = shadows.with_shadow_risks(run.db, model.model_id, unseen)
    timing = event_timing_of(models.champion_of(run.db, study.name))
    return {
        "agreement": alike,
        "n_trained_on": observed.height - unseen.height,
        "outcomes": head_to_head(study, known, observed.height, sample.is_empty(), timing),
    }
