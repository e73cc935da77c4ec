"""One patient's scored visits, each with its inputs and every effect."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cad_tasks.admin.identities import as_stored
from cad_tasks.admin.snapshot import current_snapshot
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.model import Model
from cad_tasks.models.store import UnusableModelError, load_model
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import input_schema
from cad_tasks.warehouse import definitions, models, scores
from cad_tasks.warehouse.database import Database


@dataclass(frozen=True)
class Change:
    """From the patient's visit before."""

    # That visit's row of the `scores` view.
    score: dict[str, Any]
    # Its value of each predictor that differs, with those that moved the risk most first.
    inputs: dict[str, Any]
    # What this visit's model makes of that one, if another model scored it and this one can tell.
    risk_by_this_model: float | None


@dataclass(frozen=True)
class Visit:
    # A row of the `scores` view, with how it stands today: see `scores_of_patient.sql`.
    score: dict[str, Any]
    learner: str
    study: Study
    inputs: dict[str, Any]
    # `effect_base` and each `effect_COLUMN`, or why the model cannot give them any more.
    effects: dict[str, float] | str
    change: Change | None


def explain_patient(
    workspace: Workspace, study: str, patient_id: str
) -> tuple[list[Visit], pl.DataFrame]:
    """The scored visits, oldest first, and why any rows were quarantined or excluded."""
    with current_snapshot(workspace) as db:
        patient_id = as_stored(db, patient_id)
        scored = scores.scores_of_patient(db, study, patient_id)
        set_aside = scores.set_aside_of_patient(db, study, patient_id)
        if scored.is_empty() and set_aside.is_empty():
            raise CadriskError(
                f"`{study}` has no score and no quarantined row with that id. Ids are text, so "
                "leading zeros and case count."
            )
        visits: list[Visit] = []
        for score in scored.to_dicts():
            visits.append(_visit(db, workspace, score, _visit_before(score, visits)))
        return visits, set_aside


def _visit_before(score: dict[str, Any], earlier: list[Visit]) -> Visit | None:
    """A correction, or another model's score of the same row, is the same visit."""

    def occasion(of: dict[str, Any]) -> object:
        return of["examined_on"] or of["file_id"]

    for visit in reversed(earlier):
        other = visit.score
        is_theirs = other["patient_key"] == score["patient_key"]
        if is_theirs and other["file_status"] == "loaded" and occasion(other) != occasion(score):
            return visit
    return None


def _visit(
    db: Database, workspace: Workspace, score: dict[str, Any], before: Visit | None
) -> Visit:
    record = models.model_named(db, score["model_id"])
    definition = definitions.definition_by_id(db, record.definition_id)
    inputs = scores.inputs_of_row(db, definition, score["file_id"], score["row_number"])
    effects: dict[str, float] | str
    try:
        model = load_model(workspace.model_file(record.model_id), record.sha256)
        effects = model.effects(inputs).row(0, named=True)
    except UnusableModelError as fault:
        model, effects = None, str(fault)
    visit = Visit(score, record.learner, definition.study, inputs.row(0, named=True), effects, None)
    return replace(visit, change=_change(before, visit, model)) if before else visit


def _change(before: Visit, visit: Visit, model: Model | None) -> Change:
    shared = [name for name in visit.study.predictors if name in before.inputs]
    changed = [name for name in shared if before.inputs[name] != visit.inputs[name]]
    risk = None
    if model and isinstance(now := visit.effects, dict) and before.study == visit.study:
        rows = pl.DataFrame([before.inputs]).cast(input_schema(visit.study))
        then = model.effects(rows).row(0, named=True)
        changed.sort(key=lambda name: -abs(now[f"effect_{name}"] - then[f"effect_{name}"]))
        if before.score["model_id"] != visit.score["model_id"]:
            risk = float(model.risks(rows)[0])
    return Change(before.score, {name: before.inputs[name] for name in changed}, risk)
