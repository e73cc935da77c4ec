from datetime import date

import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import lines, table
from tests.ingest.cohort_files import load_column, load_lines, small_study

COUNTS = small_study(
    more_columns={"wbc": {"label": "white cells", "range": [500, 200_000], "may_be_absent": True}}
    | {"cost": {"label": "cost", "may_be_absent": True}}
)


@pytest.fixture(params=["one batch", "a batch a row"])
def _however_batched(request, monkeypatch):
    if request.param == "a batch a row":
        monkeypatch.setattr(lines, "_PIECE_LENGTH", 1)
        monkeypatch.setattr(lines, "_FIRST_BATCH_ROWS", 1)
        monkeypatch.setattr(table, "BATCH_ROWS", 1)


class TestCodes:
    def test_spellings_of_yes_no_and_missing(self, tmp_path):
        cells = ["Y", "yes", "TRUE", "1", "1.0", "1,0", " n ", "False", "0", "", "NA", "?", "NULL"]
        smokers = load_column(tmp_path, "smoker", cells)["smoker"]
        assert smokers == [True] * 6 + [False] * 3 + [None] * 4

    def test_an_unknown_code_is_neither_missing_nor_a_level(self, tmp_path):
        loaded = load_column(tmp_path, "sex", ["M", "female", "X", "0", "2"])
        assert loaded["sex"] == ["male", "female", "female"]
        assert loaded.broken == [(4, "sex", "X"), (6, "sex", "2")]
        assert set(loaded.problems["message"]) == {"sex is not one of female (f, 0), male (m, 1)"}

    def test_yes_means_male_only_under_that_header(self, tmp_path):
        assert load_column(tmp_path, "male", ["yes", "FALSE", "1"])["sex"] == [
            "male",
            "female",
            "male",
        ]
        assert load_column(tmp_path, "sex", ["yes", "M", "F"]).broken == [(2, "sex", "yes")]

    def test_f_under_female_may_be_false_so_it_is_not_guessed(self, tmp_path):
        sex = {"label": "sex", "type": "category", "aliases": ["female"]}
        study = small_study(columns={"sex": sex | {"codes": {"female": ["f"], "male": ["m"]}}})
        loaded = load_lines(tmp_path, ["female,outcome", "t,1", "f,0", "false,0"], study)
        assert (loaded["sex"], loaded.broken) == (["female", "male"], [(3, "sex", "f")])

    @pytest.mark.parametrize("key", ["1=male, 0=female", "0 = F; 1 = M", "male: 1 / female: 0"])
    def test_a_header_may_give_the_studys_codes(self, tmp_path, key):
        text = ["age\tsmoker\tchol\t" + f"Sex ({key})", "60\tno\t200\t1", "60\tno\t200\t0"]
        assert load_lines(tmp_path, text, role="scoring")["sex"] == ["male", "female"]

    @pytest.mark.parametrize("key", ["1=female, 0=male", "1=male, 2=female", "1=pregnant"])
    def test_a_header_that_gives_other_codes_is_refused(self, tmp_path, key):
        with pytest.raises(RefusalError, match="lacks a column"):
            load_column(tmp_path, f"sex ({key})", ["1"])

    def test_a_declared_level_is_not_missing(self, tmp_path):
        valve = {"label": "valve", "type": "category", "codes": {"none": [], "mild": []}}
        study = small_study(more_columns={"valve": valve})
        assert load_column(tmp_path, "valve", ["None", "NA"], study)["valve"] == ["none", None]

    def test_a_flag_with_its_own_codes(self, tmp_path):
        flag = {"label": "smoking", "type": "flag", "codes": {"yes": [1], "no": [2]}}
        study = small_study(more_columns={"smoker": flag})
        loaded = load_column(tmp_path, "smoker", ["1", "2", "N", "0"], study)
        assert loaded["smoker"] == [True, False, False]

    def test_an_outcome_may_count_zero_as_disease(self, tmp_path):
        study = small_study(outcome={"label": "disease", "disease": [0], "healthy": [1]})
        loaded = load_column(tmp_path, "outcome", ["0", "1", "yes"], study)
        assert loaded["outcome"] == [True, False]

    @pytest.mark.parametrize("cells", [["1", "2", "1", "1", "2"], ["M"] * 50 + ["W"] * 6])
    @pytest.mark.usefixtures("_however_batched")
    def test_a_recoded_column_is_refused(self, tmp_path, cells):
        with pytest.raises(RefusalError, match=r"`sex` has \d unknown codes"):
            load_column(tmp_path, "sex", cells)

    def test_rare_slips_in_a_long_file_are_only_quarantined(self, tmp_path):
        assert len(load_column(tmp_path, "sex", ["0", "1"] * 500 + ["9"] * 10).broken) == 10


