"""Doubts that come from files: what each says, which scores it touches, and when it is mended."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from cad_tasks.core.formats import capital, day, listed, percent
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.file_names import feed_of
from cad_tasks.monitor.verdict import Finding

# A larger share of bad rows suggests a fault in the extract, and not in a few records.
MAX_BAD_SHARE = 0.10
# One slip of the hand is no finding, however small its file.
MIN_BAD_ROWS = 2
# Some of a column's blanks are honest, and outlast the mending of its extract.
MIN_REFILLED_SHARE = 0.25


@dataclass(frozen=True)
class SentFile:
    file_id: int
    label: str
    role: Role
    # Never shown, as it may be a patient's.
    name: str
    is_from_inbox: bool
    run_id: int


@dataclass(frozen=True)
class FaultyFile:
    """A file with a fault, and how far later files have made up for it."""

    file: SentFile
    # The rows that the fault concerns, and those of them whose patient has not come again.
    n_rows: int
    n_left: int
    has_ids: bool
    # Whether its feed has since sent a file without the fault. It counts only without ids.
    is_followed: bool = False
    # Of its patients whom no earlier file had. Yesterday's cumulative file has all the others.
    share_of_new_left: float = 0.0

    def is_mended(self, out_of: int) -> bool:
        if not self.has_ids:
            return self.is_followed
        return self.n_left <= MAX_BAD_SHARE * out_of and self.share_of_new_left <= MAX_BAD_SHARE


def is_followed(faulty: SentFile, good_files: Sequence[SentFile]) -> bool:
    """Whether a later run has had a good file from the same feed.

    A name that has come before is a feed of its own, such as one ward's. Otherwise the inbox is.
    """
    feed, peers = feed_of(faulty.name), [file for file in good_files if file.role == faulty.role]
    is_regular = any(f.run_id < faulty.run_id and feed_of(f.name) == feed for f in peers)
    for later in (file for file in peers if file.run_id > faulty.run_id):
        is_namesake = f"{feed_of(later.name)} ".startswith(f"{feed} ")
        is_same_way_in = later.is_from_inbox or not faulty.is_from_inbox
        if (is_namesake and (feed or is_same_way_in)) or (is_same_way_in and not is_regular):
            return True
    return False


def refused(faulty: FaultyFile, refusal: str) -> Iterator[Finding]:
    file = faulty.file
    if not faulty.is_mended(faulty.n_rows):
        yield Finding(
            "refused_file",
            "caution",
            refusal,
            f"Send it again mended, or give it up with `cadrisk files withdraw {file.file_id}`.",
            file_id=file.file_id,
            occasion=file.run_id,
            # `latest_scores` marks its own patients' older scores. Without ids it may be anyone's.
            touched_file_ids=[] if file.role == "scoring" and faulty.has_ids else None,
        )


def quarantined(faulty: FaultyFile, n_accepted: int) -> Iterator[Finding]:
    """Rows that an earlier file had too, good or bad, are left out of the share."""
    file, n_new = faulty.file, faulty.n_rows + n_accepted
    if faulty.n_rows < MIN_BAD_ROWS or faulty.n_rows <= MAX_BAD_SHARE * n_new:
        return
    if not faulty.is_mended(n_new):
        loss = "have no score" if file.role == "scoring" else "are not learnt from"
        yield Finding(
            "quarantined_rows",
            "caution",
            f"Of the new rows of {file.label}, {percent(faulty.n_rows / n_new)} were quarantined "
            f"and {loss}.",
            "Send the worklist’s sheet of quarantined rows to whoever makes the extract.",
            file_id=file.file_id,
            touched_file_ids=_touched_by(file),
        )


def failed_expectations(
    faulty: FaultyFile, messages: Sequence[str], refilled_share: Callable[[], float]
) -> Iterator[Finding]:
    """A later file is judged on its new rows, so it can pass while it repeats this one's blanks."""
    file = faulty.file
    if not faulty.is_mended(faulty.n_rows) or (
        faulty.has_ids and refilled_share() < MIN_REFILLED_SHARE
    ):
        more = f" The `expectation_results` view has {len(messages) - 1} more." * (
            len(messages) > 1
        )
        yield Finding(
            "failed_expectation",
            "caution",
            f"{capital(file.label)} is not as expected. {messages[0]}{more}",
            "Ask whoever makes the extract what changed, and have it sent again.",
            file_id=file.file_id,
            touched_file_ids=_touched_by(file),
        )


def drifted(
    files: Sequence[SentFile],
    labels: Sequence[str],
    model_id: int,
    run_id: int,
    is_pooled: bool,
    is_against_baseline: bool = False,
) -> Finding:
    """Of one file, or of several whose rows were pooled. `labels` are the shifted columns'."""
    where = f"{len(files):,} files, taken together," if len(files) > 1 else files[0].label
    reference, remedy = "the training cohort", ", and retrain on patients like these."
    if is_against_baseline:
        reference = "this hospital’s earlier patients"
        remedy = ". If the first files were the wrong ones, withdraw them."
    return Finding(
        "drift",
        "caution",
        f"The patients of {where} differ from {reference} in {listed(labels, 3)}.",
        "Ask whether the measurement, its unit, its codes or the referrals changed. If the change "
        f"is real, acknowledge this finding{remedy}",
        file_id=None if is_pooled else files[0].file_id,
        model_id=model_id,
        occasion=run_id,
        touched_file_ids=[file.file_id for file in files],
    )


def overdue(study: str, since: date) -> Finding:
    return Finding(
        "overdue_feed",
        "caution",
        f"The feed is overdue: no file to score has come since {day(since)}.",
        f"Check the job that delivers files to `inbox/{study}/scoring`.",
    )


def _touched_by(file: SentFile) -> list[int] | None:
    """What is wrong with training rows or outcomes bears on every score."""
    return [file.file_id] if file.role == "scoring" else None
