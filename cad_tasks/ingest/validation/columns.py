"""Which of a file's columns each field is read from."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats.table import cell_name
from cad_tasks.study.equations import columns_read
from cad_tasks.study.fields import Field, HeaderMatch, Vocabulary
from cad_tasks.study.spelling import code_key, code_keys, header_key

# How many different rows of words, in one batch, are looked at as possible headers.
_HEADERS = 100


@dataclass(frozen=True)
class FileColumn:
    """A column of the file, and the field that it holds."""

    position: int
    label: str
    match: HeaderMatch

    @property
    def field(self) -> Field:
        return self.match.field

    @property
    def cell(self) -> str:
        return cell_name(self.position)

    def read(self, cells: pl.DataFrame, value_labels: dict[int, dict[str, str]]) -> pl.Series:
        """Its cells, with a label in place of each code whose label the study knows."""
        labels, field = value_labels.get(self.position), self.field
        if not labels:
            return cells[self.cell]
        meanings = list(
            zip(code_keys(tuple(labels)), code_keys(tuple(labels.values())), strict=True)
        )
        # Once one label shows that the file's codes are not the study's, none of them is trusted.
        is_recoded = any(
            word in field.levels and field.levels[word] != field.levels.get(code)
            for code, word in meanings
        )
        known = {
            code: word
            for code, word in meanings
            if is_recoded or word in field.levels or word in field.missing
        }
        keys = code_key(pl.col(self.cell))
        return cells.select(keys.replace_strict(known, default=pl.col(self.cell))).to_series()


def match_columns(
    vocabulary: Vocabulary, role: Role, labels: tuple[str, ...]
) -> tuple[dict[str, FileColumn], list[str]]:
    """Each field's column, and the headers that are left over. Refuses a gap or a clash."""
    candidates: dict[str, list[FileColumn]] = {}
    for position, label in enumerate(labels):
        for match in vocabulary.matches(label):
            candidates.setdefault(match.field.name, []).append(FileColumn(position, label, match))
    unread = vocabulary.outcome_names if role == "scoring" else ()
    known = {column.position for name in unread for column in candidates.pop(name, [])}

    found, reasons = {}, []
    for name, rivals in candidates.items():
        first_rank = min(rival.match.rank for rival in rivals)
        found[name], *others = (rival for rival in rivals if rival.match.rank == first_rank)
        if others:
            both = " and ".join(f"`{rival.label.strip()}`" for rival in (found[name], *others))
            reasons.append(f"The columns {both} each stand for `{name}`. Remove or rename one.")
    known |= {column.position for column in found.values()}
    extra = [label.strip() for at, label in enumerate(labels) if at not in known and label.strip()]
    if absent := [field for field in vocabulary.required if field.name not in found]:
        reasons.append(_lacks(absent, extra))
    reasons += _not_estimable(vocabulary, found)
    if reasons:
        raise RefusalError(" ".join(reasons))
    return found, extra


def refuse_another_header(
    vocabulary: Vocabulary, found: dict[str, FileColumn], bad_rows: pl.DataFrame
) -> None:
    """Exports pasted together may differ in column order or unit, and still look valid."""
    cells = pl.exclude("row_number", "fault")
    wordy = bad_rows.filter(
        ~pl.any_horizontal(cells.str.contains(r"^\s*[\d.,]+\s*$").fill_null(False))
    )
    expected = {column.cell: _meaning(vocabulary, column.label) for column in found.values()}
    for row in wordy.unique(cells, keep="first", maintain_order=True).head(_HEADERS).to_dicts():
        meanings = {cell: _meaning(vocabulary, row[cell] or "") for cell in expected}
        named = {cell: meaning for cell, meaning in meanings.items() if meaning}
        # A blank may be the lower half of a merged cell. Any other word heads another column.
        differs = any(named.get(c) != expected[c] for c in expected if (row[c] or "").strip())
        if 2 * len(named) > len(expected) and differs:
            raise RefusalError(
                f"Row {row['row_number']} is a second header, with other columns or units than "
                "the first. Send each table as a file of its own."
            )


def _meaning(vocabulary: Vocabulary, label: str) -> list[tuple[str, float]]:
    return [(match.field.name, match.factor) for match in vocabulary.matches(label)]


def _not_estimable(vocabulary: Vocabulary, found: dict[str, FileColumn]) -> Iterator[str]:
    """A file may lack a column that has an estimate, if it has what that is worked out from."""
    absent = {field.name: field.column for field in vocabulary.fields if field.name not in found}
    for name, column in absent.items():
        if column.estimate and not column.may_be_absent:
            needed = [k for k in columns_read(column.estimate.inputs) if k in absent]
            if needed:
                others = " and ".join(f"`{other}`" for other in needed)
                yield f"The file needs either `{name}`, or {others} to estimate it from."


def _lacks(absent: list[Field], extra: list[str]) -> str:
    names = []
    for field in absent:
        similar = _look_alike(field, extra)
        hint = f" (`{similar}` looks like it)" if similar else ""
        aliases = f" or `{field.headers[1]}`" if len(field.headers) > 1 else ""
        names.append(f"`{field.headers[0]}`{aliases}{hint}")
    return (
        f"The file lacks {'a column' if len(absent) == 1 else f'{len(absent)} columns'}: "
        f"{'; '.join(names)}. Add what is absent, or, where a column is there under another "
        "header, rename it or add that header to its `aliases` in the study."
    )


def _look_alike(field: Field, extra: list[str]) -> str | None:
    def likeness(label: str) -> float:
        key = header_key(label)
        return max(
            difflib.SequenceMatcher(None, known, key).ratio()
            + (len(known) > 2 and key.startswith(known))
            for known in map(header_key, field.headers)
        )

    best = max(extra, key=likeness, default=None)
    return best if best and likeness(best) >= 0.7 else None