class TestNumbers:
    def test_forms(self, tmp_path):
        cells = ["200", "2e2", "+200.", "２００", " 200.00\xa0", "0", "0.0", "n/a"]
        assert load_column(tmp_path, "chol", cells)["cholesterol_mg_dl"] == [200] * 5 + [None] * 3

    @pytest.mark.parametrize(
        "cell", ["high", "<40", "inf", "1e999", "200 250", "2_00", "0-200", "49.9"]
    )
    def test_a_word_or_an_implausible_value_is_quarantined(self, tmp_path, cell):
        loaded = load_column(tmp_path, "chol", ["50", "1000", cell])
        assert loaded.broken == [(4, "cholesterol_mg_dl", cell)]
        assert cell not in loaded.problems["message"][0]

    def test_a_percentage_may_carry_its_sign(self, tmp_path):
        study = small_study(more_columns={"ef": {"label": "ejection fraction", "unit": "%"}})
        assert load_column(tmp_path, "ef", ["55%", "60 %", "45"], study)["ef"] == [55, 60, 45]
        assert load_column(tmp_path, "ef", ["55,5%", "60%"], study)["ef"] == [55.5, 60]

    @pytest.mark.parametrize(
        ("header", "cells", "values"),
        [
            ("wbc", ["5,700", "11,200"], [5_700, 11_200]),
            ("wbc", ["5.700", "5 800"], [5_700, 5_800]),
            ("cost", ["1.234", "7", "2,5"], [1_234, 7, 2.5]),
            ("cost", ["1.234", "7", "2.5"], [1.234, 7, 2.5]),
            ("cost", ["1,234", "1,234,567.0"], [1_234, 1_234_567]),
            ("cost", ["1,234", "0,125"], [1.234, 0.125]),
            ("cost", ["1,5", "2.5", "3.5"], [2.5, 3.5]),
        ],
    )
    @pytest.mark.usefixtures("_however_batched")
    def test_a_file_has_one_decimal_mark(self, tmp_path, header, cells, values):
        assert load_column(tmp_path, header, cells, COUNTS)[header] == values

    def test_a_mark_that_nothing_settles_is_refused(self, tmp_path):
        with pytest.raises(RefusalError, match=r"`cost`, from row 3.*thousands separator"):
            load_column(tmp_path, "cost", ["7", "1.234"], COUNTS)

    def test_between_commas_a_point_is_a_decimal_mark(self, tmp_path):
        text = ["age,sex,smoker,chol,outcome,cost", "60,M,no,200,0,1.234"]
        assert load_lines(tmp_path, text, COUNTS)["cost"] == [1.234]

    def test_a_value_and_excels_ten_digits_of_it_round_alike(self, tmp_path):
        loaded = load_column(tmp_path, "chol", ["200.12344999996", "200.12345"])
        assert len(set(loaded["digest"])) == 1


class TestUnits:
    WEIGHED = small_study(
        more_columns={
            "weight_kg": {"label": "weight", "unit": "kg", "range": [25, 350], "typical": [40, 125]}
        }
    )

    @pytest.mark.parametrize(
        "header", ["Cholesterol (mmol/L)", "chol [MMOL/l]", "chol mmol_l", "chol in mmol/L"]
    )
    def test_a_named_unit_is_converted(self, tmp_path, header):
        loaded = load_column(tmp_path, header, ["5.2"])
        assert loaded["cholesterol_mg_dl"] == [201.084]  # at 38.67 mg/dL to the mmol/L
        assert loaded.notes == [f"`{header}` was converted to mg/dL."]

    def test_brackets_that_are_not_understood_are_not_ignored(self, tmp_path):
        with pytest.raises(RefusalError, match=r"lacks a column.*`chol \(HDL\)` looks like it"):
            load_column(tmp_path, "chol (HDL)", ["60"])

    @pytest.mark.parametrize(
        ("header", "cells", "likely"),
        [
            ("chol", ["5.2"], "mmol/L, not mg/dL"),
            ("chol", ["5.2", "6.1", "4.4"] + [""] * 9, "mmol/L, not mg/dL"),
            ("chol (mmol/L)", ["200", "240", "180"], "mg/dL, not mmol/L"),
            ("age", ["18393", "20228"], "days, not years"),
        ],
    )
    @pytest.mark.usefixtures("_however_batched")
    def test_an_unnamed_unit_is_refused(self, tmp_path, header, cells, likely):
        with pytest.raises(RefusalError, match=f"seems to be in {likely}"):
            load_column(tmp_path, header, cells)

    def test_pounds_are_told_though_they_are_plausible_kilograms(self, tmp_path):
        cells = [str(weight) for weight in range(130, 240, 10)]
        with pytest.raises(RefusalError, match="seems to be in lb"):
            load_column(tmp_path, "weight", cells, self.WEIGHED)
        assert load_column(tmp_path, "weight (kg)", cells, self.WEIGHED)["weight_kg"][0] == 130
        assert load_column(tmp_path, "weight", ["180"], self.WEIGHED)["weight_kg"] == [180]


