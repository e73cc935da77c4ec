import re
from pathlib import Path

import pytest

from cad_tasks import SHIPPED
from cad_tasks.core.errors import CadriskError
from cad_tasks.study.card import CardAnswers
from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.checks import find_mistakes
from cad_tasks.study.definition import (
    Band,
    ClinicalScore,
    Column,
    Identity,
    Outcome,
    PublicCohort,
    Rule,
    Study,
)
from cad_tasks.study.dictionary import data_dictionary
from tests.ingest.cohort_files import COLUMNS, small_study
from tests.study.dictionary_page import dictionary_page

DOCS = Path(__file__).parents[2] / "docs"
FRAMINGHAM = (SHIPPED / "expectations" / "framingham.toml").read_text("utf-8")
TITLE = 'title = "Ten-year risk of coronary heart disease"'
RULE = "diastolic_bp_mmhg <= systolic_bp_mmhg"


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        (
            "range = [18, 110]",
            "rnage = [18, 110]",
            "`columns.age_years.rnage`: did you mean `range`",
        ),
        (
            "range = [18, 110]",
            "range = [110, 18]",
            "`columns.age_years.range`: must give the lower",
        ),
        (RULE, "diastolic_bp <= 90", "`rules.0.check`: .*did you mean `diastolic_bp_mmhg`"),
        (RULE, "bmi +", "`rules.0.check`: is not a valid expression"),
        (RULE, "bmi + 1", "`rules.0.check`: must give true or false"),
        (RULE, "bmi < 2 * AVG(bmi)", "one patient's row alone"),
        ("sex = 'female'", "sex IN ('male', 'femal')", "`subgroups.Sex.Women`: .*mean `female`"),
        ('unit = "kg/m²"', 'derive = "bmi * 2"', "`columns.bmi.derive`: there is no column `bmi`"),
        ("inputs.bmi =", "inputs.bmj =", "`clinical_score.inputs.bmj`: .*did you mean `bmi`"),
        ('inputs.bmi = "bmi"', 'inputs.bmi = "sex"', "inputs.bmi`: must give a number"),
        ('["heartRate", "pulse"]', '["Sys BP"]', "`Sys BP` already stands for `systolic_bp_mmhg`"),
        ('["m", "man", 1]', '["m", "0.0"]', "`columns.sex.codes`: .*both `female` and `male`"),
        ('type = "category"', "", "`columns.sex.codes`: are for flags and categories"),
        ("horizon_years = 10", 'disease = ["No"]', "`outcome`: .*both `disease` and `healthy`"),
        ("columns.education", "columns.risk", "`columns.risk`: cadrisk uses this name"),
        (TITLE, f'{TITLE}\nheaderless = ["sx"]', "`headerless`: .*did you mean `sex`"),
        (TITLE, f'{TITLE}\nbands = [{{name="a"}}, {{name="b"}}]', "either `below` or `up_to`"),
        (
            TITLE,
            f'{TITLE}\nbands = [{{name="a", below=0.2}}, {{name="b", up_to=0.1}}, {{name="c"}}]',
            "`bands`: the edges must rise",
        ),
    ],
)
def test_a_mistake_is_told_by_file_key_and_nearest_name(tmp_path, right, wrong, told):
    (tmp_path / "own.toml").write_text(FRAMINGHAM.replace(right, wrong, 1), "utf-8")
    with pytest.raises(CadriskError, match=f"^own.toml: .*{told}"):
        load_study("own", tmp_path)


def test_a_study_cannot_take_the_name_of_a_view(tmp_path):
    (tmp_path / "latest.toml").write_text(FRAMINGHAM, "utf-8")
    with pytest.raises(CadriskError, match="rename the file"):
        load_study("latest", tmp_path)


def test_a_digest_follows_the_order_of_columns_and_levels():
    sex = COLUMNS["sex"] | {"codes": dict(reversed(COLUMNS["sex"]["codes"].items()))}
    reordered = small_study(columns=dict(reversed(COLUMNS.items())))
    studies = [small_study(), reordered, small_study(more_columns={"sex": sex})]
    assert len({study.digest for study in studies}) == 3


def test_a_digest_ignores_comments_and_survives_storage(tmp_path):
    (tmp_path / "framingham.toml").write_text(f"# Ours.\n{FRAMINGHAM}", "utf-8")
    stored = Study.model_validate_json(load_study("framingham", tmp_path).model_dump_json())
    assert stored.digest == load_study("framingham").digest


def test_the_dictionary_says_what_a_column_may_hold():
    entries = {entry["column"]: entry for entry in data_dictionary(small_study()).to_dicts()}
    assert entries["cholesterol_mg_dl"] == {
        "column": "cholesterol_mg_dl",
        "label": "cholesterol",
        "type": "number",
        "values": "50 to 1,000 mg/dL",
        "aliases": "chol",
        "missing": "0",
        "required": "the column",
    }
    assert entries["sex"]["values"] == "female (f, 0), male (m, 1)"


def test_the_dictionary_page_is_current():
    assert len(definition_paths()) == 7
    assert (DOCS / "data-dictionary.md").read_text("utf-8") == dictionary_page()


@pytest.mark.parametrize(
    "table",
    [Study, Column, Outcome, Identity, Rule, Band, ClinicalScore, PublicCohort, CardAnswers],
)
def test_every_key_is_documented(table):
    documented = re.findall(r"`\[*([a-z_]+)", (DOCS / "studies.md").read_text("utf-8"))
    assert table.model_fields.keys() <= set(documented)


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        ({"dx": {"type": "category", "codes": {f"d{n}": [] for n in range(5_000)}}}, "100 levels"),
        ({f"x{n}": {} for n in range(500)}, "505 predictors"),
    ],
)
def test_a_study_too_large_to_train_is_refused(columns, told):
    more = {name: {"label": name} | keys for name, keys in columns.items()}
    assert told in find_mistakes(small_study(more_columns=more))[0]
