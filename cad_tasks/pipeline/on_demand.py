"""Scores now, outside a night, and gives a file's results back row for row."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import CadriskError, RefusalError
from cad_tasks.core.formats import counted
from cad_tasks.core.workers.overlap import prefetched
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.model import Model
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.champions import start_from_score
from cad_tasks.pipeline.drift import record_drift
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import (
    Champion,
    load_champion,
    ready_champion,
    rescore,
    score_every_row,
)
from cad_tasks.pipeline.studies import define
from cad_tasks.report.export import export
from cad_tasks.warehouse import definitions, files, models, scores
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord
from cad_tasks.warehouse.snapshot import open_snapshot


@dataclass(frozen=True)
class Scored:
    file_id: int
    model_id: int
    counts: str


def score_file(run: Run, study: str, path: Path) -> Scored:
    champion = current_champion(run, study)
    file = _loaded(run, champion.definition if champion else define(run, study), Arrival.at(path))
    if file.status == "refused":
        raise RefusalError(file.refusal)
    if file.status == "withdrawn":
        raise CadriskError(
            f"{file.title} has this content and was withdrawn. "
            f"`cadrisk files accept {file.file_id}` restores it."
        )
    loading.announce(run, file)
    if champion is None:
        raise CadriskError(
            f"`{study}` has no champion that can score, so the file is loaded and waits for one. "
            f"Put patients with outcomes in inbox/{study}/training, then `cadrisk run`."
        )
    score_every_row(run, champion, file)
    record_drift(run, study, leave_small_files=True)
    return Scored(file.file_id, champion.record.model_id, file.counts)


def rescore_study(run: Run, study: str) -> str:
    """Bring every patient's latest visit up to the champion, and to its bands and labels."""
    if (champion := current_champion(run, study)) is None:
        raise CadriskError(f"`{study}` has no champion that can score. `cadrisk status` says why.")
    model_id = champion.record.model_id
    others = [each for each in models.model_ids(run.db) if each != model_id]
    n_scored = rescore(run, champion, others, champion.definition.reworded_in)
    record_drift(run, study, leave_small_files=True)
    told = [f"Model {model_id} scored {counted(n_scored, 'patient')} again."]
    if n_outside := scores.count_no_longer_eligible(run.db):
        told.append(f"Its definition excludes {n_outside:,}, whose scores are no longer in force.")
    if n_left := scores.count_outdated(run.db) - n_scored - n_outside:
        told.append(f"{n_left:,} cannot be scored, as they are not valid under its definition.")
    return " ".join(told)


def current_champion(run: Run, study: str) -> Champion | None:
    """Bands, labels and expectations hold from when they are written. A mistake stops nothing."""
    champion = models.champion_of(run.db, study)
    is_own = (run.workspace.studies / f"{study}.toml").exists()
    if is_own or champion is None or champion.learner == EQUATION:
        with contextlib.suppress(CadriskError):
            start_from_score(run, define(run, study))
    return ready_champion(run, study)


def _loaded(run: Run, definition: Definition, arrival: Arrival) -> FileRecord:
    if received := loading.receive(run, definition, "scoring", arrival):
        return received
    known = files.file_by_content(run.db, definition.study.name, "scoring", arrival.sha256)
    assert known
    if known.definition_id == definition.definition_id or known.status == "withdrawn":
        return known
    return loading.load_again(run, definition, known)


def results_of(scored: Scored, workspace: Workspace, explain: bool) -> Iterator[pl.DataFrame]:
    """From the snapshot, so that a slow reader of the results keeps no writer waiting."""
    with open_snapshot(workspace.snapshot) as db:
        db.bound_memory()
        file, record = files.file_by_id(db, scored.file_id), models.model_named(db, scored.model_id)
        assert file
        explainer = load_champion(db, workspace, record).model if explain else None
        yield from read_results(db, record, file, explainer)


def read_results(
    db: Database, record: ModelRecord, file: FileRecord, explainer: Model | None
) -> Iterator[pl.DataFrame]:
    """With the model itself as `explainer`, each row has every effect too."""
    definition = definitions.definition_by_id(db, record.definition_id)
    batches = scores.file_results(db, definition, file, record.model_id, explainer is not None)
    with db.on_one_thread():
        for results in prefetched(batches):
            yield _explained(explainer, definition, results) if explainer else results


def export_results(scored: Scored, workspace: Workspace, explain: bool, out: Path) -> None:
    with open_snapshot(workspace.snapshot) as db:
        record = models.model_named(db, scored.model_id)
        study = definitions.definition_by_id(db, record.definition_id).study
    export(study, results_of(scored, workspace, explain), out)


def _explained(model: Model, definition: Definition, results: pl.DataFrame) -> pl.DataFrame:
    effects = model.effects(definition.typed(results["_inputs"].struct.unnest()))
    of_scored_rows = effects.select(pl.when(results["risk"].is_not_null()).then(pl.all()))
    return results.drop("_inputs").hstack(of_scored_rows)
