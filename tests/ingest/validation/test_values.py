"""What a cell says, where it is more than a plain number, code or date."""

from datetime import date, timedelta

import polars as pl
import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.ingest.validation.dates import today
from cad_tasks.study.catalogue import load_study
from tests.ingest.cohort_files import load_column, load_lines, small_study


def number(label, low, high, unit="mg/dL", **keys):
    return {"label": label, "unit": unit, "range": [low, high], "may_be_absent": True} | keys


LAB = small_study(
    more_columns={
        "glucose": number("glucose", 10, 3000),
        "triglyceride": number("triglyceride", 15, 10_000),
        "creatinine": number("creatinine", 0.1, 20),
        "bmi": number("body mass index", 10, 90, "kg/m²"),
        "hba1c": number("HbA1c", 3, 20, "%"),
        "ifcc": number("HbA1c", 10, 200, "mmol/mol"),
        "uacr": number("UACR", 0, 25_000, "mg/g"),
    }
)


class TestMissing:
    @pytest.mark.parametrize("header", ["glucose", "smoker", "examined_on"])
    def test_the_marks_of_statistics_packages(self, tmp_path, header):
        loaded = load_column(tmp_path, header, ["#NULL!", ".a", ".Z", "._", "[NULL]", "UNK"], LAB)
        assert loaded[header] == [None] * 6

    @pytest.mark.parametrize(
        ("header", "cell", "value"),
        [
            *(("glucose", code, None) for code in ("999", "999,0", "999.9", "9999", "-9", "8888")),
            *(("glucose", str(real), real) for real in (99, 888, 998, 1000)),
            ("glucose", ">999", 999),
            ("triglyceride", "999", 999),
            ("bmi", "99.9", None),
            ("smoker", "99", None),
        ],
    )
    def test_a_code_is_missing_where_no_patient_has_it(self, tmp_path, header, cell, value):
        assert load_column(tmp_path, header, [cell], LAB)[header] == [value]

    def test_codes_that_were_read_as_missing_are_counted(self, tmp_path):
        (note,) = load_column(tmp_path, "glucose", ["999", "90", "999"], LAB).notes
        assert "`glucose`, 999 or a code like it was read as missing in 2 " in note

    def test_a_code_that_may_be_a_measurement_in_another_unit_is_not_missing(self, tmp_path):
        with pytest.raises(RefusalError, match="seems to be in µmol/L"):
            load_column(tmp_path, "creatinine", ["99"], LAB)

    def test_the_zero_of_a_sas_transport_file(self, tmp_path):
        zero = ["5.397605346934028e-79"]
        assert load_column(tmp_path, "smoker", zero)["smoker"] == [False]
        assert load_column(tmp_path, "uacr", zero, LAB)["uacr"] == [0]
        assert load_column(tmp_path, "chol", zero)["cholesterol_mg_dl"] == [None]


def test_redcaps_checkboxes(tmp_path):
    assert load_column(tmp_path, "smoker", ["Checked", "Unchecked"])["smoker"] == [True, False]


class TestLimits:
    def test_a_limit_is_read_at_its_value_and_marked(self, tmp_path):
        cells = ["> 89", ">=89", "≥89", "89+", "89 or older", "89+ years", "over 89", "<89", "89"]
        loaded = load_column(tmp_path, "age", cells)
        assert loaded["age_years"] == [89] * 9
        assert loaded["at_limit"] == ["age_years"] * 8 + [None]

    def test_each_column_at_a_limit_is_named(self, tmp_path):
        loaded = load_lines(tmp_path, ["age;sex;smoker;chol;outcome", "90+;M;no;<100,5;0"])
        assert loaded["cholesterol_mg_dl"] == [100.5]
        assert loaded["at_limit"] == ["age_years, cholesterol_mg_dl"]

    @pytest.mark.parametrize("cell", ["<18", ">110", "300+", "60-69", ">", "60 kg", "60*"])
    def test_what_says_no_possible_value_is_quarantined(self, tmp_path, cell):
        assert load_column(tmp_path, "age", ["≤18", cell]).broken == [(3, "age_years", cell)]


class TestUnits:
    def test_a_unit_in_the_cell_is_converted_whatever_the_header_says(self, tmp_path):
        cells = ["212 mg/dL", "212mg/dl", "5.2 mmol/L", "> 5.2 MMOL/L"]
        for header in ("chol", "chol (g/L)"):
            values = load_column(tmp_path, header, cells)["cholesterol_mg_dl"]
            assert values == [212, 212, 201.084, 201.084]

    @pytest.mark.parametrize(
        ("header", "cell", "value"),
        [
            ("hba1c (mmol/mol)", "53", 7.0),  # the NGSP's table
            ("hba1c", "108 mmol/mol", 12.0),
            ("ifcc (%)", "7", 53.0),
            ("uacr (mg/mmol)", "3.39", 30.0),  # KDIGO's threshold
        ],
    )
    def test_hba1c_and_albuminuria(self, tmp_path, header, cell, value):
        (read,) = load_column(tmp_path, header, [cell], LAB)[header.split()[0]]
        assert read == pytest.approx(value, abs=0.05)


