"""How large a file may be. Each limit is far above any real cohort, and quick to check."""

from pathlib import Path

import polars as pl

from cad_tasks.core.errors import RefusalError

MAX_BYTES = 20 * 10**9
MAX_ROWS = 200_000_000
MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 32_767  # Excel's own limit
MAX_LINE_LENGTH = 1_000_000
# A sheet, or a statistical package's file, is read whole, so it has limits of its own.
MAX_WHOLE_BYTES = 3 * 10**9
MAX_SHEET_CELLS = 60_000_000
# Real cohorts pack to between a third and a thirtieth of their size.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 50 * 10**6


def check_size(packed: int, unpacked: int, limit: int = MAX_BYTES) -> None:
    if unpacked > limit:
        raise RefusalError(f"The file holds more than {limit // 10**9} GB. Split it.")
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise RefusalError(
            f"The file unpacks to over {MAX_PACKING_RATIO} times its size, as no cohort does. "
            "If it is one, send it as plain CSV."
        )


def check_whole(path: Path) -> None:
    size = path.stat().st_size
    check_size(size, size, MAX_WHOLE_BYTES)


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise RefusalError(
            f"The file has more than {MAX_COLUMNS:,} columns. Export those that the study uses."
        )
    if rows > MAX_ROWS:
        raise RefusalError(f"The file has more than {MAX_ROWS:,} rows. Split it.")


def check_cell_lengths(batch: pl.DataFrame, names: list[str]) -> None:
    # Bytes are free to count, and no cell has more characters than bytes.
    sizes = batch.select(pl.col(names).str.len_bytes().max().fill_null(0))
    for name in (size.name for size in sizes if size.item() > MAX_CELL_LENGTH):
        too_long = batch.filter(pl.col(name).str.len_chars() > MAX_CELL_LENGTH)
        if too_long.height:
            raise RefusalError(
                f"Row {too_long['row_number'][0]} has a cell of more than {MAX_CELL_LENGTH:,} "
                "characters. Export the file without its free text."
            )
