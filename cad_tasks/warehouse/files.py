"""The record of each file received."""

import dataclasses
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cad_tasks.core.formats import counted
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.file_names import feed_of
from cad_tasks.warehouse.database import Database, sql_file

# How many of a feed's files show how it ends them.
HABIT_FILES = 5


@dataclass(frozen=True)
class FileRecord:
    """A row of `store.files`, where the columns are explained."""

    file_id: int
    study: str
    role: Role
    file_name: str
    sha256: str
    received_at: datetime
    run_id: int
    definition_id: int
    received_run_id: int
    delivery_id: int
    is_from_inbox: bool
    name_may_travel: bool = False
    withdrawn_run_id: int | None = None
    status: Literal["loaded", "refused", "withdrawn"] = "loaded"
    problem: str | None = None
    is_contradictory: bool = False
    is_overruled: bool = False
    is_scored: bool = False
    is_judged: bool = False
    cells: str | None = None
    also_typed_under: list[int] = field(default_factory=list)
    extra_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ends_with_line_end: bool | None = None
    rows_accepted: int = 0
    rows_quarantined: int = 0
    rows_duplicate: int = 0
    rows_excluded: int = 0

    @property
    def rows_received(self) -> int:
        return self.rows_accepted + self.rows_quarantined + self.rows_duplicate + self.rows_excluded

    @property
    def feed(self) -> str | None:
        """Within its study and role. A file given to a command belongs to none."""
        return feed_of(self.file_name) if self.is_from_inbox else None

    @property
    def label(self) -> str:
        """What to call it wherever words leave the workspace: reports, e-mail, logs, Prefect."""
        return self.file_name if self.name_may_travel else f"file {self.file_id}"

    @property
    def title(self) -> str:
        """The same with its id, to start a sentence."""
        return f"File {self.file_id}" + (f", {self.file_name}," if self.name_may_travel else "")

    @property
    def refusal(self) -> str:
        remedy = f" If it is right, `cadrisk files accept {self.file_id}` overrules this."
        return f"{self.title} was refused: {self.problem}{remedy if self.is_contradictory else ''}"

    @property
    def counts(self) -> str:
        return (
            f"{counted(self.rows_received, 'row')}: {self.rows_accepted:,} accepted, "
            f"{self.rows_quarantined:,} quarantined, {self.rows_duplicate:,} duplicate"
            + (f", {self.rows_excluded:,} excluded" if self.rows_excluded else "")
        )

    def may_admit_more(self, definition_id: int) -> bool:
        """Whether another version of the study set aside rows to score, which this one may not."""
        is_set_aside = self.rows_quarantined + self.rows_excluded > 0
        is_kept_as_typed = self.role == "scoring" and self.status == "loaded"
        return is_set_aside and is_kept_as_typed and self.definition_id != definition_id


def select_files(db: Database, condition: str, **parameters: object) -> list[FileRecord]:
    query = f"FROM store.files WHERE {condition} ORDER BY file_id"
    return db.records(FileRecord, query, **parameters)


def file_by_id(db: Database, file_id: int) -> FileRecord | None:
    return next(iter(select_files(db, "file_id = $id", id=file_id)), None)


def files_by_content(db: Database, study: str, role: Role) -> dict[str, FileRecord]:
    files = select_files(db, "study = $study AND role = $role", study=study, role=role)
    return {file.sha256: file for file in files}


def file_by_content(db: Database, study: str, role: Role, sha256: str) -> FileRecord | None:
    """The newest that has it."""
    condition = "study = $study AND role = $role AND sha256 = $sha256"
    return next(reversed(select_files(db, condition, study=study, role=role, sha256=sha256)), None)


def files_of_night(db: Database, study: str, previous_night: int, night: int) -> list[FileRecord]:
    """Those loaded or refused since the previous report, and not withdrawn."""
    condition = (
        "study = $study AND run_id > $previous AND run_id <= $night AND status <> 'withdrawn'"
    )
    return select_files(db, condition, study=study, previous=previous_night, night=night)


