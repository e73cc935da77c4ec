"""How a workspace stands, in lines for a person. It reads the snapshot, so it never waits."""

import os
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from cad_tasks.admin.snapshot import current_snapshot
from cad_tasks.core.formats import counted
from cad_tasks.core.workspace import ROLES, Workspace
from cad_tasks.ingest.inbox import role_files, sha256_of, stamp_of, stray_files
from cad_tasks.monitor.verdict import WORDS
from cad_tasks.warehouse import findings, models, runs, status
from cad_tasks.warehouse.database import Database


def status_lines(workspace: Workspace) -> list[str]:
    with current_snapshot(workspace) as db:
        unread = _unread_files(workspace, db)
        lines = list(_last_run(db))
        known = {study.study: study for study in status.studies(db)}
        retired = runs.retired_studies(db)
        for name in sorted({*known, *unread} - {*retired}):
            lines += ["", name]
            if study := known.get(name):
                lines += [f"  {line}" for line in (*_verdict(db, study), *_study(db, study))]
            lines += [f"  Waiting in the inbox: {path}" for path in unread.get(name, [])]
        for name in retired:
            n_unread = len(unread.get(name, []))
            lines += ["", f"{name} is retired. Files unread in its inbox: {n_unread:,}"]
    if os.access(workspace.inbox, os.R_OK) and (strays := stray_files(workspace.inbox)):
        lines += ["", *(f"Never read: {path.relative_to(workspace.root)}" for path in strays)]
    return lines


def verdict_line(workspace: Workspace, study: str) -> str:
    with current_snapshot(workspace) as db:
        verdict = findings.verdict_of(db, study)
    return f"{study}: {verdict.words}. {verdict.summary}".rstrip()


def _verdict(db: Database, study: status.StudyStatus) -> Iterator[str]:
    verdict = findings.verdict_of(db, study.study)
    yield f"Verdict: {verdict.level.replace('_', ' ')}"
    for each in (*verdict.reasons, *verdict.lesser_reasons):
        number = f"{each.finding_id}. " if each.finding_id else ""
        yield f"  {number}{WORDS[each.severity]}: {each.message} {each.advice}"


def _last_run(db: Database) -> Iterator[str]:
    run = status.last_night(db)
    if run is None:
        yield "No night has run yet. Put files in the inboxes, then `cadrisk run`."
        return
    yield f"Last night: run {run.run_id}, started {run.started_at:%Y-%m-%d %H:%M} UTC, {run.status}"
    yield from (f"  {problem}" for problem in (run.problems or "").splitlines())
    if run.mail_status:
        yield f"  E-mail {run.mail_status}. {run.mail_problem or ''}".rstrip()


def _study(db: Database, study: status.StudyStatus) -> Iterator[str]:
    champion, model = models.champion_record(db, study.study), models.champion_of(db, study.study)
    if champion is None or model is None:
        yield f"Champion: none. {study.decision or 'There are no training rows yet.'}"
    else:
        pinned = ", pinned" if champion.is_pinned else ""
        where = " elsewhere" if model.imported_at else ""
        fitted = f", fitted{where} on {model.n_rows:,} patients" if model.n_rows else ""
        auc = f", cross-validated AUC {model.auc:.3f}" if model.auc else ""
        yield f"Champion: model {model.model_id} ({model.learner}{pinned}){fitted}{auc}"
    if study.rows_waiting:
        yield f"Waiting for a score: {counted(study.rows_waiting, 'row')}"
    if study.is_overdue:
        yield f"Overdue: no file to score since {study.newest_data_at:%Y-%m-%d %H:%M} UTC"
    yield from (f"Refused: {refusal}" for refusal in study.refusals or [])


def _unread_files(workspace: Workspace, db: Database) -> dict[str, list[str]]:
    received, known = status.contents_received(db), status.contents_by_stamp(db)

    def is_received(study: str, role: str, path: Path) -> bool:
        try:
            return (study, role, known.get(stamp_of(path)) or sha256_of(path)) in received
        except OSError:
            return False

    # An analyst may be given the snapshot and not the inboxes.
    inboxes = workspace.inbox.iterdir() if os.access(workspace.inbox, os.R_OK) else []
    unread: dict[str, list[str]] = {}
    for inbox, role in product(inboxes, ROLES):
        for path in role_files(inbox, role):
            if not is_received(inbox.name, role, path):
                unread.setdefault(inbox.name, []).append(str(path.relative_to(inbox)))
    return unread
