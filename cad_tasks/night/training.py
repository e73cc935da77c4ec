"""Cross-validates a study's suite when its rows have changed, and does as the gate decides."""

import dataclasses
import hashlib
from collections.abc import Sequence

import polars as pl

from cad_tasks.errors import CadriskError, UsageError, nearest
from cad_tasks.gate.champion import decide
from cad_tasks.gate.decision import Decision
from cad_tasks.learners.registry import BLEND, LEARNERS
from cad_tasks.monitor.observed import outcomes_for_training
from cad_tasks.night import loading
from cad_tasks.night.fitting import Contest
from cad_tasks.night.run import Run
from cad_tasks.night.training_rows import choose_training_rows, digest_of, follow_up, today
from cad_tasks.warehouse import files, models, monitoring, runs, suites
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord, Reign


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


def training_rows(run: Run, definition: Definition) -> pl.DataFrame:
    visits = suites.current_visits(run.db, definition)
    followed = visits.clear()
    if patients := follow_up(run, definition.study):
        scored = outcomes_for_training(definition.study, patients)
        known = monitoring.corrected_rows(run.db, definition.study.name, scored)
        file_ids = known["file_id"].unique().to_list()
        for file in files.files_not_typed_under(run.db, definition.definition_id, file_ids):
            loading.type_for_training(run, definition, file)
        followed = suites.rows_with_outcomes(run.db, definition, known)
    return choose_training_rows(definition.study, visits, followed, today(run))


def retrain(run: Run, definition: Definition, learners: Sequence[str], is_forced: bool) -> None:
    name, settings = definition.study.name, run.settings.training
    learners = learners_named(learners or settings.learners)
    training = training_rows(run, definition)
    previous = suites.latest_suite(run.db, name)
    if training.is_empty() and previous is None:
        run.progress(f"{name}: there are no training rows yet")
        return
    ingredients = digest_of(definition.study, training), learners, settings.folds, settings.seed
    recipe = hashlib.sha256(repr(ingredients).encode()).hexdigest()
    if previous and previous.recipe == recipe and not is_forced:
        run.progress(
            f"{name}: nothing has changed, so the results of run {previous.run_id} are reused"
        )
        return

    reign = models.reign_of(run.db, name)
    is_pinned = bool(reign and reign.is_pinned)
    incumbent = _incumbent(run, reign)
    if incumbent and not is_pinned:
        learners = learners_named([*learners, incumbent.learner])
    contest = Contest(run, definition, training, learners)
    entrant = (incumbent.learner, incumbent.smote) if incumbent else None
    decision = decide(contest.suite, training, entrant, is_pinned)
    run.progress(f"{name}: {decision.reason}")
    _carry_out(run, contest, decision, recipe, None if is_forced else incumbent)


def _incumbent(run: Run, reign: Reign | None) -> ModelRecord | None:
    """Once an analyst has let go, the gate goes on from its own last choice."""
    if reign is None:
        return None
    return models.model_by_id(run.db, reign.model_id if reign.is_pinned else reign.gate_model_id)


def _carry_out(
    run: Run, contest: Contest, decision: Decision, recipe: str, incumbent: ModelRecord | None
) -> None:
    suite = dataclasses.replace(
        contest.record(decision.reason), is_nightly=True, recipe=recipe, ground=decision.ground
    )
    try:
        if decision.ground == "failed_to_run":
            raise CadriskError(decision.reason)
        winner = _winner(contest, decision, incumbent)
    except CadriskError as error:
        # The leaderboard is kept, but not as a result to reuse: the next run tries again.
        with run.db.transaction():
            contest.store(dataclasses.replace(suite, recipe=None, decision=str(error)), None)
        raise
    with run.db.transaction():
        contest.store(suite, None if winner is incumbent else winner)
        if winner:
            _crown(run, winner, decision.reason)


def _winner(
    contest: Contest, decision: Decision, incumbent: ModelRecord | None
) -> ModelRecord | None:
    if decision.learner is None:
        return None
    chosen = decision.learner, decision.smote, contest.rows_digest
    if incumbent and (incumbent.learner, incumbent.smote, incumbent.rows_digest) == chosen:
        return incumbent
    return contest.fit(decision.learner, decision.smote, decision.reason)


def _crown(run: Run, winner: ModelRecord, reason: str) -> None:
    reign = models.reign_of(run.db, winner.study)
    if reign and reign.model_id == winner.model_id:
        return
    models.note_succession(run.db, winner.model_id, reign.model_id if reign else None)
    models.save_reign(run.db, Reign(winner.study, winner.model_id, False, winner.model_id))
    runs.audit(run.db, "champion", winner.study, f"Model {winner.model_id}: {reason}", by_gate=True)
