"""Cross-validates a study's suite when its rows have changed, and does as the gate decides."""

import dataclasses
import hashlib
from collections.abc import Sequence
from functools import partial

from cad_tasks.core.errors import CadriskError, UsageError, nearest
from cad_tasks.evaluate.gate.champion import Decision, decide
from cad_tasks.evaluate.gate.checks import too_little_known
from cad_tasks.models.learners.registry import BLEND, LEARNERS
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.pipeline.champions import (
    add_rowless_model,
    imported_start,
    make_champion,
    start_from_score,
    starting_model,
)
from cad_tasks.pipeline.fitting import TrainingRun
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.training_rows import (
    Cohort,
    digest_of,
    training_cohort,
)
from cad_tasks.study.outcomes import Outcomes
from cad_tasks.warehouse import definitions, doubts, models, runs, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ChampionRecord, ModelRecord


def learners_named(names: Sequence[str]) -> list[str]:
    """The suite that `names` asks for: all learners if none, and always the default one."""
    for name in names:
        if name not in LEARNERS:
            raise UsageError(f"There is no learner `{name}`: {nearest(name, list(LEARNERS))}")
    return [name for name in LEARNERS if not names or name in (BLEND, *names)]


def learners_listed(text: str) -> list[str]:
    """Names with commas between them. No name at all leaves the choice to the settings."""
    names = text.replace(",", " ").split()
    return learners_named(names) if names else []


def retrain(run: Run, definition: Definition, learners: Sequence[str], is_forced: bool) -> None:
    name, settings = definition.study.name, run.settings.training
    learners = learners_named(learners or settings.learners)
    is_forced |= _unpin_if_tainted(run, name)
    start_from_score(run, definition)
    start = imported_start(run, definition)
    cohort = training_cohort(run, definition)
    previous = trainings.latest_training(run.db, name)
    if cohort.flow.is_empty() and previous is None:
        run.progress(f"{name}: there are no training rows yet")
        return
    rows_digest = digest_of(definition, cohort.rows)
    ingredients = rows_digest, learners, settings.folds, settings.seed
    recipe = hashlib.sha256(
        repr((*ingredients, start.model_id) if start else ingredients).encode()
    ).hexdigest()
    if previous and previous.recipe == recipe and not is_forced:
        trainings.update_cohort_flow(run.db, previous, rows_digest, cohort.flow)
        run.progress(
            f"{name}: nothing has changed, so the results of run {previous.run_id} are reused"
        )
        return

    current = models.champion_record(run.db, name)
    is_pinned = bool(current and current.is_pinned)
    incumbent = _incumbent(run, current)
    if incumbent and not incumbent.has_rows_here and not is_pinned:
        incumbent = None  # It cannot be refitted, and gives way to any model that passes.
    if incumbent and not is_pinned:
        learners = learners_named([*learners, incumbent.learner])
    training_run = TrainingRun(run, definition, cohort, learners, start)
    candidate = (incumbent.learner, incumbent.smote) if incumbent else None
    decision = decide(training_run.study, training_run.results, candidate, is_pinned)
    run.progress(f"{name}: {decision.reason}")
    _carry_out(run, training_run, decision, recipe, None if is_forced else incumbent)
    if decision.ground == "failed_checks" and too_little_known(
        training_run.study, Outcomes.of(definition.study, cohort.rows)
    ):
        start_from_score(run, definition, replaces_fitted=True)


def _unpin_if_tainted(run: Run, study: str) -> bool:
    """Whether the champion learnt from a file since withdrawn, and so must be replaced."""
    current = models.champion_record(run.db, study)
    if current is None or current.model_id not in doubts.tainted_models(run.db, study):
        return False
    if current.is_pinned:
        reason = f"Model {current.model_id} is no longer pinned: it learnt from a withdrawn file."
        with run.db.transaction():
            models.save_champion(run.db, dataclasses.replace(current, is_pinned=False))
            runs.audit(run.db, "release", study, reason, by_gate=True)
    return True


def _incumbent(run: Run, current: ChampionRecord | None) -> ModelRecord | None:
    """Once an analyst has let go, the gate goes on from its own last choice."""
    if current is None:
        return None
    return models.model_by_id(
        run.db, current.model_id if current.is_pinned else current.gate_model_id
    )


def _carry_out(
    run: Run,
    training_run: TrainingRun,
    decision: Decision,
    recipe: str,
    incumbent: ModelRecord | None,
) -> None:
    trained = dataclasses.replace(
        training_run.record(decision.reason), is_nightly=True, recipe=recipe, ground=decision.ground
    )
    try:
        if decision.ground == "failed_to_run":
            raise CadriskError(decision.reason)
        winner = _winner(training_run, decision, incumbent)
    except CadriskError as error:
        # The leaderboard is kept, but not as a result to reuse: the next run tries again.
        with run.db.transaction():
            training_run.store(dataclasses.replace(trained, recipe=None, decision=str(error)), None)
        raise
    with run.db.transaction():
        training_run.store(trained, None if winner is incumbent else winner)
        if winner:
            make_champion(run, winner, decision.reason)


def _winner(
    training_run: TrainingRun, decision: Decision, incumbent: ModelRecord | None
) -> ModelRecord | None:
    if decision.learner is None:
        return None
    chosen = decision.learner, decision.smote, training_run.rows_digest
    if incumbent and (incumbent.learner, incumbent.smote, incumbent.rows_digest) == chosen:
        return incumbent
    return training_run.fit(decision.learner, decision.smote, decision.reason)


def rebuild(run: Run, broken: ModelRecord, fault: str) -> ModelRecord:
    """Fit the champion's learner again, on its own rows and version, as a new model."""
    db = run.db
    if broken.imported_at:
        raise CadriskError(
            f"{fault} Model {broken.model_id} was imported, so there are no rows to rebuild it "
            "from. Run `cadrisk models import` on its file again."
        )
    reason = f"It stands in for model {broken.model_id}, and was rebuilt from its rows. {fault}"
    definition = definitions.definition_by_id(db, broken.definition_id)
    if broken.learner == EQUATION:
        model = starting_model(run, definition, reason)
        store = partial(add_rowless_model, db)
    else:
        rows = trainings.training_rows_of(db, definition, broken.training_id)
        cohort = Cohort(rows, trainings.cohort_flow_of(db, broken.training_id))
        start = models.model_by_id(db, broken.start_model_id)
        training_run = TrainingRun(run, definition, cohort, [broken.learner], start)
        model = training_run.fit(broken.learner, broken.smote, reason)
        store = partial(training_run.store, training_run.record(reason))
    model = dataclasses.replace(model, is_rebuilt=True, replaced_model_id=broken.replaced_model_id)
    with db.transaction():
        store(model)
        models.substitute_champion(db, broken.model_id, model.model_id)
        runs.audit(db, "champion", model.study, f"Model {model.model_id}: {reason}", by_gate=True)
    return model
