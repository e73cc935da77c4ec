from datetime import date, datetime

import openpyxl
import polars as pl
import pytest

from cad_tasks.report import worklist


def scores(ids, risks, file_name="monday.csv"):
    return pl.DataFrame({"patient_id": ids, "risk": risks}).with_columns(
        examined_on=date(2026, 3, 9),
        risk_low=pl.col("risk") / 2,
        risk_high=pl.col("risk") * 1.1,
        band=pl.lit("high", pl.Enum(["low", "high"])),
        clinical_risk=pl.lit(None, pl.Float64),
        reason_1=pl.lit("systolic pressure 178 mmHg raises risk"),
        reason_2=pl.lit(None, pl.String),
        reason_3=pl.lit(None, pl.String),
        missing_inputs=pl.lit(None, pl.String),
        file_name=pl.lit(file_name),
        row_number=pl.int_range(2, pl.len() + 2),
        model_id=1,
        **dict.fromkeys(("centre", "previous_band", "unusual_inputs"), pl.lit(None, pl.String)),
        caution=pl.lit("it rests mostly on blanks"),
        is_stale=True,
        is_new_to_top=False,
        rank=pl.int_range(1, pl.len() + 1),
        change=-0.02,
        verdict=pl.lit("caution"),
    )


def quarantine(values):
    return pl.DataFrame({"value": values}, {"value": pl.String}).with_columns(
        patient_id=pl.lit("0042"),
        file_name=pl.lit("monday.csv"),
        row_number=pl.int_range(2, pl.len() + 2),
        column_name=pl.lit("age_years"),
        message=pl.lit("age is not a number"),
    )


def written(tmp_path, scored, set_aside):
    worklist.write_worklist(scored, set_aside, tmp_path / "list.xlsx", "framingham, run 3")
    return openpyxl.load_workbook(tmp_path / "list.xlsx")


def records(sheet):
    headings, *rows = sheet.iter_rows(min_row=3, values_only=True)
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_a_row_has_the_score_with_its_doubts_and_reasons(tmp_path):
    book = written(tmp_path, scores(["7", "12", "007"], [0.6, 0.3, 0.1]), quarantine(["old"]))

    first, *_ = rows = records(book["Worklist"])
    assert [row["Patient"] for row in rows] == ["7", "12", "007"]
    assert (first["Risk"], first["Verdict"]) == (0.6, "Use with caution")
    assert (
        first["Caution"] == "it rests mostly on blanks; a newer row of theirs could not be scored"
    )
    assert first["Examined"] == datetime.fromisoformat("2026-03-09")
    assert first["First reason"] == "systolic pressure 178 mmHg raises risk"
    (set_aside,) = records(book["Quarantined"])
    assert (set_aside["Patient"], set_aside["Value"], set_aside["Row"]) == ("0042", "old", 2)


@pytest.mark.parametrize("text", ["=1+1", "{=A1}", "@SUM(A1)", "-3", "https://a.example", "1e5"])
def test_text_from_a_file_stays_text(tmp_path, text):
    book = written(tmp_path, scores([text], [0.2], file_name=text), quarantine([text]))

    cells = [cell for sheet in book for cell in sheet[4] if cell.value == text]
    assert [(cell.data_type, cell.hyperlink) for cell in cells] == [("s", None)] * 3


def test_a_sheet_that_is_cut_short_keeps_the_first_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(worklist, "MAX_ROWS", 2)
    book = written(tmp_path, scores(["c", "b", "a"], [0.3, 0.2, 0.1]), quarantine([]))

    assert [row["Patient"] for row in records(book["Worklist"])] == ["c", "b"]
    assert "Only the first 2 rows" in book["Worklist"]["A2"].value
    assert "Only the first" not in book["Quarantined"]["A2"].value
    assert records(book["Quarantined"]) == []
