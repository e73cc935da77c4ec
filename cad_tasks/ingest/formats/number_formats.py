"""Cells that a spreadsheet shows otherwise than it stores them.

The reader gives 0.3 for `30%`, 7 for `007`, and a blank for a formula that was never calculated.
Each is put as it is shown, so that a workbook and its CSV hold the same patients.
"""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import polars as pl

from cad_tasks.ingest.formats.table import ERROR

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
# Zeros to be filled with digits, and text before or between them: 0000, 000-00-0000, "P"0000.
_MASK_PART = re.compile(r'(0)|"([^"]*)"|\\(.)|([-() ])')
_PLACE = rb'(?=[^>]*\sr="(?P<column>[A-Z]+)(?P<row>[0-9]+)")'
# A cell with no type but that of a number.
_NUMBER_CELL = rb'<(?:\w+:)?c\b(?![^>]*\st="(?!n"))'
_UNCALCULATED = re.compile(
    _NUMBER_CELL + _PLACE + rb"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v\s*/>|<v></v>)?</c>"
)
_BLOCK_BYTES = 2**20
_OVERLAP_BYTES = 10_000  # A formula has at most 8,192 characters.


def as_shown(
    archive: zipfile.ZipFile, sheet_index: int, cells: pl.DataFrame, first_column: int
) -> pl.DataFrame:
    """`cells` start in the sheet's first row, and in its `first_column`, counted from 0."""
    formats = _telling_formats(archive)
    styled = re.compile(
        _NUMBER_CELL + rb'(?=[^>]*\ss="(?P<style>%b)")' % b"|".join(formats) + _PLACE
    )
    places: dict[tuple[bytes, str], list[int]] = {}
    for block in _blocks(archive, _sheet_part(archive, sheet_index)):
        for cell in styled.finditer(block) if formats else ():
            places.setdefault((cell["column"], formats[cell["style"]]), []).append(int(cell["row"]))
        for cell in _UNCALCULATED.finditer(block) if b"</f>" in block else ():
            places.setdefault((cell["column"], ERROR), []).append(int(cell["row"]))
    for (letters, shown), numbers in places.items():
        position = column_number(letters) - 1 - first_column
        rows = sorted({number - 1 for number in numbers if number <= cells.height})
        if rows and 0 <= position < cells.width:
            column = cells.to_series(position)
            cells = cells.with_columns(column.scatter(rows, _show(column.gather(rows), shown)))
    return cells


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _show(stored: pl.Series, shown: str) -> pl.Series:
    if shown == ERROR:
        return stored.fill_null(ERROR)
    if shown == "%":
        percent = (stored.cast(pl.Float64, strict=False) * 100).round_sig_figs(12)
        return (percent.cast(pl.String).str.strip_suffix(".0") + "%").fill_null(stored)
    return _masked(stored, shown).fill_null(stored)


def _masked(stored: pl.Series, mask: str) -> pl.Series:
    """Digits fill a mask's zeros from the right, and its first zero takes any that are left."""
    parts = _MASK_PART.findall(mask)
    n_zeros = sum(bool(zero) for zero, *_ in parts)
    digits = pl.lit(stored).str.extract("^([0-9]+)$").str.zfill(n_zeros)
    places = iter(
        [
            digits.str.head(1 - n_zeros),
            *(digits.str.slice(-n, 1) for n in range(n_zeros - 1, 0, -1)),
        ]
    )
    shown = (next(places) if zero else pl.lit("".join(text)) for zero, *text in parts)
    return pl.select(pl.concat_str(shown)).to_series()


def _is_a_mask(code: str) -> bool:
    n_zeros = sum(bool(zero) for zero, *_ in _MASK_PART.findall(code))
    return n_zeros > 1 and code.endswith("0") and not _MASK_PART.sub("", code)


def _telling_formats(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """For each style that changes what a number says: `%`, or a mask of zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    formats = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "")
        if "%" in _LITERALS.sub("", code):
            formats[b"%d" % number] = "%"
        elif _is_a_mask(code):
            formats[b"%d" % number] = code
    return formats


def _sheet_part(archive: zipfile.ZipFile, index: int) -> str:
    sheet = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")[index]
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    return "xl/" + target.removeprefix("/").removeprefix("xl/")


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    # Some writers spell a part's name in another case than their link to it.
    name = next(name for name in archive.namelist() if name.casefold() == part.casefold())
    overlap = b""
    with archive.open(name) as sheet:
        while block := sheet.read(_BLOCK_BYTES):
            yield overlap + block
            overlap = block[-_OVERLAP_BYTES:]
