import uuid
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from cad_tasks.core.errors import RefusalError
from tests.ingest.cohort_files import (
    COLUMNS,
    HEADER,
    LINES,
    load,
    load_lines,
    small_study,
    write_workbook,
)

LABELS = HEADER.split(",")
ROWS = [
    ["A1", 61, "M", True, 240.5, 1],
    ["A2", "47", "F", False, None, 0],
    ["A3", 55.0, "F", "yes", 199, 0],
]


def test_a_later_sheet_with_titles_gives_the_same_patients(tmp_path):
    sheet = [[], [None, "Clinic export"], *([None, *row] for row in [LABELS, *ROWS])]
    glossary = [["column", "meaning"], *([label, "as usual"] for label in LABELS)]
    loaded = load(write_workbook(tmp_path / "cohort.csv", glossary, [], sheet))
    assert loaded.patients == load_lines(tmp_path, [HEADER, *LINES]).patients
    assert loaded["row_number"] == [4, 5, 6]
    assert "Sheet 3 of 3 was read." in loaded.notes


def test_patients_on_two_sheets_are_refused(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", [LABELS, *ROWS], [LABELS], [LABELS, *ROWS])
    with pytest.raises(RefusalError, match="Sheets 1 and 3"):
        load(path)


def test_charts_and_hidden_sheets_are_passed_over_and_errors_are_not(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as workbook:
        chart = workbook.add_chart({"type": "line"})
        chart.add_series({"values": "=Sheet1!$B$2:$B$4"})
        workbook.add_chartsheet().set_chart(chart)
        sheet, old = workbook.add_worksheet("Sheet1"), workbook.add_worksheet("old")
        for position, row in enumerate([LABELS, *ROWS]):
            sheet.write_row(position + 1, 2, row)
            old.write_row(position, 0, row)
        old.hide()
        sheet.write_formula("G3", "=1/0", None, "#DIV/0!")
        sheet.write_formula("G5", "=NA()", None, "#N/A")
    loaded = load(path)
    assert loaded.broken == [(3, "cholesterol_mg_dl", "#ERROR")]
    assert loaded["cholesterol_mg_dl"] == [None, None]


def test_stored_ids_numbers_and_dates_beside_text_ones(tmp_path):
    rows = [
        [7, 61, "M", 1, 240.125, 1, date(2024, 3, 4)],
        ["007", 61, "M", 1, "199,5", 1, "2024-03-05"],
        [4857773456, 61, "M", 1, 200, 1, datetime(2024, 3, 6, 23, 59)],  # noqa: DTZ001
    ]
    loaded = load(write_workbook(tmp_path / "a.xlsx", [[*LABELS, "examined_on"], *rows]))
    assert loaded["patient_id"] == ["7", "007", "4857773456"]
    assert loaded["cholesterol_mg_dl"] == [240.125, 199.5, 200]
    assert loaded["examined_on"] == [date(2024, 3, day) for day in (4, 5, 6)]


def test_dates_that_a_spreadsheet_half_understood_are_refused(tmp_path):
    days = [date(2024, 4, 3), date(2024, 5, 3), "13/03/2024"]
    rows = [[*row, day] for row, day in zip(ROWS, days, strict=True)]
    with pytest.raises(RefusalError, match="swapped day and month"):
        load(write_workbook(tmp_path / "a.xlsx", [[*LABELS, "examined_on"], *rows]))


def test_a_far_off_cell_is_refused_before_memory_is_set_aside(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, LABELS)
        sheet.write(1_000_000, 99, "stray")
    with pytest.raises(RefusalError, match="stray cell"):
        load(path)


@pytest.mark.parametrize(
    ("member", "size", "cause"),
    [("cohort.csv", 10, "not an xlsx"), ("xl/workbook.xml", 51_000_000, "unpacks to over")],
)
def test_archives_that_are_no_cohort(tmp_path, member, size, cause):
    with zipfile.ZipFile(path := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, b" " * size)
    with pytest.raises(RefusalError, match=cause):
        load(path)


def test_parquet_of_any_types(tmp_path):
    frame = pl.DataFrame(
        {
            "patient_id": [7.0, None],
            "age": [Decimal("61.50"), Decimal("47.00")],
            "sex": pl.Series(["M", "F"], dtype=pl.Categorical),
            "smoker": [True, None],
            "chol": pl.Series([240.1, float("nan")], dtype=pl.Float32),
            "outcome": pl.Series([1, 0], dtype=pl.Int8),
            "examined_on": pl.Series(["2024-03-04 23:30"] * 2).str.to_datetime(
                time_zone="America/New_York"
            ),
            "drugs": [["a"], []],
            "scan": [b"\xff", None],
        }
    )
    frame.write_parquet(path := tmp_path / "a.parquet")
    loaded = load(path)
    assert loaded.rows.select(
        "row_number", "patient_id", "examined_on", "outcome", *COLUMNS
    ).rows() == [
        (2, "7", date(2024, 3, 4), True, 61.5, "male", True, 240.1),
        (3, None, date(2024, 3, 4), False, 47, "female", None, None),
    ]
    assert loaded.extra_columns == ["drugs", "scan"]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_excel])