class TestPressures:
    HALVES = {  # noqa: RUF012
        "sbp": {"label": "systolic pressure", "unit": "mmHg", "aliases": ["TA"]},
        "dbp": {"label": "diastolic pressure", "unit": "mmHg", "aliases": ["TA"]},
    }
    STUDY = small_study(more_columns=HALVES)

    @pytest.mark.parametrize("header", ["Blood Pressure", "BP (mmHg)", "TA"])
    def test_one_cell_gives_both(self, tmp_path, header):
        cells = ["145/86", "120 / 80 mmHg", "n/a", "130"]
        loaded = load_column(tmp_path, header, cells, self.STUDY)
        assert (loaded["sbp"], loaded["dbp"]) == ([145, 120, None], [86, 80, None])
        assert loaded.broken == [(5, "sbp", "130"), (5, "dbp", "130")]
        assert loaded.extra_columns == []

    def test_columns_of_their_own_come_first(self, tmp_path):
        loaded = load_column(tmp_path, "sbp;dbp;BP", ["140;90;high", "150/95;;high"], self.STUDY)
        assert (loaded["sbp"], loaded["dbp"]) == ([140, 150], [90, None])
        assert loaded.extra_columns == ["BP"]

    def test_no_other_column_is_split(self, tmp_path):
        assert len(load_column(tmp_path, "chol", ["200", "200/50"]).broken) == 1


class TestDates:
    def test_the_timestamps_of_databases(self, tmp_path):
        cells = [
            *("2024-03-04 23:05:00.1234567 +01:00", "2024-03-04 23:05:00-05", "20240304230500"),
            *("04-MAR-24 11.05.00.000000 PM", "04-MAR-24 11.05.00.000000 PM EUROPE/LONDON"),
            *("2024-03-04-23.05.00.000000", "Mar  4 2024 11:05:00:000PM", "20240304T230500Z"),
            *("2024-03-04 23:05:00 CET", "Monday, March 4, 2024", "04.03.2024 23.05.00"),
        ]
        assert load_column(tmp_path, "examined_on", cells)["examined_on"] == [date(2024, 3, 4)] * 11

    def test_a_visit_is_never_in_the_future(self, tmp_path):
        later = str(today() + timedelta(days=3))
        loaded = load_column(tmp_path, "examined_on", ["15-MAR-68", str(today()), later])
        assert loaded["examined_on"] == [date(1968, 3, 15), today()]
        assert loaded.problems["message"].to_list() == ["examined_on is in the future"]

    def test_a_declared_order_is_enforced(self, tmp_path):
        study = small_study(day_first=True)
        loaded = load_column(tmp_path, "examined_on", ["31/01/24", "3/4/24", "01/31/24"], study)
        assert loaded["examined_on"] == [date(2024, 1, 31), date(2024, 4, 3)]
        with pytest.raises(RefusalError, match="its dates show the month first"):
            load_column(tmp_path, "examined_on", ["3/4/24", "3/5/24", "01/31/24"], study)


def test_an_id_is_the_same_however_it_was_written_as_a_number(tmp_path):
    saved = {"3e3": "3000", "1e+05": "100000", "25e3": "25000", "1002.000": "1002"}
    saved |= dict.fromkeys(["1,013,710", "1 013 710", "1.013.710", "1.0137100e+06"], "1013710")
    saved |= {text: text for text in ("12e4a", "1.002", "007 123")}
    loaded = load_column(tmp_path, "mrn", [*saved, "1.2e+11", "1.01371E+06"])
    assert loaded["patient_id"] == list(saved.values())


def test_among_ids_that_are_text_none_is_taken_for_a_round_number(tmp_path):
    ids = ["9f2c", "12e3", "4711", "1e5", "b"]
    assert load_column(tmp_path, "mrn", ids)["patient_id"] == ids


def test_a_centre_is_the_same_with_a_word_processors_punctuation(tmp_path):
    loaded = load_column(tmp_path, "centre", ["St Mary's - East", "St Mary’s – East"])
    assert loaded["centre"] == ["St Mary's - East"] * 2


def test_unrounded_numbers_are_read_as_a_few_would_be(tmp_path):
    cells = [f"{100 + n / 7:.9f}".replace(".", ",") for n in range(3_000)]
    odd = ["", "999", ">500", "NA", "200.5"]
    many, few = (load_column(tmp_path, "chol", each + odd) for each in (cells, cells[:9]))
    assert (
        many["cholesterol_mg_dl"][:9] + many["cholesterol_mg_dl"][-4:] == few["cholesterol_mg_dl"]
    )
    assert many.broken == [(3_006, "cholesterol_mg_dl", "200.5")]


@pytest.mark.parametrize(
    ("name", "pressure", "other"),
    [
        ("framingham", "systolic_bp_mmhg", {"diastolic_bp_mmhg": 28, "glucose_mg_dl": 1200}),
        ("heart", "resting_bp_mmhg", {"total_cholesterol_mg_dl": 1100}),
        ("uci", "resting_bp_mmhg", {"total_cholesterol_mg_dl": 1100}),
        ("alizadeh", "systolic_bp_mmhg", {"heart_rate_bpm": 20, "creatinine_mg_dl": 22}),
    ],
)
def test_a_built_in_study_takes_the_sickest_and_not_the_impossible(tmp_path, name, pressure, other):
    rows = (
        synthetic_patients(name, 2, 0)
        .with_columns(**{key: pl.lit(value) for key, value in other.items()})
        .with_columns(pl.Series(pressure, [55, 12]))
    )
    rows = pl.concat([rows, synthetic_patients(name, 40, 1)], how="vertical_relaxed")
    loaded = load_lines(tmp_path, rows.write_csv().splitlines(), load_study(name), "scoring")
    assert loaded.broken == [(3, pressure, "12")]
    assert loaded.rows.select(pressure, *other).row(0) == (55, *other.values())
