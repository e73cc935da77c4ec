"""Reads each source into the inbox before a night, and sends the scores on after it."""

import shutil
from datetime import datetime
from pathlib import Path

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.formats import counted
from cad_tasks.core.systems import Destination, Source
from cad_tasks.pipeline.run import Run
from cad_tasks.sources.codes import read_codes
from cad_tasks.sources.cohort import write_cohort
from cad_tasks.sources.destination import replace_rows
from cad_tasks.sources.query import fetch
from cad_tasks.sources.recipe import Request
from cad_tasks.study.catalogue import definition_path, load_study
from cad_tasks.warehouse import extracts
from cad_tasks.warehouse.extracts import ExtractRecord


def extract(run: Run, source: Source, secret: str | None) -> int:
    """The file comes before the record: after a crash between them, rows come twice, not never."""
    definition_path(source.study, run.workspace.studies)
    path = _new_file(run, source)
    record = (_fetch if source.query else _build)(run, source, secret, path)
    extracts.add_extract(run.db, record)
    gave = counted(record.n_rows, f"{source.role} row")
    run.progress(f"{source.study}: `{source.name}` gave {gave}")
    return record.n_rows


def _new_file(run: Run, source: Source) -> Path:
    run.workspace.make_inbox(source.study)
    folder = run.workspace.inbox / source.study / source.role
    # What a killed run left of its file.
    for partial in folder.glob(f".partial-{source.name}-*.csv"):
        partial.unlink()
    return folder / f"{source.name}-{datetime.now(run.settings.schedule.zone):%F}-{run.run_id}.csv"


def _fetch(run: Run, source: Source, secret: str | None, path: Path) -> ExtractRecord:
    last = extracts.last_extract(run.db, source.key)
    since = datetime.fromisoformat(last.next_since) if last and last.next_since else None
    fetched = fetch(source.address(run.workspace.root, secret), str(source.query), since, path)
    return ExtractRecord(source.key, run.run_id, fetched.n_rows, fetched.next_since.isoformat(), [])


def _build(run: Run, source: Source, secret: str | None, path: Path) -> ExtractRecord:
    workspace, today = run.workspace, datetime.now(run.settings.schedule.zone).date()
    request = Request(
        load_study(source.study, workspace.studies), source.role, source.on or today, today
    )
    # A killed night leaves its records here.
    shutil.rmtree(scratch := workspace.scratch / "nightly-cohort", ignore_errors=True)
    scratch.mkdir()
    address, codes = source.address(workspace.root, secret), read_codes(workspace.codes)
    account = write_cohort(source, address, request, codes, path, scratch)
    matched = ", ".join(f"{name} {n:,}" for name, n in account.matched.items())
    for sentence in (f"Patients matched by each code list: {matched}.", *account.sentences):
        run.progress(f"{source.study}: {sentence}")
    return ExtractRecord(source.key, run.run_id, account.n_rows, None, account.unmatched)


def send_scores(run: Run, destination: Destination, secret: str | None) -> int:
    if destination.study:
        definition_path(destination.study, run.workspace.studies)
    address = destination.address(run.workspace.root, secret)
    # A failure leaves the scores half read, which blocks the connection until it is rolled back.
    with run.db.transaction():
        schema, batches = extracts.scores_to_send(run.db, destination.study)
        n_rows = replace_rows(destination, address, schema, batches)
    run.progress(f"`{destination.table}` now holds {counted(n_rows, 'score')}")
    return n_rows


def update_destinations(run: Run) -> list[str]:
    """Outside a night, where there is no Prefect to ask. Returns what is to be said of any left."""
    behind = []
    for destination in run.settings.destinations:
        try:
            if destination.password_secret:
                raise CadriskError("its password is a Prefect Secret")
            send_scores(run, destination, None)
        except CadriskError as error:
            behind.append(f"`{destination.table}` is as it was until the next night: {error}.")
    return behind
