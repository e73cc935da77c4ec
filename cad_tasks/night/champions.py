"""Changes of champion that the gate does not make: an analyst's, and a rebuild."""

import dataclasses

from cad_tasks.errors import CadriskError, UsageError
from cad_tasks.gate.checks import failed_check
from cad_tasks.night import loading
from cad_tasks.night.fitting import Contest
from cad_tasks.night.run import Run
from cad_tasks.night.studies import define
from cad_tasks.night.training import learners_named, training_rows
from cad_tasks.warehouse import definitions, files, models, runs, suites
from cad_tasks.warehouse.models import ModelRecord, Reign

CHOSEN = "An analyst chose it."


def promote(run: Run, study: str, choice: str, smote: bool, reason: str) -> str:
    """Pin a stored model, named by its id, or a learner fitted now on the training rows."""
    if not choice.isdecimal():
        return _promote_learner(run, study, choice, smote, reason)
    model = models.model_by_id(run.db, int(choice))
    if model is None or model.study != study:
        raise UsageError(f"`{study}` has no model {choice}. `cadrisk models list` shows them.")
    with run.db.transaction():
        return _pin(run, model, "promote", reason)


def _promote_learner(run: Run, study: str, learner: str, smote: bool, reason: str) -> str:
    learners_named([learner])
    definition = define(run, study)
    for file in files.files_to_retype(run.db, study, "training", definition.definition_id):
        loading.announce(run, loading.retype(run, definition, file))
    training = training_rows(run, definition)
    contest = Contest(run, definition, training, [learner])
    risks = contest.trial(learner, smote).calibrated
    assert risks is not None
    if lacking := failed_check(training["outcome"].to_numpy(), risks):
        raise CadriskError(f"`{learner}` cannot be champion, as {lacking}.")
    model = contest.fit(learner, smote, f"{CHOSEN} {reason}".strip())
    with run.db.transaction():
        contest.store(contest.record(model.decision), model)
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
    reign = models.reign_of(run.db, study)
    if reign is None or not reign.is_pinned:
        return f"No champion of `{study}` is pinned, so the gate already chooses."
    account = f"Model {reign.model_id} is no longer pinned, and the gate chooses at the next run."
    with run.db.transaction():
        models.save_reign(run.db, dataclasses.replace(reign, is_pinned=False))
        suites.reopen_decision(run.db, study)
        runs.audit(run.db, "release", study, f"{account} {reason}".strip())
    return account


def _pin(run: Run, model: ModelRecord, action: str, reason: str) -> str:
    reign = models.reign_of(run.db, model.study)
    if action == "promote" and reign and reign.model_id != model.model_id:
        models.note_succession(run.db, model.model_id, reign.model_id)
    gate_model_id = reign.gate_model_id if reign else None
    models.save_reign(run.db, Reign(model.study, model.model_id, True, gate_model_id))
    account = f"Model {model.model_id} (`{model.learner}`) is champion until `models release`."
    runs.audit(run.db, action, model.study, f"{account} {reason}".strip())
    return account


def rebuild(run: Run, broken: ModelRecord, fault: str) -> ModelRecord:
    """Fit the champion's learner again, on its own rows and version, as a new model."""
    db = run.db
    reason = f"It stands in for model {broken.model_id}, and was rebuilt from its rows. {fault}"
    definition = definitions.definition_by_id(db, broken.definition_id)
    training = suites.training_rows_of(db, definition, broken.suite_id)
    contest = Contest(run, definition, training, [broken.learner])
    model = dataclasses.replace(
        contest.fit(broken.learner, broken.smote, reason),
        is_rebuilt=True,
        replaced_model_id=broken.replaced_model_id,
    )
    with db.transaction():
        contest.store(contest.record(reason), model)
        models.stand_in(db, broken.model_id, model.model_id)
        runs.audit(db, "champion", model.study, f"Model {model.model_id}: {reason}", by_gate=True)
    return model
