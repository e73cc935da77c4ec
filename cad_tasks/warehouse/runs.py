"""The record of what happened: runs, their verdicts, and the audit."""

import getpass
from datetime import datetime
from typing import Any
from uuid import UUID

from cad_tasks.warehouse.database import Database, now


def fail_dead_runs(db: Database) -> list[UUID]:
    """Under the writer's lock, a run marked as running must be dead. Returns their flow runs."""
    flow_run_ids = db.column(
        "UPDATE store.runs SET status = 'failed', problems = $problem WHERE status = 'running' "
        "RETURNING flow_run_id",
        problem="It was stopped before it finished. The next nightly run takes up its work.",
    )
    return [flow_run_id for flow_run_id in flow_run_ids if flow_run_id]


def next_run_id(db: Database) -> int:
    return db.next_id("store.runs", "run_id")


def start_run(
    db: Database, command: str, flow_run_id: UUID | None, overdue_after_days: float
) -> int:
    run_id = next_run_id(db)
    row = {"run_id": run_id, "command": command, "flow_run_id": flow_run_id, "status": "running"}
    db.insert("store.runs", row | {"started_at": now(), "overdue_after_days": overdue_after_days})
    return run_id


def finish_run(db: Database, run_id: int, problems: list[str]) -> None:
    status, text = "failed" if problems else "completed", "\n".join(problems) or None
    db.update(
        "store.runs", "run_id", run_id=run_id, finished_at=now(), status=status, problems=text
    )


def record_mail(db: Database, run_id: int, status: str, problem: str | None) -> None:
    db.update("store.runs", "run_id", run_id=run_id, mail_status=status, mail_problem=problem)


def record_verdict(db: Database, study: str, run_id: int, verdict: str, reasons: str) -> None:
    row = {"study": study, "run_id": run_id, "verdict": verdict, "reasons": reasons}
    db.upsert("store.verdicts", row)


def last_verdict(db: Database, study: str) -> tuple[Any, ...] | None:
    """Its level and its reasons."""
    query = "SELECT verdict, reasons FROM store.verdicts WHERE study = $study ORDER BY run_id DESC"
    return next(iter(db.rows(f"{query} LIMIT 1", study=study)), None)


def mark_delivered(db: Database, run_id: int, studies: list[str]) -> None:
    query = "UPDATE store.verdicts SET is_delivered = true WHERE run_id = $id AND study IN $studies"
    db.run(query, id=run_id, studies=studies)


def previous_night(db: Database, study: str, night_id: int) -> int:
    """The last run that reported before this one. What any run did since belongs in this report."""
    query = """SELECT max(run_id) FROM store.verdicts
        WHERE study = $study AND run_id < $night AND is_delivered"""
    return db.value(query, study=study, night=night_id) or 0


def audit(db: Database, action: str, study: str | None, reason: str, by_gate: bool = False) -> None:
    actor = "gate" if by_gate else getpass.getuser()
    row = {"actor": actor, "action": action, "study": study, "reason": reason}
    db.insert("store.audit", row | {"happened_at": now()})


def retired_studies(db: Database) -> list[str]:
    """The audit is their one record. It is only ever added to, so its rows are in order."""
    return db.column(
        """SELECT study FROM store.audit WHERE action IN ('retire', 'resume')
        GROUP BY study HAVING arg_max(action, rowid) = 'retire' ORDER BY study"""
    )


def start_times(db: Database) -> dict[int, datetime]:
    """By run, the oldest first."""
    return dict(db.rows("SELECT run_id, started_at FROM store.runs ORDER BY run_id"))
