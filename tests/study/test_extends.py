import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study

PREVENT = 'extends = "prevent"\n'


def load(folder, **texts):
    """The first of these studies."""
    for name, text in texts.items():
        (folder / f"{name}.toml").write_text(text, "utf-8")
    return load_study(next(iter(texts)), folder)


def edges(study):
    return {band.name: band.below for band in study.bands}


def test_extending_its_own_name_with_nothing_is_the_built_in_study(tmp_path):
    assert load(tmp_path, prevent=PREVENT).digest == load_study("prevent").digest


def test_one_band_is_moved_by_its_name(tmp_path):
    study = load(tmp_path, prevent=PREVENT + 'bands = [{ name = "intermediate", below = 0.075 }]')
    assert edges(study) == {"low": 0.03, "borderline": 0.05, "intermediate": 0.075, "high": None}


def test_a_default_band_is_moved_by_its_name(tmp_path):
    study = load(tmp_path, own='extends = "chest_pain"\nbands = [{ name = "low", up_to = 0.2 }]')
    assert [band.up_to for band in study.bands] == [0.05, 0.2, 0.5, 0.85, None]


def test_a_whole_scheme_replaces_the_bands(tmp_path):
    study = load(tmp_path, own=PREVENT + 'bands = [{ name = "a", below = 0.2 }, { name = "b" }]')
    assert edges(study) == {"a": 0.2, "b": None}


def test_a_column_keeps_its_place_and_its_other_keys(tmp_path):
    study = load(tmp_path, own=PREVENT + 'columns.age_years.aliases = ["alter"]')
    assert list(study.columns) == list(load_study("prevent").columns)
    assert study.columns["age_years"].aliases == ("alter",)
    assert study.columns["age_years"].range == (18, 110)


def test_criteria_are_added_to_unless_left_out(tmp_path):
    adults = 'eligibility = [{ check = "age_years >= 40", message = "under 40" }]\n'
    assert len(load(tmp_path, own=PREVENT + adults).eligibility) == 2
    study = load(tmp_path, own=PREVENT + adults + 'without = ["eligibility", "columns.bmi"]')
    assert [rule.message for rule in study.eligibility] == ["under 40"]
    assert "bmi" not in study.columns


def test_a_hospitals_study_is_extended_by_its_own_and_not_by_a_built_in(tmp_path):
    ours = PREVENT + 'columns.bmi.label = "BMI"'
    assert load(tmp_path, own=PREVENT, prevent=ours).columns["bmi"].label == "BMI"
    assert load_study("score2", tmp_path) == load_study("score2")


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('extends = "prevnt"', "^own.toml: `extends`: .*did you mean `prevent`"),
        ('extends = "other"', "^other.toml: `extends`: `own` leads back"),
        (PREVENT + 'bands = [{ name = "lo", below = 0.01 }]', "did you mean `low`"),
        (PREVENT + 'bands = [{ name = "low", below = 0.5 }]', "the edges must rise"),
        (PREVENT + 'without = ["columns.bmj"]', "did you mean `bmi`"),
        (PREVENT + 'columns.glucose.extends = "framingham"', "`framingham` has no such column"),
        (PREVENT + "columns.bmi.rnage = [1, 2]", "^own.toml: .*did you mean `range`"),
    ],
)
def test_a_mistake_is_told(tmp_path, text, told):
    with pytest.raises(CadriskError, match=told):
        load(tmp_path, own=text, other='extends = "own"')


# The ranges that have been widened since.
RELEASED_RANGES = {
    "systolic_bp_mmhg": (60, 300),
    "resting_bp_mmhg": (60, 300),
    "diastolic_bp_mmhg": (30, 200),
    "heart_rate_bpm": (25, 220),
    "total_cholesterol_mg_dl": (50, 1000),
    "glucose_mg_dl": (30, 1000),
    "fasting_glucose_mg_dl": (30, 1000),
    "creatinine_mg_dl": (0.1, 20),
    "triglyceride_mg_dl": (15, 5000),
    "ldl_mg_dl": (10, 800),
    "hdl_mg_dl": (5, 200),
    "white_cells_per_ul": (500, 200_000),
    "platelets_thousand_per_ul": (5, 2000),
}


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("alizadeh", "f926dd6cb293b05c"),
        ("framingham", "b16ac44857c37831"),
        ("heart", "40f17dfc4bb1e133"),
        ("uci", "882fddaa5e247293"),
    ],
)
def test_the_first_releases_studies_differ_only_in_wider_ranges(name, digest):
    study = load_study(name).model_dump()
    for key in RELEASED_RANGES.keys() & study["columns"].keys():
        (low, high), column = RELEASED_RANGES[key], study["columns"][key]
        assert column["range"][0] <= low < high <= column["range"][1]
        column["range"] = low, high
    assert Study.model_validate(study).digest.startswith(digest)