def test_a_half_copied_file_is_refused(tmp_path, write):
    write(pl.DataFrame({label: [1] for label in LABELS}), path := tmp_path / "a.xlsx")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(RefusalError, match="damaged or cut short"):
        load(path)


def test_percentages_and_padded_ids_are_read_as_they_are_shown(tmp_path):
    share = {"label": "lymphocytes", "unit": "%", "range": [0, 100]}
    study = small_study(more_columns={"lymph": share})
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet().write("A1", 0.5, workbook.add_format({"num_format": 9}))
        sheet = workbook.add_worksheet()
        sheet.write_row("C2", [*LABELS, "Lymph (%)"])
        shares = [(0.3, 9), (0.285, "0.0%"), (41, '0"%"'), ("0.5", 9), (None, 9)]
        for row, (value, code) in enumerate(shares, start=2):
            sheet.write_row(row, 2, ROWS[0])
            sheet.write(row, 2, row + 5, workbook.add_format({"num_format": "0000"}))
            sheet.write(row, 8, value, workbook.add_format({"num_format": code}))
    loaded = load(path, study)
    assert loaded["lymph"] == [30, 28.5, 41, 0.5, None]
    assert loaded["patient_id"] == ["0007", "0008", "0009", "0010", "0011"]


def test_a_formula_that_was_never_calculated_is_not_a_blank(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for position, row in enumerate([LABELS, *ROWS]):
            sheet.write_row(position, 0, row)
        sheet.write_formula("E2", "=6*38.67", None, "")
        sheet.write_formula("E4", "=100+99", None, 199)
    loaded = load(path)
    assert loaded.broken == [(2, "cholesterol_mg_dl", "#ERROR")]
    assert loaded["cholesterol_mg_dl"] == [None, 199]


@pytest.mark.parametrize(
    ("mask", "shown"),
    [("000-00-0000", "012-34-5678"), (r"000\ 000", "12345 678"), ('"P"000000000', "P012345678")],
)
def test_an_id_under_a_mask_is_read_as_it_is_shown(tmp_path, mask, shown):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, LABELS)
        sheet.write_row(1, 0, ROWS[0])
        sheet.write(1, 0, 12_345_678, workbook.add_format({"num_format": mask}))
        sheet.write_formula("E2", "=A1 B2", None, "#NULL!")
    assert load(path).rows.select("patient_id", "cholesterol_mg_dl").rows() == [(shown, None)]


def test_xls_and_ods_give_the_same_patients(tmp_path):
    rows = [[*row, date(2024, 3, 4)] for row in ROWS]
    labels = [*LABELS, "examined_on"]
    pd.DataFrame(rows, columns=labels).to_excel(tmp_path / "a.ods", index=False)
    workbook = xlwt.Workbook()
    sheet, as_date = workbook.add_sheet("one"), xlwt.easyxf(num_format_str="dd/mm/yyyy")
    for position, row in enumerate([labels, *rows]):
        for column, value in enumerate(row):
            sheet.write(position, column, value, *[as_date] * isinstance(value, date))
    workbook.save(tmp_path / "a.xls")
    plain = load_lines(tmp_path, [",".join(labels), *(f"{line},2024-03-04" for line in LINES)])
    assert load(tmp_path / "a.ods").patients == load(tmp_path / "a.xls").patients == plain.patients


# Each number with its format, and what a spreadsheet then shows.
IDS = [
    (7, "0000", "0007"),
    (12_345_678, "000-00-0000", "012-34-5678"),
    (123, '"P"00000', "P00123"),
    (12_345, "#,##0", "12,345"),
    (100, "0.0", "100.0"),
]
SHARE = (0.285, "0.0%", "28.5%")


def write_xls(path, labels, rows):
    workbook = xlwt.Workbook()
    workbook.add_sheet("notes").write(3, 1, 1, xlwt.easyxf(num_format_str="0%"))
    sheet = workbook.add_sheet("patients")
    for position, row in enumerate([labels, *rows], start=2):
        for column, cell in enumerate(row, start=2):
            value, code, _ = cell if isinstance(cell, tuple) else (cell, "General", cell)
            sheet.write(position, column, value, xlwt.easyxf(num_format_str=code))
    workbook.save(path)


