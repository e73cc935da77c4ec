"""Random patients, saved in random ways, come back as they went in, with counts that add up."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import polars as pl
import pytest

from cad_tasks.ingest.formats import lines, table
from cad_tasks.ingest.validation.missing_codes import MISSING_CODES
from cad_tasks.study.catalogue import load_study
from tests.ingest.cohort_files import load, write_workbook

STUDIES = ("framingham", "alizadeh", "uci", "heart")
FLAGS = [("0", "1"), ("N", "Y"), ("no", "yes"), ("FALSE", "TRUE"), ("0.0", "1.0")]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%dT09:30"]
NOTES = ["", "seen, and well", 'said "fine"', "two\nlines", "né à Liège; 5'11\""]


def invent_patient(rng, study, number):
    patient = {
        "patient_id": rng.choice(["00", "Hôpital-", "P "]) + str(number),
        # The first patient's date shows which comes first.
        "examined_on": date(2024, 1, 31) + timedelta(rng.randrange(400) if number else 0),
        "outcome": rng.random() < 0.5,
    }
    for name, column in study.columns.items():
        if column.may_be_blank and rng.random() < 0.1:
            patient[name] = None
        elif column.type == "number":
            low, high = (20, 40) if name.startswith("diastolic") else column.typical or column.range
            value = round(rng.uniform(max(low, 1), high), rng.choice([0, 1]))
            patient[name] = value - 0.5 * (value in MISSING_CODES)
        else:
            patient[name] = rng.choice(column.levels or (False, True))
    return patient


class Habits:
    """How one hospital writes its cells."""

    def __init__(self, rng, study, separator):
        self.rng, self.study = rng, study
        self.blank = rng.choice(["", "NA", "?", "null", "N/A"])
        self.flags, self.dates = rng.choice(FLAGS), rng.choice(DATES)
        self.grouping = rng.choice(["", ","])
        self.marks = str.maketrans(".,", rng.choice([".,", ",."]) if separator else ".,")
        self.case = rng.choice([str, str.upper, str.lower, " {} ".format])

    def header(self, name):
        aliases = self.study.columns[name].aliases if name in self.study.columns else ()
        return self.case(self.rng.choice([name, name.replace("_", " "), *aliases]))

    def cell(self, name, value):
        if value is None:
            return self.blank
        if isinstance(value, bool):
            return self.flags[value]
        if isinstance(value, float):
            return f"{value:{self.grouping}.1f}".translate(self.marks)
        if isinstance(value, date):
            return value.strftime(self.dates)
        if name in self.study.columns:
            return self.case(self.rng.choice([value, *self.study.columns[name].codes[value]]))
        return value


def save(rng, path, rows, kind, separator):
    if kind == "xlsx":
        return write_workbook(path, *[[["Read me"]]] * rng.randrange(2), rows)
    if kind == "parquet":
        return pl.DataFrame(rows[1:], rows[0], orient="row").write_parquet(path)
    text = io.StringIO()
    trailing = [""] * rng.randrange(2)
    csv.writer(
        text, delimiter=separator, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ).writerows(row + trailing if row else row for row in rows)
    ends = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n", "\r"]))
    content = ends.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return path.write_bytes(gzip.compress(content) if kind == "gzip" else content)


@pytest.mark.parametrize(
    "seed", [*range(32), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(32, 200))]
)
def test_patients_come_back_as_they_were_written(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    study = load_study(STUDIES[seed % len(STUDIES)])
    monkeypatch.setattr(table, "BATCH_ROWS", rng.choice([7, 1_000]))
    monkeypatch.setattr(lines, "_FIRST_BATCH_ROWS", rng.choice([1, 1_000]))
    monkeypatch.setattr(lines, "_PIECE_LENGTH", 100)
    kind = rng.choice(["text", "text", "text", "gzip", "xlsx", "parquet"])
    separator = rng.choice(",;\t| ") if kind in ("text", "gzip") else None
    habits = Habits(rng, study, separator)
    patients = [invent_patient(rng, study, number) for number in range(rng.choice([1, 5, 20]))]
    names = rng.sample([*patients[0], "notes"], len(patients[0]) + 1)

    titles = [] if kind == "parquet" else rng.choice([[], [["Cardiology, 2024"], []]])
    rows = [*titles, [habits.header(name) for name in names]]
    expected, spoilt = [], []
    for patient in patients:
        if kind != "parquet" and rng.random() < 0.1:
            rows.append([])
        cells = [habits.cell(name, patient.get(name, rng.choice(NOTES))) for name in names]
        rows.append(cells)
        expected.append(patient | {"row_number": len(rows)})
        if rng.random() < 0.15:
            spoilt_cells = [*cells]
            spoilt_cells[names.index("age_years")] = rng.choice(["old", "7", ""])
            rows.append(cells[:3] if separator and rng.random() < 0.3 else spoilt_cells)
            spoilt.append(len(rows))
    save(rng, tmp_path / "cohort", rows, kind, separator)

    loaded = load(tmp_path / "cohort", study)
    assert loaded.rows.select(list(expected[0])).to_dicts() == expected
    assert loaded.problems["row_number"].to_list() == spoilt
    assert loaded.cells.height == len(expected) + len(spoilt)
