"""How a workspace stands, in lines for a person. It reads the snapshot, so it never waits."""

import os
from collections.abc import Iterator

from cad_tasks.load.inbox import inbox_files, stamp_of
from cad_tasks.warehouse import status
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.snapshot import open_snapshot
from cad_tasks.workspace import ROLES, Workspace


def status_lines(workspace: Workspace) -> list[str]:
    with open_snapshot(workspace.snapshot) as db:
        unread = _unread_files(workspace, status.stamps_read(db))
        lines = list(_last_run(db))
        known = {study.study: study for study in status.studies(db)}
        for name in sorted({*known, *unread}):
            lines += ["", name]
            if study := known.get(name):
                lines += [f"  {line}" for line in _study(study)]
            lines += [f"  Waiting in the inbox: {path}" for path in unread.get(name, [])]
    return lines


def _last_run(db: Database) -> Iterator[str]:
    run = status.last_night(db)
    if run is None:
        yield "No night has run yet. Put files in the inboxes, then `cadrisk run`."
        return
    yield f"Last night: run {run.run_id}, started {run.started_at:%Y-%m-%d %H:%M} UTC, {run.status}"
    yield from (f"  {problem}" for problem in (run.problems or "").splitlines())
    if run.mail_status:
        yield f"  E-mail {run.mail_status}. {run.mail_problem or ''}".rstrip()


def _study(study: status.StudyStatus) -> Iterator[str]:
    if study.verdict:
        yield f"Verdict: {study.verdict.replace('_', ' ')}. {study.reasons}".rstrip()
    if study.model_id is None:
        yield f"Champion: none. {study.decision or 'There are no training rows yet.'}"
    else:
        pinned = ", pinned" if study.is_pinned else ""
        yield (
            f"Champion: model {study.model_id} ({study.learner}{pinned}), fitted on "
            f"{study.n_rows:,} patients, cross-validated AUC {study.auc or float('nan'):.3f}"
        )
    if study.rows_waiting:
        yield f"Waiting for a score: {study.rows_waiting:,} rows"
    if study.is_overdue:
        yield f"Overdue: no file to score since {study.newest_data_at:%Y-%m-%d %H:%M} UTC"
    yield from (f"Refused: {refusal}" for refusal in study.refusals or [])


def _unread_files(workspace: Workspace, read: set[str]) -> dict[str, list[str]]:
    unread: dict[str, list[str]] = {}
    # An analyst may be given the snapshot and not the inboxes.
    for study in workspace.inbox.iterdir() if os.access(workspace.inbox, os.R_OK) else []:
        for path in (path for role in ROLES for path in inbox_files(study / role)):
            if stamp_of(path) not in read:
                unread.setdefault(study.name, []).append(str(path.relative_to(study)))
    return unread
