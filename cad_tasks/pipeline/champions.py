"""Makes a model champion: the gate's choice or, until it has one, the study's starting point."""

import json
from typing import TYPE_CHECKING

from cad_tasks.evaluate.records import Evidence
from cad_tasks.models.model import Model
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.models.store import library_versions, save_model
from cad_tasks.pipeline.run import Run
from cad_tasks.study.compatibility import incompatibility
from cad_tasks.study.equations import score_label
from cad_tasks.warehouse import definitions, models, runs, trainings
from cad_tasks.warehouse.database import Database, now
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ChampionRecord, ModelRecord
from cad_tasks.warehouse.trainings import TrainingRecord

if TYPE_CHECKING:
    from cad_tasks.evaluate.cohort.description import CohortDescription

AS_IT_IS = "scores as it is, until there are outcomes enough to correct it."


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
    """Where no model has been fitted here, the study's starting point scores. A pin holds."""
    study = definition.study
    current = models.champion_record(run.db, study.name)
    champion = models.champion_of(run.db, study.name)
    imported = imported_start(run, definition)
    if (current and current.is_pinned) or (
        champion and champion.has_rows_here and not replaces_fitted
    ):
        return
    is_score = champion and champion.learner == EQUATION and not champion.imported_at
    if imported and imported != champion:
        reason = f"Imported model {imported.model_id} {AS_IT_IS}"
        with run.db.transaction():
            make_champion(run, imported, reason)
    elif (
        imported
        or not study.starts_from_score
        or (champion and is_score and champion.definition_id == definition.definition_id)
    ):
        return
    else:
        reason = f"{score_label(study)} {AS_IT_IS}"
        model = starting_model(run, definition, reason)
        with run.db.transaction():
            add_rowless_model(run.db, model)
            make_champion(run, model, reason)
    run.progress(f"{study.name}: {reason}")


def imported_start(run: Run, definition: Definition) -> ModelRecord | None:
    """The imported model that the study starts from, for as long as it fits the definition."""
    name = definition.study.name
    if (start := models.start_of(run.db, name)) is None:
        return None
    own = definitions.definition_by_id(run.db, start.definition_id)
    if (why := incompatibility(own.study, definition.study)) is None:
        return start
    account = f"Model {start.model_id} is no longer the starting point, as {why}."
    with run.db.transaction():
        models.remove_start(run.db, name)
        runs.audit(run.db, "start", name, account, by_gate=True)
    run.progress(f"{name}: {account}")
    return None


def starting_model(run: Run, definition: Definition, reason: str) -> ModelRecord:
    return new_model(run, definition, Model.of_starting_score(definition.study), reason)


def new_model(
    run: Run,
    definition: Definition,
    model: Model,
    decision: str,
    evidence: Evidence | None = None,
    description: "CohortDescription | None" = None,
) -> ModelRecord:
    """Its record, as of a model of no rows. It is on disk on return, before its row can commit."""
    model_id, found = run.new_model_id(), evidence.performance if evidence else None
    return ModelRecord(
        model_id=model_id,
        study=definition.study.name,
        training_id=trainings.next_training_id(run.db),
        definition_id=definition.definition_id,
        run_id=run.run_id,
        fitted_at=now(),
        learner=model.learner,
        decision=decision,
        sha256=save_model(model, run.workspace.model_file(model_id)),
        auc=found.auc.value if found and found.auc else None,
        log_loss=found.log_loss.value if found and found.log_loss else None,
        evidence=evidence.model_dump_json() if evidence else None,
        description=description.model_dump_json() if description else None,
        settings=run.settings.training.model_dump_json(),
        libraries=json.dumps(library_versions()),
        rows_digest=definition.study.digest,
    )


def add_rowless_model(db: Database, model: ModelRecord) -> None:
    """An equation, or an imported model. Its training has no rows."""
    trained = TrainingRecord(
        model.training_id, model.study, model.run_id, model.definition_id, model.decision
    )
    trainings.add_empty_training(db, trained)
    models.add_model(db, model)
