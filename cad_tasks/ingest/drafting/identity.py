"""Finds the columns that say whose row it is, and which of a patient's visits."""

import re

import polars as pl

from cad_tasks.ingest.drafting.profiling import Profile
from cad_tasks.ingest.drafting.screening import MAX_LEVELS
from cad_tasks.ingest.validation.names import ID_HEADER

# As `RANDID` is, and neither `lipid` nor `visit_id`.
_ANY_ID = "(?!visit|encounter|admission|row|sample|site|centre|center|doctor).*(?<!ac|ip|ro|ot)id"
_VISIT = "exam|examination|visit|assessment|admission|baseline|entry|enroll?ment|index|start"
# For each role, the likeliest headers first.
_HEADERS = {
    "patient_id": (f"{ID_HEADER}|mrn|pid", "id|subject|patient|participant|seqn", _ANY_ID),
    "examined_on": (f"examinedon|(date(of)?)?({_VISIT})(date|dt)?|enrolledon", "date"),
    "centre": ("centre|center|hospital|site",),
}
# Below this share of distinct ids, patients have several rows by design and not by a slip.
_DISTINCT = 0.95


def find_identity(columns: list[Profile]) -> dict[str, Profile]:
    found: dict[str, Profile] = {}
    for role, patterns in _HEADERS.items():
        for pattern in patterns:
            for column in columns:
                if re.fullmatch(pattern, column.key) and _can_be(role, column):
                    found.setdefault(role, column)
    return found


def _can_be(role: str, column: Profile) -> bool:
    if role == "examined_on":
        return column.is_date or column.key == "examinedon"
    if role == "patient_id":
        # Next week's file would count from 1 again, and its rows would replace this week's.
        numbers = column.numbers
        is_count = column.is_whole and numbers[0] in (0, 1) and (numbers.diff() == 1).all()
        if (is_count and column.key == "id") or (column.is_number and not column.is_whole):
            return False
        return len(column.codes) > min(MAX_LEVELS, column.n_filled / 2)
    return True


def has_undated_visits(identity: dict[str, Profile]) -> bool:
    ids = identity.get("patient_id")
    if ids is None or "examined_on" in identity:
        return False
    return _patients(identity).drop_nulls("patient_id").n_unique() < _DISTINCT * ids.n_filled


def find_visit_number(columns: list[Profile], identity: dict[str, Profile]) -> Profile | None:
    """The column that tells a patient's rows apart, and starts at one value for nearly all."""
    patients = _patients(identity)
    numbering = [
        column
        for column in columns
        if column.is_whole
        and column.numbers.null_count() == 0
        and patients.with_columns(visit=column.numbers).n_unique() >= _DISTINCT * patients.height
        and (column.numbers == column.numbers.min()).sum() >= patients.n_unique() / 2
    ]
    return min(numbering, key=lambda column: len(column.codes), default=None)


def _patients(identity: dict[str, Profile]) -> pl.DataFrame:
    return pl.DataFrame({role: column.text for role, column in identity.items()})