class TestDates:
    def test_forms_that_can_be_read_one_way(self, tmp_path):
        cells = [
            *("2024-03-04", "2024/3/4", "20240304", "04.03.2024", "4 Mar 2024", "04MAR2024"),
            *("04-Mar-24", "March 4th, 2024", "2024-03-04T23:59:59.5-05:00", "4 Mar 2024 9:05 PM"),
        ]
        assert load_column(tmp_path, "examined_on", cells)["examined_on"] == [date(2024, 3, 4)] * 10

    @pytest.mark.parametrize("cell", ["2024-02-30", "45355", "24-03-04", "1900-01-01", "soon"])
    def test_what_is_no_date_is_quarantined(self, tmp_path, cell):
        loaded = load_column(tmp_path, "examined_on", ["", "2024-03-04", cell])
        assert loaded.broken == [(4, "examined_on", cell)]

    @pytest.mark.parametrize(
        ("last", "first"), [("31/01/2024", date(2024, 4, 3)), ("1/31/24", date(2024, 3, 4))]
    )
    @pytest.mark.usefixtures("_however_batched")
    def test_the_last_row_can_settle_the_first(self, tmp_path, last, first):
        loaded = load_column(tmp_path, "examined_on", ["03/04/2024", "", last])
        assert loaded["examined_on"] == [first, None, date(2024, 1, 31)]

    @pytest.mark.parametrize("others", [[], ["31/01/2024", "01/31/2024"]])
    @pytest.mark.usefixtures("_however_batched")
    def test_an_order_that_cannot_be_told_is_refused(self, tmp_path, others):
        with pytest.raises(RefusalError, match="Day and month cannot be told apart"):
            load_column(tmp_path, "examined_on", [*others, "03/04/2024"])

    def test_a_sas_timestamp(self, tmp_path):
        loaded = load_column(tmp_path, "examined_on", ["04MAR2024:09:05:00"])
        assert loaded["examined_on"] == [date(2024, 3, 4)]

    @pytest.mark.parametrize(
        ("header", "others", "keys", "month"),
        [
            ("examined_on", [], {}, 4),
            ("examined_on", ["31.01.2024"], {}, 4),
            ("examined_on", ["01.31.2024"], {}, 3),
            ("examined_on (mm.dd.yyyy)", [], {}, 3),
            ("examined_on", [], {"day_first": False}, 3),
        ],
    )
    @pytest.mark.usefixtures("_however_batched")
    def test_points_mean_day_first_only_if_nothing_says_otherwise(
        self, tmp_path, header, others, keys, month
    ):
        loaded = load_column(tmp_path, header, ["03.04.2024", *others], small_study(**keys))
        assert loaded["examined_on"][0] == date(2024, month, 7 - month)

    def test_the_header_or_the_study_can_say(self, tmp_path):
        by_header = load_column(tmp_path, "examined_on (mm/dd/yyyy)", ["03/04/2024"])
        by_study = load_column(tmp_path, "examined_on", ["04/03/2024"], small_study(day_first=True))
        assert by_header["examined_on"] == by_study["examined_on"] == [date(2024, 3, 4)]


class TestIds:
    def test_an_exports_dressing_is_no_part_of_an_id(self, tmp_path):
        cells = ['="007"', "8.00", "9.0000000000", "12.000", "Not recorded", "N/a"]
        loaded = load_column(tmp_path, "MRN", cells)
        assert loaded["patient_id"] == ["007", "8", "9", "12.000", None, None]

    def test_ids_are_text(self, tmp_path):
        loaded = load_column(tmp_path, "MRN", ["007", "7", " 8.0", "12E4", "NULL", "", "1.23E+11"])
        assert loaded["patient_id"] == ["007", "7", "8", "12E4", None, None]
        assert loaded.broken == [(8, "patient_id", "1.23E+11")]
        assert loaded.cells["cell_5"].to_list()[2:5] == [" 8.0", "12E4", "NULL"]

    @pytest.mark.parametrize(
        ("header", "cells", "are_ids"),
        [
            ("id", ["1", "2", "3"], False),
            ("ID", ["0.0", "1.0", "2.0"], False),
            ("id", ["1"], False),
            ("id", ["1", "2", "3", "Total"], False),
            ("id", ["1", "2", "4"], True),
            ("id", ["1", "2", "2"], True),
            ("id", ["1", "A7", "B9"], True),
            ("id", ["001", "002"], True),
            ("id", ["501", "502"], True),
            ("patient_id", ["1", "2", "3"], True),
        ],
    )
    @pytest.mark.usefixtures("_however_batched")
    def test_an_id_that_only_counts_the_rows_is_none(self, tmp_path, header, cells, are_ids):
        loaded = load_column(tmp_path, header, cells)
        assert loaded["patient_id"] == (cells if are_ids else [None] * len(cells))
        assert loaded.extra_columns == ([] if are_ids else [header])

    def test_a_study_that_names_id_is_believed(self, tmp_path):
        study = small_study(identity={"patient_id": ["id"]})
        assert load_column(tmp_path, "id", ["1", "2"], study)["patient_id"] == ["1", "2"]

    def test_the_first_listed_id_is_the_one_read(self, tmp_path):
        loaded = load_column(tmp_path, "id;mrn", ["57;M1"])
        assert (loaded["patient_id"], loaded.extra_columns) == (["M1"], ["id"])
