"""Makes a model champion: the gate's choice or, until it has one, the study's starting score."""

import json

from cad_tasks.models.model import Model
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.models.store import library_versions, save_model
from cad_tasks.pipeline.run import Run
from cad_tasks.study.equations import score_label
from cad_tasks.warehouse import models, runs, suites
from cad_tasks.warehouse.database import Database, now
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ChampionRecord, ModelRecord
from cad_tasks.warehouse.suites import SuiteRecord


def make_champion(run: Run, winner: ModelRecord, reason: str) -> None:
    current = models.champion_record(run.db, winner.study)
    if current and current.model_id == winner.model_id:
        return
    models.record_replacement(run.db, winner.model_id, current.model_id if current else None)
    models.save_champion(
        run.db, ChampionRecord(winner.study, winner.model_id, False, winner.model_id)
    )
    runs.audit(run.db, "champion", winner.study, f"Model {winner.model_id}: {reason}", by_gate=True)


def start_from_score(run: Run, definition: Definition, replaces_fitted: bool = False) -> None:
    """Where there is no champion, or only this score under an older definition. A pin holds."""
    study = definition.study
    current = models.champion_record(run.db, study.name)
    champion = models.champion_of(run.db, study.name)
    if not study.starts_from_score or (current and current.is_pinned):
        return
    if champion and champion.learner == EQUATION:
        if champion.definition_id == definition.definition_id:
            return
    elif champion and not replaces_fitted:
        return
    reason = f"{score_label(study)} scores as it is, until there are outcomes enough to correct it."
    model = starting_model(run, definition, reason)
    with run.db.transaction():
        add_starting_model(run.db, model)
        make_champion(run, model, reason)
    run.progress(f"{study.name}: {reason}")


def starting_model(run: Run, definition: Definition, reason: str) -> ModelRecord:
    """It is on disk on return, before its row can commit."""
    study, model_id = definition.study, run.new_model_id()
    return ModelRecord(
        model_id=model_id,
        study=study.name,
        suite_id=suites.next_suite_id(run.db),
        definition_id=definition.definition_id,
        run_id=run.run_id,
        fitted_at=now(),
        learner=EQUATION,
        smote=False,
        is_rebuilt=False,
        decision=reason,
        sha256=save_model(Model.of_starting_score(study), run.workspace.model_file(model_id)),
        holds_patients=False,
        is_public=False,
        is_synthetic=False,
        n_rows=0,
        n_events=0,
        auc=None,
        log_loss=None,
        evidence=None,
        description=None,
        settings=run.settings.training.model_dump_json(),
        libraries=json.dumps(library_versions()),
        rows_digest=study.digest,
    )


def add_starting_model(db: Database, model: ModelRecord) -> None:
    """Its suite has no rows."""
    suite = SuiteRecord(
        model.suite_id, model.study, model.run_id, model.definition_id, model.decision
    )
    suites.add_empty_suite(db, suite)
    models.add_model(db, model)
