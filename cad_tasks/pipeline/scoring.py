"""Scores a file with the champion, in one transaction and in bounded batches."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from cad_tasks.core.errors import panics_as_errors
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.model import Model
from cad_tasks.models.scoring import score_batch
from cad_tasks.models.store import UnusableModelError, load_model
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, doubts, files, models, scores
from cad_tasks.warehouse.database import Database, now
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord


@dataclass(frozen=True)
class Champion:
    """A model that has passed its check, with the version of the study that it scores under."""

    record: ModelRecord
    definition: Definition
    model: Model


def ready_champion(run: Run, study: str) -> Champion | None:
    """The study's champion, rebuilt first if its file is damaged or no longer scores as it did.

    One that learnt from a file since withdrawn scores nobody.
    """
    record = models.champion_of(run.db, study)
    if record is None or record.model_id in doubts.tainted_models(run.db, study):
        return None
    try:
        return load_champion(run.db, run.workspace, record)
    except UnusableModelError as fault:
        # Imported late, as it brings every library that training needs.
        from cad_tasks.pipeline.training import rebuild

        run.progress(f"{study}: model {record.model_id} must be rebuilt. {fault}")
        return load_champion(run.db, run.workspace, rebuild(run, record, str(fault)))


def load_champion(db: Database, workspace: Workspace, record: ModelRecord) -> Champion:
    model = load_model(workspace.model_file(record.model_id), record.sha256)
    definition = definitions.definition_by_id(db, record.definition_id)
    # Its bands and labels may have been revised since it was saved.
    return Champion(record, definition, model.model_copy(update={"study": definition.study}))


def score_new_rows(run: Run, champion: Champion, file: FileRecord) -> None:
    """Score each accepted row that no model has scored."""
    definition = champion.definition
    if file.definition_id != definition.definition_id:
        file = loading.retype(run, definition, file)
        loading.announce(run, file)
    if file.status != "refused":
        _score(run, champion, [file], [scores.unscored_rows(run.db, definition, [file])])


def score_small_files(run: Run, champion: Champion, waiting: list[FileRecord]) -> None:
    """Many at a time. Any that this leaves, if only by failing, are for `score_new_rows`."""
    definition = champion.definition
    typed = [file for file in waiting if file.definition_id == definition.definition_id]
    for batch in scores.small_files_in_batches(definition, typed):
        if len(batch) > 1:
            with contextlib.suppress(Exception), panics_as_errors():
                _score(run, champion, batch, [scores.unscored_rows(run.db, definition, batch)])


def score_every_row(run: Run, champion: Champion, file: FileRecord) -> None:
    """Score each row, a duplicate's source included, that this model has not scored."""
    unscored = partial(scores.unscored_rows, run.db, champion.definition, [file], champion.record)
    # In two passes, so that a row which the file repeats is found scored by the second.
    _score(run, champion, [file], [unscored(), unscored(of_duplicates=True)])


def rescore(run: Run, champion: Champion, model_ids: list[int], since_run: int = 0) -> int:
    """Replace the scores in force that these models made, or that are older. Returns how many."""
    study, definition = champion.record.study, champion.definition
    file_ids = scores.stage_outdated(run.db, study, model_ids, since_run)
    for file in files.files_not_typed_under(run.db, definition.definition_id, file_ids):
        loading.type_also(run, definition, file)
    with run.db.transaction():
        return _add_scores(
            run, champion, "earlier patients", [scores.outdated_rows(run.db, definition)]
        )


def _score(
    run: Run, champion: Champion, batch: list[FileRecord], passes: list[Iterable[pl.DataFrame]]
) -> None:
    what = batch[0].label if len(batch) == 1 else f"{len(batch):,} files"
    with run.db.transaction():
        _add_scores(run, champion, what, passes)
        files.mark_scored(run.db, [file.file_id for file in batch])


def _add_scores(
    run: Run, champion: Champion, what: str, passes: list[Iterable[pl.DataFrame]]
) -> int:
    scored_at, n_scored = now(), 0
    work = partial(score_batch, champion.model)
    with run.db.on_one_thread():
        for scored, wordings in chain.from_iterable(run.workers.stream(work, p) for p in passes):
            scores.add_scores(run.db, champion.record, run.run_id, scored_at, scored, wordings)
            n_scored += scored.height
            run.progress(f"{champion.record.study}: {what}: {n_scored:,} scored")
    return n_scored
