"""The parts that an analyst gives a model: champion, shadow or starting point."""

import dataclasses

from cad_tasks.core.errors import CadriskError
from cad_tasks.evaluate.gate.checks import objection
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.champions import imported_start, start_from_score
from cad_tasks.pipeline.fitting import TrainingRun
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import load_champion
from cad_tasks.pipeline.shadow import score_in_shadow, why_no_shadow
from cad_tasks.pipeline.studies import define
from cad_tasks.pipeline.training import learners_named
from cad_tasks.pipeline.training_rows import training_cohort
from cad_tasks.study.compatibility import incompatibility
from cad_tasks.warehouse import doubts, files, models, runs, shadows, trainings
from cad_tasks.warehouse.models import ChampionRecord, ModelRecord

CHOSEN = "An analyst chose it."


def promote(run: Run, study: str, choice: str, smote: bool, reason: str) -> str:
    """Pin a stored model, named by its id, or a learner fitted now on the training rows."""
    if not choice.isdecimal():
        return _promote_learner(run, study, choice, smote, reason)
    model = models.model_named(run.db, choice, study)
    with run.db.transaction():
        return _pin(run, model, "promote", reason)


def _promote_learner(run: Run, study: str, learner: str, smote: bool, reason: str) -> str:
    learners_named([learner])
    definition = define(run, study)
    for file in files.files_to_retype(run.db, study, "training", definition.definition_id):
        loading.announce(run, loading.retype(run, definition, file))
    cohort, start = training_cohort(run, definition), imported_start(run, definition)
    training_run = TrainingRun(run, definition, cohort, [learner], start)
    risks = training_run.trial(learner, smote).calibrated
    assert risks is not None
    if lacking := objection(training_run.study, learner, training_run.results.outcomes, risks):
        raise CadriskError(f"`{learner}` cannot be champion, as {lacking}.")
    model = training_run.fit(learner, smote, f"{CHOSEN} {reason}".strip())
    with run.db.transaction():
        training_run.store(training_run.record(model.decision), model)
        return _pin(run, model, "promote", reason)


def roll_back(run: Run, study: str, reason: str) -> str:
    """Pin the model that the champion replaced."""
    champion = models.champion_of(run.db, study)
    earlier = models.model_by_id(run.db, champion.replaced_model_id) if champion else None
    if earlier is None:
        raise CadriskError(f"`{study}` has no earlier champion to go back to.")
    with run.db.transaction():
        return _pin(run, earlier, "rollback", reason)


def release(run: Run, study: str, reason: str) -> str:
    current = models.champion_record(run.db, study)
    if current is None or not current.is_pinned:
        return f"No champion of `{study}` is pinned, so the gate already chooses."
    account = f"Model {current.model_id} is no longer pinned, and the gate chooses at the next run."
    with run.db.transaction():
        models.save_champion(run.db, dataclasses.replace(current, is_pinned=False))
        trainings.reopen_decision(run.db, study)
        runs.audit(run.db, "release", study, f"{account} {reason}".strip())
    return account


def _pin(run: Run, model: ModelRecord, action: str, reason: str) -> str:
    if withdrawn := doubts.tainted_models(run.db, model.study).get(model.model_id):
        raise CadriskError(
            f"Model {model.model_id} cannot be champion: it learnt from file {withdrawn[0]}, since "
            "withdrawn."
        )
    current = models.champion_record(run.db, model.study)
    if action == "promote" and current and current.model_id != model.model_id:
        models.record_replacement(run.db, model.model_id, current.model_id)
    gate_model_id = current.gate_model_id if current else None
    models.save_champion(run.db, ChampionRecord(model.study, model.model_id, True, gate_model_id))
    account = f"Model {model.model_id} (`{model.learner}`) is champion until `models release`."
    runs.audit(run.db, action, model.study, f"{account} {reason}".strip())
    return account


def start_shadow(run: Run, model: ModelRecord, reason: str) -> str:
    """A study has one shadow at a time."""
    if why := why_no_shadow(run, model):
        raise CadriskError(f"Model {model.model_id} cannot be the shadow, as {why}.")
    load_champion(run.db, run.workspace, model)  # A damaged file must not displace a good shadow.
    account = f"Model {model.model_id} scores in the shadow, and each report compares it."
    before = shadows.shadow_of(run.db, model.study)
    if before and before.model_id != model.model_id:
        account += f" It takes the place of model {before.model_id}."
    with run.db.transaction():
        shadows.start_shadow(run.db, model.study, model.model_id)
        runs.audit(run.db, "shadow", model.study, f"{account} {reason}".strip())
    score_in_shadow(run, model.study)
    return account


def stop_shadow(run: Run, model: ModelRecord, reason: str) -> str:
    shadow = shadows.shadow_of(run.db, model.study)
    if shadow is None or shadow.model_id != model.model_id:
        return f"Model {model.model_id} is not a shadow."
    account = f"Model {model.model_id} is no longer the shadow, and its risks are deleted."
    with run.db.transaction():
        shadows.stop_shadow(run.db, model.study)
        runs.audit(run.db, "shadow", model.study, f"{account} {reason}".strip())
    return account


def start_from(run: Run, model: ModelRecord, reason: str) -> str:
    refusal = f"Model {model.model_id} cannot be the starting point"
    if model.imported_at is None:
        raise CadriskError(
            f"{refusal}: only an imported model can. One that was fitted here has seen the "
            "patients that would test its correction."
        )
    definition = define(run, model.study)
    if why := incompatibility(
        load_champion(run.db, run.workspace, model).model.study, definition.study
    ):
        raise CadriskError(f"{refusal}: the study has changed, and {why}.")
    account = f"From the next run, `blend` is a correction to model {model.model_id}."
    with run.db.transaction():
        models.save_start(run.db, model.study, model.model_id)
        runs.audit(run.db, "start", model.study, f"{account} {reason}".strip())
    start_from_score(run, definition)
    return account


def stop_starting_from(run: Run, model: ModelRecord, reason: str) -> str:
    if models.start_of(run.db, model.study) != model:
        return f"Model {model.model_id} is not a starting point."
    account = f"From the next run, `blend` no longer starts from model {model.model_id}."
    with run.db.transaction():
        models.remove_start(run.db, model.study)
        runs.audit(run.db, "start", model.study, f"{account} {reason}".strip())
    return account
