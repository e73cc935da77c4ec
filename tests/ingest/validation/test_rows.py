from datetime import date

import polars as pl
import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.formats.table import Layout, Table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.study.frames import ROW_SCHEMA, input_schema
from tests.ingest.cohort_files import COLUMNS, HEADER, LINES, load_column, load_lines, small_study


def test_rows_have_the_studys_schema(tmp_path):
    rows = load_lines(tmp_path, [HEADER, *LINES]).rows
    assert rows.schema == ROW_SCHEMA | input_schema(small_study())


def test_each_broken_rule_is_one_problem_with_its_visit(tmp_path):
    text = [f"{HEADER},examined_on", *(f"{line}," for line in LINES), "B1,12,X,no,200,,2024-03-04"]
    visit = (5, "B1", date(2024, 3, 4))
    assert load_lines(tmp_path, text).problems.drop("centre").rows() == [
        (*visit, "age_years", "12", "age_years is outside 18 to 110 years"),
        (*visit, "sex", "X", "sex is not one of female (f, 0), male (m, 1)"),
        (*visit, "outcome", "", "outcome is blank"),
    ]


def test_scoring_never_reads_the_outcome(tmp_path):
    loaded = load_column(tmp_path, "outcome", ["1", "", "nonsense"], role="scoring")
    assert (loaded["outcome"], loaded.extra_columns) == ([None] * 3, [])


def test_an_outcomes_file_needs_only_id_and_outcome(tmp_path):
    text = ["mrn,outcome,date", "007,yes,2024-03-04", "8,0,", "9,no,", ",1,", "10,?,"]
    loaded = load_lines(tmp_path, text, role="outcomes")
    assert loaded.rows.schema == ROW_SCHEMA
    assert loaded.rows.select("patient_id", "outcome", "outcome_on").rows() == [
        ("007", True, date(2024, 3, 4)),
        ("8", False, None),
        ("9", False, None),
    ]
    assert loaded.broken == [(5, "patient_id", None), (6, "outcome", "?")]


@pytest.mark.parametrize(
    ("text", "role", "cause"),
    [
        (["id,outcome", "1,1", "2,0"], "outcomes", "only counts the rows"),
        ([f"{HEADER},male", f"{LINES[0]},1"], "scoring", "`sex` and `male` each stand for `sex`"),
        (["age,sex,smoker,chol", "61,M,no,200"], "training", "lacks a column: `outcome`"),
        ([HEADER, LINES[0], "B,9,M,no,,0", "C,8,M,no,,0"], "training", r"2 of 3.*first in row 3"),
        ([HEADER, "B,9"], "training", "1 of 1: the line has fewer cells"),
    ],
)
def test_unusable_files(tmp_path, text, role, cause):
    with pytest.raises(RefusalError, match=cause):
        load_lines(tmp_path, text, role=role)


def test_the_centre_comes_from_its_column_or_the_files_name(tmp_path):
    study = small_study(identity={"centre_from_file_name": True})
    assert load_column(tmp_path, "Centre", ["North", ""], study)["centre"] == ["North", "cohort"]


class TestAcrossColumns:
    STUDY = small_study(
        columns={
            "born_on": {"label": "birth", "type": "date"},
            "kg": {"label": "weight", "range": [25, 350]},
            "cm": {"label": "height"},
            "age": {"label": "age", "range": [18, 110]}
            | {"derive": "DATEDIFF('day', born_on, examined_on) / 365.25"},
            "bmi": {"label": "bmi", "derive": "kg / POWER(cm / 100, 2)", "may_be_blank": False},
            "obese": {"label": "obesity", "type": "flag", "derive": "bmi >= 30"},
        },
        rules=[{"check": "kg < cm", "message": "weight and height look swapped"}],
    )
    GOOD = ("1964-03-04,2024-03-04,81,180", ",2024-03-04,100,160")

    def load(self, folder, *more):
        text = ["born_on,examined_on,kg,cm", *self.GOOD, *more]
        return load_lines(folder, text, self.STUDY, "scoring")

    def test_columns_are_derived_in_order(self, tmp_path):
        rows = self.load(tmp_path).rows
        assert rows.select("age", "bmi", "obese").rows() == [(60, 25, False), (None, 39.0625, True)]

    @pytest.mark.parametrize(
        ("line", "broken"),
        [
            ("2014-03-04,2018-03-04,81,180", ("age", "4.000000")),
            ("4/3/64,2024-03-04,81,180", ("born_on", "4/3/64")),
            (",,,180", ("bmi", "")),
            (",,900,180", ("kg", "900")),
            (",,180,81", ("kg", "180, 81")),
        ],
    )
    def test_one_mistake_is_one_problem(self, tmp_path, line, broken):
        assert self.load(tmp_path, line).broken == [(4, *broken)]

    def test_a_division_by_zero_is_not_scored(self, tmp_path):
        assert (4, "bmi", "inf") in self.load(tmp_path, ",,81,0").broken


class TestDigest:
    def test_it_never_changes(self, tmp_path):
        """Workspaces store digests, so another value here means that every old row looks new."""
        assert load_lines(tmp_path, [HEADER, LINES[0]])["digest"] == [0xA79CEF2F0EF82606]

    def test_it_follows_each_input_and_the_outcome(self, tmp_path):
        others = ["A1,62,M,yes,240.5,1", "A1,61,F,yes,240.5,1", "A1,61,M,,240.5,1"]
        others += ["A1,61,M,no,240.5,1", "A1,61,M,yes,240.5001,1", "A1,61,M,yes,240.5,0"]
        others += ["A1,61,M,yes,70,1", "A1,70,M,yes,61,1"]
        assert len(set(load_lines(tmp_path, [HEADER, LINES[0], *others])["digest"])) == 9

    def test_it_ignores_who_where_when_and_the_definitions_order(self, tmp_path):
        columns = dict(reversed(COLUMNS.items())) | {"new": {"label": "new", "may_be_absent": True}}
        columns["sex"] = columns["sex"] | {"codes": {"male": ["m"], "female": ["f"]}}
        text = [f"{HEADER},centre,examined_on", "Z9,61.0,male,1,240.50,yes,North,2024-03-04"]
        changed = load_lines(tmp_path, text, small_study(columns=columns))
        assert changed["digest"] == load_lines(tmp_path, [HEADER, LINES[0]])["digest"]


def test_stored_cells_are_typed_again_under_a_new_definition(tmp_path):
    text = [f"{HEADER},Weight".replace(",", ";"), "A1;61;M;no;240,5;1;80,5", "A2;61"]
    load_lines(tmp_path, text)
    table = read_table(tmp_path / "cohort.csv", small_study(), "training")
    pl.concat(table.batches()).write_parquet(tmp_path / "cells.parquet")
    layout = Layout.model_validate_json(table.layout.model_dump_json())
    kept = Table(layout, lambda: iter([pl.read_parquet(tmp_path / "cells.parquet")]))
    wider = small_study(more_columns={"weight": {"label": "weight"}})
    (batch,) = Validation(wider, "training", kept, "cohort.csv")
    assert batch.rows.select("cholesterol_mg_dl", "weight").rows() == [(240.5, 80.5)]
    assert batch.problems["row_number"].to_list() == [3]


def test_a_row_of_totals_is_no_patient(tmp_path):
    loaded = load_lines(
        tmp_path, ["patient_id,outcome", "A1,1", "A2,0", "Total,1"], role="outcomes"
    )
    assert loaded["patient_id"] == ["A1", "A2"]
    assert loaded.problems["message"].to_list() == ["the row is of totals, and not a patient's"]
