"""Scores a file with any model and stores nothing, so a trial never reaches the call list."""

from pathlib import Path
from typing import IO

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.progress import Progress
from cad_tasks.core.workspace import Workspace
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.drift import record_drift
from cad_tasks.pipeline.findings import update_findings
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.on_demand import read_results
from cad_tasks.pipeline.rehearsal import rehearse
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import Champion, load_champion, score_every_row
from cad_tasks.report.export import export, write_csv
from cad_tasks.warehouse import findings, models
from cad_tasks.warehouse.baseline import baseline_rows
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ChampionRecord
from cad_tasks.warehouse.snapshot import open_snapshot


def try_model(
    workspace: Workspace,
    study: str,
    model_id: int,
    path: Path,
    out: Path | IO[bytes],
    explain: bool,
    progress: Progress,
) -> None:
    """Write the results that `score` would, verdicts included, were this model the champion."""
    with open_snapshot(workspace.snapshot) as db:
        model = load_champion(db, workspace, models.model_named(db, model_id, study))
        baseline = None if model.record.has_rows_here else baseline_rows(db, model.definition)
    definition = model.definition.study
    with rehearse(workspace, definition, "scoring", path, progress, will_score=True) as run:
        file = _score_as_champion(run, model, path, baseline)
        # The sandbox's ids would later be another file's, and another run's.
        blanks = [pl.lit(None, pl.Int32).alias(name) for name in ("file_id", "run_id")]
        found = read_results(run.db, model.record, file, model.model if explain else None)
        results = (each.with_columns(blanks) for each in found)
        export(definition, results, out) if isinstance(out, Path) else write_csv(results, out)
    progress(f"{study}: this was a trial of model {model_id}, so nothing was stored.")


def _score_as_champion(
    run: Run, model: Champion, path: Path, baseline: pl.DataFrame | None
) -> FileRecord:
    study, model_id = model.record.study, model.record.model_id
    arrival = Arrival.at(path)
    file = loading.load_arrival(run, model.definition, "scoring", arrival, keeps_cells=False)
    if file.status == "refused":
        raise RefusalError(f"The file was refused: {file.problem}")
    loading.announce(run, file)
    if models.champion_of(run.db, study) != model.record:
        # Not pinned, or the findings would advise releasing a pin that nobody made.
        models.save_champion(run.db, ChampionRecord(study, model_id, False, None))
    score_every_row(run, model, file)
    record_drift(run, study, leave_small_files=True, baseline=baseline)
    update_findings(run, study)
    verdict = findings.verdict_of(run.db, study)
    run.progress(
        f"{study}, were model {model_id} in use: {verdict.words}. {verdict.summary}".strip()
    )
    return file
