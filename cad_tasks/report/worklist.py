"""The workbook of named patients. Unlike a report, it stays in the workspace."""

import io
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import xlsxwriter

from cad_tasks.monitor.verdict import WORDS
from cad_tasks.report.render import write_file

# More than anyone works through, and few enough to write in a second or two.
MAX_ROWS = 10_000

# Each view column's heading and width in characters.
_SCORES = {
    "patient_id": ("Patient", 16),
    "centre": ("Centre", 14),
    "examined_on": ("Examined", 12),
    "is_new_to_top": ("New to top band", 18),
    "rank": ("Rank", 8),
    "risk": ("Risk", 9),
    "risk_low": ("95% from", 11),
    "risk_high": ("95% to", 10),
    "band": ("Band", 14),
    "previous_band": ("Band at last visit", 19),
    "change": ("Change in risk", 16),
    "verdict": ("Verdict", 17),
    "caution": ("Caution", 30),
    "clinical_risk": ("Clinical score", 15),
    "reason_1": ("First reason", 44),
    "reason_2": ("Second reason", 44),
    "reason_3": ("Third reason", 44),
    "missing_inputs": ("Missing inputs", 28),
    "unusual_inputs": ("Unusual inputs", 28),
    "file_name": ("File", 28),
    "row_number": ("Row", 9),
    "model_id": ("Model", 20),
}
_QUARANTINE = {
    "patient_id": ("Patient", 16),
    "file_name": ("File", 28),
    "row_number": ("Row", 9),
    "column_name": ("Column", 26),
    "value": ("Value", 16),
    "message": ("Problem", 70),
}


def write_worklist(
    scores: pl.DataFrame, quarantine: pl.DataFrame, path: Path, heading: str
) -> None:
    """Takes the call list, in order, and quarantined rows; `heading` says whose and when they are.

    Each sheet shows `MAX_ROWS` and says when there were more, so a caller need fetch only one
    more than that.
    """
    content = io.BytesIO()
    # In memory, or patients would pass through the system's temporary folder.
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        title = f"{heading}: those new to the top band first, then by risk"
        _add_sheet(workbook, "Worklist", _in_words(scores), _SCORES, title, "latest_scores")
        by_row = quarantine.sort("file_name", "row_number", maintain_order=True)
        title = f"{heading}: rows set aside, one line for each broken rule"
        _add_sheet(workbook, "Quarantined", by_row, _QUARANTINE, title, "quarantine")
    write_file(path, content.getvalue())


def _in_words(scores: pl.DataFrame) -> pl.DataFrame:
    stale = pl.when("is_stale").then(pl.lit("a newer row of theirs could not be scored"))
    return scores.with_columns(
        pl.col("verdict").replace(WORDS),
        is_new_to_top=pl.when("is_new_to_top").then(pl.lit("yes")),
        caution=pl.concat_str("caution", stale, separator="; ", ignore_nulls=True).replace(
            "", None
        ),
    )


def _add_sheet(
    workbook: xlsxwriter.Workbook,
    name: str,
    rows: pl.DataFrame,
    columns: Mapping[str, tuple[str, int]],
    title: str,
    view: str,
) -> None:
    sheet = workbook.add_worksheet(name)
    note = "Holds patient data: keep it in the workspace. Not a certified medical device."
    if rows.height > MAX_ROWS:
        note = f"Only the first {MAX_ROWS:,} rows are here; the `{view}` view has them all. {note}"
    sheet.write_string(0, 0, title, workbook.add_format({"bold": True, "font_size": 13}))
    sheet.write_string(1, 0, note, workbook.add_format({"font_color": "#59626B"}))

    shown = rows.head(MAX_ROWS).select(*columns)
    heading = workbook.add_format({"bold": True, "bottom": 1})
    for place, (values, (label, width)) in enumerate(zip(shown, columns.values(), strict=True)):
        number_format = _number_format(values)
        style = workbook.add_format({"num_format": number_format, "align": "left"})
        sheet.set_column(place, place, width, style)
        sheet.write_string(2, place, label, heading)
        # `write` would turn text such as "=1+1" into a formula, and an address into a link.
        write = sheet.write_string if number_format == "@" else sheet.write
        for row, value in enumerate(values, start=3):
            if value is not None:
                write(row, place, value, style)
    sheet.autofilter(2, 0, 2 + shown.height, len(columns) - 1)
    sheet.freeze_panes(3, 1)


def _number_format(values: pl.Series) -> str:
    dtype = values.dtype
    if values.name == "change":
        return "+0.0%;-0.0%;0.0%"
    if dtype.is_float():
        return "0.0%"
    if dtype.is_integer():
        return "0"
    return "yyyy-mm-dd" if dtype.is_temporal() else "@"