def write_ods(path, labels, rows):
    """As LibreOffice does, with each run of blank rows or cells written once."""
    workbook, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="patients")
    for element in (table.Table(name="notes"), sheet):
        workbook.spreadsheet.addElement(element)
    sheet.addElement(blank := table.TableRow(numberrowsrepeated=2))
    blank.addElement(table.TableCell(numbercolumnsrepeated=9))
    for row in [labels, *rows]:
        sheet.addElement(line := table.TableRow())
        line.addElement(table.TableCell(numbercolumnsrepeated=2))
        for cell in row:
            kind, shown = {"valuetype": "string"}, cell
            if isinstance(cell, tuple):
                value, code, shown = cell
                kind = {"valuetype": "percentage" if "%" in code else "float", "value": value}
            line.addElement(element := table.TableCell(**kind))
            element.addElement(text.P(text=shown))
    workbook.save(path)


@pytest.mark.parametrize("write", [write_xls, write_ods])
def test_xls_and_ods_too_are_read_as_they_are_shown(tmp_path, write):
    study = small_study(more_columns={"lymph": {"label": "lymphocytes", "unit": "%"}})
    rows = [[each, "61", "M", "yes", "240", "1", SHARE] for each in IDS]
    write(path := tmp_path / "cohort", [*LABELS, "lymph"], rows)
    loaded = load(path, study)
    assert loaded["patient_id"] == ["0007", "012-34-5678", "P00123", "12345", "100"]
    assert loaded["lymph"] == [28.5] * 5


def test_an_xls_is_refused_wherever_it_is_cut(tmp_path):
    write_xls(path := tmp_path / "cohort", LABELS, ROWS * 30)
    whole = path.read_bytes()
    for length in range(100, len(whole) - 512, 397):
        path.write_bytes(whole[:length])
        with pytest.raises(RefusalError, match="damaged or cut short"):
            load(path)


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
def test_a_point_in_text_may_group_thousands_and_a_stored_one_never_does(tmp_path, kind):
    study = small_study(more_columns={name: {"label": name} for name in ("crp", "uacr")})
    cells = [(1.125, "1.250"), (2.5, "12,5"), (3.0, 35 if kind == "xlsx" else "35")]
    rows = [["A", 61, "M", "no", 200, 1, *each] for each in cells]
    path, labels = tmp_path / "cohort", [*LABELS, "crp", "uacr"]
    if kind == "xlsx":
        write_workbook(path, [labels, *rows])
    else:
        pl.DataFrame(rows, labels, orient="row").write_parquet(path)
    assert load(path, study).rows["crp", "uacr"].rows() == [(1.125, 1250), (2.5, 12.5), (3, 35)]


def test_a_date_left_as_its_serial_number_is_told_so(tmp_path):
    days = [date(2024, 3, 4), date(2024, 3, 5), 45_355]
    rows = [[*row, day] for row, day in zip(ROWS, days, strict=True)]
    loaded = load(write_workbook(tmp_path / "a.xlsx", [[*LABELS, "examined_on"], *rows]))
    assert loaded.problems["row_number", "message"].rows() == [
        (4, "examined_on is a count of days; format the column as dates")
    ]


def parquet_with(folder, **columns):
    usual = {label: [str(value)] for label, value in zip(LABELS, ROWS[0], strict=True)}
    pq.write_table(pa.table(usual | columns), folder / "a.parquet")
    return folder / "a.parquet"


UUID = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (pa.array([UUID.bytes], pa.uuid()), str(UUID)),
        (pa.array([UUID.bytes], pa.binary(16)), str(UUID)),
        (pa.array([Decimal("12.000")], pa.decimal128(10, 3)), "12"),
        (pa.array([Decimal(1002)], pa.decimal256(50, 10)), "1002"),
        (pa.array([123456789012.0]), "123456789012"),
        (pa.array([b"007"]), "007"),
    ],
)
def test_an_id_is_the_same_in_any_parquet_type(tmp_path, ids, text):
    assert load(parquet_with(tmp_path, patient_id=ids))["patient_id"] == [text]


def test_no_parquet_type_fails_a_file(tmp_path):
    late = 1_709_593_200  # 23:00 UTC on 4 March 2024
    others = {
        "wide": pa.array([Decimal("1.5")], pa.decimal256(70, 5)),
        "json": pa.array(["{}"], pa.json_()),
        "zone": pa.array([late], pa.timestamp("s", "Nowhere/Known")),
        "never": pa.array([[2**31 - 1]], pa.list_(pa.date32())),
        "map": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        "nothing": pa.array([None]),
    }
    examined_on = pa.array([late], pa.timestamp("s", "+05:30"))
    loaded = load(parquet_with(tmp_path, examined_on=examined_on, **others))
    assert (loaded["examined_on"], loaded.extra_columns) == ([date(2024, 3, 5)], list(others))
