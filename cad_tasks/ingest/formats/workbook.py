"""An xlsx, xls or ods workbook: the one sheet that holds the patients."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import fastexcel
import polars as pl

from cad_tasks.core.errors import RefusalError, UsageError, panics_as_errors
from cad_tasks.ingest.formats import limits, shown_cells
from cad_tasks.ingest.formats.header import HEAD_ROWS, Header, HeaderFinder
from cad_tasks.ingest.formats.number_formats import ShownCell, as_shown
from cad_tasks.ingest.formats.table import ERROR, Layout, Table, in_batches

_BLANK_ERRORS = {"Error(NA)": "#N/A", "Error(Null)": "#NULL!"}  # SPSS writes the second
_MAY_BE_THOUSANDS = r"(^|[^0-9.,])[1-9][0-9]{0,2}\.[0-9]{3}($|[^0-9])"
_FILLED_CELL = re.compile(rb'r="([A-Z]+)([0-9]+)"[^>/]*>')


def read_workbook(path: Path, finder: HeaderFinder, is_zip: bool) -> Table:
    limits.check_whole(path)
    with _refusing_damage():
        find_shown = _check_archive(path) if is_zip else shown_cells.in_xls
        # From bytes, since by path the library would go by the name's extension.
        workbook = fastexcel.read_excel(path.read_bytes())
        index, first_column, header, cells = _choose_sheet(workbook, finder)
        cells = as_shown(cells, first_column, find_shown(path, workbook.sheet_names[index]))
    limits.check_shape(*cells.shape)

    def batches() -> Iterator[pl.DataFrame]:
        return in_batches(cells.slice(header.rows_above), header.rows_above + 1)

    n_sheets = len(workbook.sheet_names)
    notes = (f"Sheet {index + 1} of {n_sheets} was read.",) if n_sheets > 1 else ()
    text_at = _text_columns(workbook, index, cells)
    return Table(Layout(labels=header.labels, notes=notes + header.notes, text_at=text_at), batches)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """The readers have no one error for it. Half an xls gives an IndexError, or a panic."""
    try:
        with panics_as_errors():
            yield
    except (RefusalError, UsageError, OSError, MemoryError):
        raise
    except Exception:
        raise RefusalError(
            "The workbook is damaged or cut short, or has a password. Send it again without one."
        ) from None


def _text_columns(book: fastexcel.ExcelReader, index: int, cells: pl.DataFrame) -> tuple[int, ...]:
    """Those whose every point is in text. It takes a second reading, so only `1.250` asks it."""
    if not any(column.str.contains(_MAY_BE_THOUSANDS).any() for column in cells):
        return ()
    # As booleans, numbers have a value and text has none.
    numbers = book.load_sheet(index, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    stored = (text.filter(each.is_not_null()) for text, each in zip(cells, numbers, strict=True))
    return tuple(at for at, text in enumerate(stored) if not text.str.contains(r"\.").any())


def _choose_sheet(
    workbook: fastexcel.ExcelReader, finder: HeaderFinder
) -> tuple[int, int, Header, pl.DataFrame]:
    """Its index, first filled column, header and cells. Its name is free text, so is not told."""
    best, best_fit, with_patients = None, (False, False, -1), []
    for index in range(len(workbook.sheet_names)):
        sheet = workbook.load_sheet(index, header_row=None, skip_rows=0, dtypes="string")
        cells = _cells(sheet)
        if header := finder.find(cells.head(HEAD_ROWS).fill_null("").rows()):
            is_usable = header.is_complete and cells.height > header.rows_above
            fit = (is_usable, sheet.visible == "visible", header.fields_named)
            if fit[:2] == (True, True):
                with_patients.append(str(index + 1))
            if fit > best_fit:
                first_column = sheet.selected_columns[0].absolute_index
                best, best_fit = (index, first_column, header, cells), fit
    if len(with_patients) > 1:
        raise RefusalError(
            f"Sheets {' and '.join(with_patients)} each hold patients of this study. "
            "Put them on one sheet, or send each as a file of its own."
        )
    if best is None:
        raise finder.not_found()
    return best


def _cells(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """The library gives a formula's error as a blank, which would pass for a missing value."""
    if not sheet.width:
        return pl.DataFrame()
    values, errors = sheet.to_arrow_with_errors()
    cells = pl.DataFrame(values)
    places: dict[tuple[int, str], list[int]] = {}
    for error in errors.errors if errors else []:
        row, column = error.offset_position
        shown = next((mark for kind, mark in _BLANK_ERRORS.items() if kind in error.detail), ERROR)
        places.setdefault((column, shown), []).append(row)
    for (column, shown), rows in places.items():
        cells = cells.with_columns(cells.to_series(column).scatter(rows, shown))
    return cells


def _check_archive(path: Path) -> Callable[[Path, str], Iterator[ShownCell]]:
    """Refuse one that is no workbook, or past a limit. Returns the finder of its shown cells."""
    with zipfile.ZipFile(path) as archive:
        parts, names = archive.infolist(), set(archive.namelist())
        if not names & {"xl/workbook.xml", "content.xml"} or any(p.flag_bits & 1 for p in parts):
            raise RefusalError(
                "The file is a zip archive but not an xlsx or ods workbook. "
                "Unpack it, or save it as xlsx or CSV."
            )
        unpacked = sum(part.file_size for part in parts)
        limits.check_size(path.stat().st_size, unpacked, limits.MAX_WHOLE_BYTES)
        for part in parts:
            if part.filename.startswith("xl/worksheets/"):
                with archive.open(part) as sheet:
                    _check_extent(sheet)
    return shown_cells.in_xlsx if "xl/workbook.xml" in names else shown_cells.in_ods


def _check_extent(sheet: IO[bytes]) -> None:
    """The reader sets memory aside for every cell up to the furthest, however few are filled."""
    rows = columns = 0
    overlap = b""
    while block := sheet.read(2**20):
        if filled := _FILLED_CELL.findall(overlap + block):
            rows = max(rows, int(filled[-1][1]))
            columns = max(columns, *map(shown_cells.column_number, {each for each, _ in filled}))
        overlap = block[-200:]
        limits.check_shape(rows, columns)
        if rows * columns > limits.MAX_SHEET_CELLS:
            raise RefusalError(
                f"A sheet spans more than {limits.MAX_SHEET_CELLS:,} cells. "
                "Clear any stray cell far from the table, or save it as CSV."
            )
