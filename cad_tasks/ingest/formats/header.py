"""Finds the header among a file's first rows, by the names that the study knows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Protocol

from cad_tasks.core.errors import CadriskError, RefusalError
from cad_tasks.core.workspace import Role
from cad_tasks.study.definition import Study
from cad_tasks.study.fields import vocabulary_of
from cad_tasks.study.units import is_a_unit

HEAD_ROWS = 100
Rows = Sequence[Sequence[str]]

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    labels: tuple[str, ...]
    # How many rows come before the first patient.
    rows_above: int
    # How many fields it names, by which separators and sheets are chosen.
    fields_named: int
    is_complete: bool = True

    @property
    def notes(self) -> tuple[str, ...]:
        if self.rows_above <= 1:
            return ()
        return (f"Patients were read from row {self.rows_above + 1}, below the headings.",)


class HeaderFinder(Protocol):
    def find(self, rows: Rows) -> Header | None: ...

    def not_found(self) -> CadriskError:
        """The error to raise. It quotes nothing, since a file's first line may be a patient."""


class StudyHeader:
    """Finds the row that names most of a study's fields."""

    def __init__(self, study: Study, role: Role) -> None:
        self._study = study
        self._role = role
        self._vocabulary = vocabulary_of(study, role)

    def find(self, rows: Rows) -> Header | None:
        required = {field.name for field in self._vocabulary.required}
        best: Header | None = None
        for position in range(len(rows)):
            row = self._with_merged_cells(rows, position)
            named = {match.field.name for cell in row for match in self._vocabulary.matches(cell)}
            # A patient's cells can name a field or two by chance: `male`, or `NA` for sodium.
            is_header = required <= named or len(named) >= (4 if _has_numbers(row) else 2)
            if is_header and (best is None or len(named) > best.fields_named):
                merged = [*rows[:position], row, *rows[position + 1 :]]
                best = header_at(merged, position, len(named), required <= named, self._has_unit)
            if best and best.is_complete:
                break
        return best or self._headerless(rows)

    def not_found(self) -> CadriskError:
        names = ", ".join(f"`{field.headers[0]}`" for field in self._vocabulary.required)
        return RefusalError(
            f"No header row of the study `{self._study.name}` was found in the first {HEAD_ROWS} "
            f"rows. It needs the columns {names}, or their aliases; "
            f"`cadrisk study show {self._study.name}` lists them."
        )

    def _has_unit(self, label: str) -> bool:
        match = self._vocabulary.match(label)
        return match is not None and match.field.column.type == "number"

    def _with_merged_cells(self, rows: Rows, position: int) -> list[str]:
        """In a header of two rows, a name whose cell spans both is written in the upper one."""
        row = list(rows[position])
        for column, above in enumerate(rows[position - 1][: len(row)] if position else []):
            if not row[column].strip() and self._vocabulary.match(above):
                row[column] = above
        return row

    def _headerless(self, rows: Rows) -> Header | None:
        orders = [self._study.headerless] if self._role != "outcomes" else []
        if self._role == "scoring":
            orders.append(tuple(name for name in self._study.headerless if name != "outcome"))
        start = next((at for at, row in enumerate(rows) if not _is_a_title(row)), len(rows))
        filled = [row for row in rows[start:] if _n_filled(row)]
        # Words at the top are a header that was not understood, and its order may be another.
        if not filled or not _has_numbers(filled[0]):
            return None
        width = mode(len(row) for row in filled)
        if not any(row[-1].strip() for row in filled if len(row) == width):
            orders += [(*order, "") for order in orders if order]
        return next((Header(order, start, 0) for order in orders if len(order) == width), None)


def require_header(labels: Sequence[str], finder: HeaderFinder) -> None:
    """In a format that names its columns, those names are the only header there can be."""
    header = finder.find([labels])
    if header is None or not header.rows_above:
        raise finder.not_found()


def header_at(
    rows: Rows,
    position: int,
    fields_named: int,
    is_complete: bool = True,
    may_have_unit: Callable[[str], bool] = lambda label: True,
) -> Header:
    """The header in that row, joined with the row of units below it if there is one."""
    labels = list(rows[position])
    n_full = max(3, _n_filled(labels) / 2)
    if is_complete and any(
        _could_be_a_patient(r) and _n_filled(r) >= n_full for r in rows[:position]
    ):
        raise RefusalError(
            f"The header is in row {position + 1}, below rows that look like patients, as if it "
            "had been sorted with them. Move it to the top."
        )
    below = rows[position + 1] if position + 1 < len(rows) else []
    # A lone `M` or `Y` is a patient's sex or answer sooner than metres or years, and `Day` or `KG`
    # outside a column of numbers is a clinic or initials.
    has_units = any(
        len(cell.strip()) > 1 and is_a_unit(cell) and may_have_unit(label)
        for label, cell in zip(labels, below, strict=False)
    )
    if _has_numbers(below) or not has_units:
        return Header(tuple(labels), position + 1, fields_named, is_complete)
    for column, unit in enumerate(below[: len(labels)]):
        if is_a_unit(unit) and not labels[column].strip(" )]").endswith(_bracketed(unit)):
            labels[column] += f" ({unit.strip(' ()[]')})"
    return Header(tuple(labels), position + 2, fields_named, is_complete)


def _bracketed(unit: str) -> tuple[str, ...]:
    return tuple(bracket + unit.strip(" ()[]") for bracket in "([")


def _could_be_a_patient(row: Sequence[str]) -> bool:
    """A form may number its columns, above their names."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return _has_numbers(row) and cells != [str(n) for n in range(1, len(cells) + 1)]


def _is_a_title(row: Sequence[str]) -> bool:
    """A blank line, a caption, or a caption and its value."""
    return _n_filled(row) <= 2 and not _has_numbers(row[:1])


def _n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_numbers(row: Sequence[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in row)
