"""Whose the rows of a file are, read on their own, so that even a refused file can tell."""

import re
from collections.abc import Iterator

import polars as pl

from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats.table import Layout, Table, cell_name
from cad_tasks.ingest.validation.identity import IsKnown, read_centres, read_ids, read_names
from cad_tasks.study.definition import Identity, Study
from cad_tasks.study.fields import vocabulary_of
from cad_tasks.study.spelling import header_key

NAMES_SCHEMA = pl.Schema({"row_number": pl.Int64, "patient_id": pl.String, "centre": pl.String})
BESIDE_SCHEMA = pl.Schema({"row_number": pl.Int64, "patient_id": pl.String, "header": pl.String})
# The keys of the headers that ids usually have.
ID_HEADER = "(patient|pat|pt|subject|participant|person|hospital|nhs|record|study)(id|no|number)"


def names_in(
    study: Study, role: Role, table: Table, is_known: IsKnown | None = None
) -> Iterator[pl.DataFrame]:
    """Batches of `NAMES_SCHEMA`, with nulls for a column that the file lacks."""
    layout, absent = table.layout, pl.lit(None, pl.String)
    ids, centres = (_positions(name, study, role, layout) for name in ("patient_id", "centre"))
    for batch in table.batches():
        yield batch.select(
            "row_number",
            patient_id=read_ids(batch[cell_name(ids[0])], layout, ids[0], is_known)
            if ids
            else absent,
            centre=read_centres(batch[cell_name(centres[0])]) if centres else absent,
        )


def other_id_cells(study: Study, role: Role, layout: Layout) -> list[str]:
    """Such as `mrn` beside `patient_id`. A bare `id` there is most likely the row's number."""
    own = _positions("patient_id", study, role, layout)
    # A drafted study names only the one header that its first file had.
    known = set(map(header_key, (*study.identity.patient_id, *Identity().patient_id))) - {"id"}
    return [
        cell_name(at)
        for at, label in enumerate(layout.labels)
        if header_key(label) in known and at not in own[:1]
    ]


def id_cells(study: Study, role: Role, layout: Layout) -> tuple[list[str], list[str]]:
    """The one that is read, if any, and every other that may hold an id, such as `NHS number`."""
    read = [cell_name(at) for at in _positions("patient_id", study, role, layout)[:1]]
    keys = enumerate(map(header_key, layout.labels))
    usual = {cell_name(at) for at, key in keys if re.fullmatch(ID_HEADER, key)}
    return read, sorted(usual.union(other_id_cells(study, role, layout)).difference(read))


def id_header(study: Study, role: Role, layout: Layout) -> str | None:
    """The key of the header that a file's ids are read from."""
    read, _ = id_cells(study, role, layout)
    return _headers(layout)[read[0]] if read else None


def ids_beside(study: Study, role: Role, layout: Layout, cells: pl.DataFrame) -> pl.DataFrame:
    """`row_number`, `patient_id` and `header` for each id beside the one that is read."""
    ids = (
        cells.select(
            "row_number", patient_id=read_names(cells[cell]), header=pl.lit(_headers(layout)[cell])
        )
        for cell in other_id_cells(study, role, layout)
    )
    return pl.concat([BESIDE_SCHEMA.to_frame(), *ids]).drop_nulls()


def _headers(layout: Layout) -> dict[str, str]:
    return {cell_name(at): header_key(label) for at, label in enumerate(layout.labels)}


def _positions(field: str, study: Study, role: Role, layout: Layout) -> list[int]:
    """Of the headers that name the field, with the one that is read first."""
    matches = enumerate(map(vocabulary_of(study, role).match, layout.labels))
    ranked = [(match.rank, at) for at, match in matches if match and match.field.name == field]
    return [position for _, position in sorted(ranked)]
