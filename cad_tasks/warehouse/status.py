"""What `cadrisk status` reads. It imports no frame library, so that the command is quick."""

from dataclasses import dataclass
from datetime import datetime

from cad_tasks.warehouse.database import Database, sql_file


@dataclass(frozen=True)
class RunStatus:
    run_id: int
    started_at: datetime
    status: str
    problems: str | None
    mail_status: str | None
    mail_problem: str | None


@dataclass(frozen=True)
class StudyStatus:
    study: str
    decision: str | None
    rows_waiting: int | None
    refusals: list[str] | None
    newest_data_at: datetime | None
    is_overdue: bool | None


def last_night(db: Database) -> RunStatus | None:
    return db.record(
        RunStatus, "FROM store.runs WHERE command = 'run' ORDER BY run_id DESC LIMIT 1"
    )


def studies(db: Database) -> list[StudyStatus]:
    return db.records(StudyStatus, sql_file("queries/status"))


def contents_received(db: Database) -> set[tuple[str, str, str]]:
    """Each file's study, role and SHA-256."""
    return set(db.rows("SELECT study, role, sha256 FROM store.files"))


def contents_by_stamp(db: Database) -> dict[str, str]:
    return dict(db.rows("SELECT stamp, sha256 FROM store.inbox"))