def files_to_retype(db: Database, study: str, role: Role, definition_id: int) -> list[FileRecord]:
    """Those whose cells were last typed under another version. A loaded scoring file is left."""
    return select_files(
        db,
        """study = $study AND role = $role AND definition_id <> $id AND cells IS NOT NULL
        AND (status = 'refused' OR status = 'loaded' AND role <> 'scoring')""",
        study=study,
        role=role,
        id=definition_id,
    )


def expects_line_end(db: Database, file: FileRecord) -> bool:
    """Whether most of its feed's latest files ended with one. A new feed goes by its inbox."""
    earlier = db.rows(
        """SELECT file_name, ends_with_line_end FROM store.files
        WHERE study = $study AND role = $role AND status = 'loaded' AND is_from_inbox
            AND ends_with_line_end IS NOT NULL
        ORDER BY file_id DESC LIMIT 200""",
        study=file.study,
        role=file.role,
    )
    feed = feed_of(file.file_name)
    own = [ends for name, ends in earlier if feed_of(name) == feed]
    # A file that was typed by hand, and given to a command, owes nothing to the inbox's habit.
    latest = (own or [ends for _, ends in earlier if file.is_from_inbox])[:HABIT_FILES]
    return 2 * sum(latest) > len(latest)


def next_file_id(db: Database) -> int:
    return db.next_id("store.files", "file_id")


def next_delivery_id(db: Database) -> int:
    return db.next_id("store.files", "delivery_id")


def studies_with_files(db: Database) -> list[str]:
    return db.column("SELECT DISTINCT study FROM store.files")


def files_to_score(db: Database, study: str) -> list[FileRecord]:
    """The unscored files, with any withdrawn one whose rows a loaded file has sent again."""
    return select_files(
        db,
        """study = $study AND role = 'scoring' AND NOT is_scored AND (
            status = 'loaded' OR status = 'withdrawn' AND file_id IN (
                SELECT source_file_id FROM store.rows WHERE file_id IN (
                    SELECT file_id FROM store.files
                    WHERE study = $study AND status = 'loaded' AND rows_duplicate > 0)))""",
        study=study,
    )


def files_not_typed_under(
    db: Database, definition_id: int, file_ids: list[int]
) -> list[FileRecord]:
    condition = (
        "file_id IN $ids AND definition_id <> $id AND NOT list_contains(also_typed_under, $id)"
    )
    return select_files(db, condition, ids=file_ids, id=definition_id)


def training_files(db: Database, training_id: int, run_id: int) -> list[FileRecord]:
    """Of the training that this run made."""
    condition = f"file_id IN ({sql_file('queries/training_files')})"
    return select_files(db, condition, training_id=training_id, run_id=run_id)


def mark_scored(db: Database, file_ids: list[int]) -> None:
    db.run("UPDATE store.files SET is_scored = true WHERE file_id IN $ids", ids=file_ids)


def save_file(db: Database, file: FileRecord) -> None:
    """`upsert` would take three times as long, which tells on a night of many files."""
    if db.value("SELECT true FROM store.files WHERE file_id = $id", id=file.file_id):
        db.update("store.files", "file_id", **dataclasses.asdict(file))
    else:
        db.insert("store.files", dataclasses.asdict(file))


def cells_in_use(db: Database) -> set[str]:
    return set(db.column("SELECT cells FROM store.files WHERE cells IS NOT NULL"))


def has_been_superseded(db: Database, file: FileRecord) -> bool:
    """Whether a later file has said something else of any of its patients."""
    query = """SELECT EXISTS (
        FROM store.rows AS own
        JOIN (
            SELECT file_id, patient_id, digest FROM store.rows
            UNION ALL SELECT file_id, patient_id, NULL FROM store.exclusions WHERE is_visit
        ) AS later USING (patient_id)
        JOIN store.files ON files.file_id = later.file_id
        WHERE own.file_id = $id AND later.file_id > $id AND later.digest IS DISTINCT FROM own.digest
            AND study = $study AND role = $role AND status = 'loaded')"""
    return bool(db.value(query, id=file.file_id, study=file.study, role=file.role))
