"""Finds the cells whose format matters, as xlsx, xls and ods each keep it."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from cad_tasks.ingest.formats.number_formats import PERCENT, ShownCell, meaning_of
from cad_tasks.ingest.formats.table import ERROR

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_PLACE = rb'(?=[^>]*\sr="(?P<column>[A-Z]+)(?P<row>[0-9]+)")'
# A cell with no type but that of a number.
_NUMBER_CELL = rb'<(?:\w+:)?c\b(?![^>]*\st="(?!n"))'
_UNCALCULATED = re.compile(
    _NUMBER_CELL + _PLACE + rb"[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v\s*/>|<v></v>)?</c>"
)
_BLOCK_BYTES = 2**20
_OVERLAP_BYTES = 10_000  # A formula has at most 8,192 characters.

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
# Thousands separators, or the decimals of a zero, add no digit and are no mask.
_ONLY_DRESSED = re.compile(r"[1-9][0-9]{0,2}([.,'’\s][0-9]{3})+|0[.,]0+")


def in_xlsx(path: Path, sheet_name: str) -> Iterator[ShownCell]:
    with zipfile.ZipFile(path) as archive:
        formats = _telling_styles(archive)
        styled = re.compile(
            _NUMBER_CELL + rb'(?=[^>]*\ss="(?P<style>%b)")' % b"|".join(formats) + _PLACE
        )
        for block in _blocks(archive, _sheet_part(archive, sheet_name)):
            for cell in styled.finditer(block) if formats else ():
                yield _at(cell, formats[cell["style"]])
            for cell in _UNCALCULATED.finditer(block) if b"</f>" in block else ():
                yield _at(cell, ERROR)


def in_xls(path: Path, sheet_name: str) -> Iterator[ShownCell]:
    import xlrd

    # Its warnings would go to standard output, among the scores.
    with xlrd.open_workbook(
        path, io.StringIO(), formatting_info=True, on_demand=True, ignore_workbook_corruption=True
    ) as book:
        codes = {key: each.format_str or "" for key, each in book.format_map.items()}
        meanings = [meaning_of(codes[style.format_key]) for style in book.xf_list]
        sheet = book.sheet_by_name(sheet_name)
        for row, cells in enumerate(sheet.get_rows()):
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_NUMBER and (meaning := meanings[cell.xf_index]):
                    yield ShownCell(row, column, meaning)


def in_ods(path: Path, sheet_name: str) -> Iterator[ShownCell]:
    """A run of like rows, or of like cells, is written once."""
    rows = range(0)
    for row in _ods_rows(path, sheet_name):
        rows = range(rows.stop, rows.stop + int(row.get(f"{_TABLE}number-rows-repeated", 1)))
        columns = range(0)
        for cell in row:
            n_columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            columns = range(columns.stop, columns.stop + n_columns)
            if meaning := _meaning_in_ods(cell):
                yield from (ShownCell(down, across, meaning) for down in rows for across in columns)


@cache
def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _at(cell: re.Match[bytes], shown_as: str) -> ShownCell:
    return ShownCell(int(cell["row"]) - 1, column_number(cell["column"]) - 1, shown_as)


def _telling_styles(archive: zipfile.ZipFile) -> dict[bytes, str]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        b"%d" % number: meaning
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (meaning := meaning_of(codes.get(style.get("numFmtId", ""), "")))
    }


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(each for each in sheets if each.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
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


def _ods_rows(path: Path, sheet_name: str) -> Iterator[ElementTree.Element]:
    is_wanted = False
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if element.tag == f"{_TABLE}table":
                is_wanted = event == "start" and element.get(f"{_TABLE}name") == sheet_name
            elif element.tag == f"{_TABLE}table-row" and event == "end":
                yield from [element] * is_wanted
                element.clear()


def _meaning_in_ods(cell: ElementTree.Element) -> str | None:
    """A cell carries the text that it shows, from which its mask can be read off."""
    kind, text = cell.get(f"{_OFFICE}value-type"), cell.find("{*}p")
    if kind == "percentage":
        return PERCENT
    if kind != "float" or text is None:
        return None
    shown, stored = "".join(text.itertext()), cell.get(f"{_OFFICE}value", "").removesuffix(".0")
    if shown == stored or _ONLY_DRESSED.fullmatch(shown):
        return None
    if re.sub("[^0-9]", "", shown).lstrip("0") != stored.lstrip("0"):
        return None
    return meaning_of("".join("0" if each.isdecimal() else f"\\{each}" for each in shown))
