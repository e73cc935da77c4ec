"""One patient's scored visits, each with its inputs and every effect."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from cad_tasks.admin.identities import as_stored
from cad_tasks.admin.snapshot import current_snapshot
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.store import UnusableModelError, load_model
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import definitions, models, scores
from cad_tasks.warehouse.database import Database


@dataclass(frozen=True)
class Visit:
    # A row of the `scores` view, with `file_status`.
    score: dict[str, Any]
    learner: str
    study: Study
    inputs: dict[str, Any]
    # `effect_base` and each `effect_COLUMN`, or why the model cannot give them any more.
    effects: dict[str, float] | str


def explain_patient(
    workspace: Workspace, study: str, patient_id: str
) -> tuple[list[Visit], pl.DataFrame]:
    """The scored visits, oldest first, and why any rows were quarantined or excluded."""
    patient_id = as_stored(patient_id)
    with current_snapshot(workspace) as db:
        scored = scores.scores_of_patient(db, study, patient_id)
        set_aside = scores.set_aside_of_patient(db, study, patient_id)
        if scored.is_empty() and set_aside.is_empty():
            raise CadriskError(
                f"`{study}` has no score and no quarantined row with that id. Ids are text, so "
                "leading zeros and case count."
            )
        return [_visit(db, workspace, score) for score in scored.to_dicts()], set_aside


def _visit(db: Database, workspace: Workspace, score: dict[str, Any]) -> Visit:
    record = models.model_by_id(db, score["model_id"])
    assert record is not None
    definition = definitions.definition_by_id(db, record.definition_id)
    inputs = scores.inputs_of_row(db, definition, score["file_id"], score["row_number"])
    effects: dict[str, float] | str
    try:
        model = load_model(workspace.model_file(record.model_id), record.sha256)
        effects = model.effects(inputs).row(0, named=True)
    except UnusableModelError as fault:
        effects = str(fault)
    return Visit(score, record.learner, definition.study, inputs.row(0, named=True), effects)
