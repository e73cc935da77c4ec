"""The record of findings. One is open until its cause is gone, or somebody acknowledges it."""

import getpass
from collections.abc import Callable, Iterable
from dataclasses import asdict

from cad_tasks.monitor.verdict import Finding, Verdict
from cad_tasks.warehouse.database import Database, now


def verdict_of(db: Database, study: str) -> Verdict:
    """The newest findings come first, and a run's own in the order in which they were found."""
    query = "FROM store.open_findings WHERE study = $study ORDER BY run_id DESC, finding_id"
    return Verdict.of(db.records(Finding, query, study=study))


def open_finding(db: Database, finding_id: int) -> tuple[str, Finding] | None:
    """With its study."""
    query = "FROM store.open_findings WHERE finding_id = $id"
    finding = db.record(Finding, query, id=finding_id)
    return (db.value(f"SELECT study {query}", id=finding_id), finding) if finding else None


def reconcile(
    db: Database,
    study: str,
    run_id: int,
    found: Iterable[Finding],
    was_sought: Callable[[str], bool],
) -> list[int]:
    """Store what is `found`, and resolve the others of each kind that was sought."""
    query = "FROM store.findings WHERE study = $study AND resolved_at IS NULL"
    standing = {each.key: each for each in db.records(Finding, query, study=study)}
    ids = []
    with db.transaction():
        for finding in found:
            before = standing.pop(finding.key, None)
            finding_id = before.finding_id if before else db.next_id("store.findings", "finding_id")
            ids.append(int(finding_id or 0))
            row = asdict(finding) | {"finding_id": finding_id}
            if before is None:
                db.insert(
                    "store.findings", row | {"study": study, "run_id": run_id, "opened_at": now()}
                )
            elif row != asdict(before):
                db.update("store.findings", "finding_id", **row)
        for gone in (each for each in standing.values() if was_sought(each.kind)):
            db.update("store.findings", "finding_id", finding_id=gone.finding_id, resolved_at=now())
    return ids


def acknowledge(db: Database, finding_id: int, reason: str) -> None:
    who = {"acknowledged_by": getpass.getuser(), "acknowledgement": reason}
    db.update("store.findings", "finding_id", finding_id=finding_id, acknowledged_at=now(), **who)
