"""A file's cells as received, kept so that they can be typed again under another definition.

They may hold names, so they stay under `private/` and out of the snapshot.
"""

import uuid
from pathlib import Path

import polars as pl

from cad_tasks.core.atomic import flush_to_disk, replacing
from cad_tasks.ingest.formats.table import Layout, Table

LAYOUT = "layout.json"


class CellWriter:
    """Writes a folder of its own. It counts for nothing until a file's row commits its name."""

    def __init__(self, parent: Path, layout: Layout) -> None:
        self.folder = parent / uuid.uuid4().hex
        self.folder.mkdir()
        flush_to_disk(parent)
        self._n_parts = 0
        with replacing(self.folder / LAYOUT) as partial:
            partial.write_text(layout.model_dump_json(), "utf-8")

    def add(self, cells: pl.DataFrame) -> None:
        self._n_parts += 1
        _write_part(cells, self.folder / f"{self._n_parts:06}.parquet")


def kept_table(folder: Path) -> Table:
    layout = Layout.model_validate_json((folder / LAYOUT).read_bytes())
    return Table(layout, lambda: map(_read_part, _parts(folder)))


def erase_cells(folder: Path, row_numbers: list[int]) -> None:
    for part in _parts(folder):
        cells = _read_part(part)
        kept = cells.filter(~pl.col("row_number").is_in(row_numbers))
        if kept.height < cells.height:
            _write_part(kept, part)


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.parquet"))


def _read_part(part: Path) -> pl.DataFrame:
    return pl.read_parquet(part, glob=False)


def _write_part(cells: pl.DataFrame, part: Path) -> None:
    with replacing(part) as partial:
        cells.write_parquet(partial, compression="lz4", statistics=False)
