import re
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

from cad_tasks.core.errors import UsageError
from cad_tasks.evaluate.groups import subgroup_members
from cad_tasks.ingest.drafting.draft import draft_definition
from cad_tasks.study.catalogue import read_study
from cad_tasks.study.frames import feature_matrix
from tests.ingest.cohort_files import load

N = 200


def drafted(folder, path, outcome, disease=None, horizon=None):
    text = draft_definition("own", path, outcome, disease, horizon)
    (folder / "own.toml").write_text(text, "utf-8")
    return text, read_study(folder / "own.toml")


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("clinic")
    is_ill = rng.random(N) < 0.4
    pl.DataFrame(
        {
            "Hospital No": [f"{n:06}" for n in rng.permutation(N)],
            "Surname": rng.choice(["Marker-A", "Marker-B"], N),
            "Ref": rng.permutation(N) + 10**6,
            "DOB": pl.Series(rng.integers(-9_000, 3_000, N)).cast(pl.Date),
            "Visit date": [date(2024, 3, 14)] * N,
            "Site": rng.choice(["North", "South"], N),
            "Sex": rng.choice(["M", "F"], N),
            "Smoker": rng.choice(["Y", "N", "NA"], N),
            "Valve": rng.choice(["None", "mild", "severe"], N),
            "Cholesterol (mmol/L)": rng.normal(5.5, 0.8, N).round(1),
            "CRP": [999.0, *rng.lognormal(1, 0.9, N - 1).round(1)],
            "Risk": rng.random(N).round(2),
            'Давление "x"\n[rules]': rng.normal(0, 1, N).round(2),
            "History": [f"Marker, seen {n} times" for n in range(N)],
            "Stenosis": np.where(is_ill, 70, 10) + rng.integers(0, 25, N),
            "Stent": is_ill & (rng.random(N) < 0.7),
            "Dose": pl.Series(np.where(is_ill, rng.random(N).round(2), np.nan), nan_to_null=True),
            "Country": ["UK"] * N,
            "Angiogram": np.where(is_ill, "Abnormal", "Normal"),
        }
    ).write_csv(path := folder / "clinic.csv", separator=";", decimal_comma=True)
    return path, *drafted(folder, path, "angiogram")


def test_types_codes_and_identity_are_guessed(clinic):
    _, _, study = clinic
    assert {name: column.type for name, column in study.predictors.items()} == {
        "age_years": "number",
        "sex": "category",
        "smoker": "flag",
        "valve": "category",
        "cholesterol_mmol_l": "number",
        "crp": "number",
        "risk_input": "number",
        "column_7": "number",
    }
    assert study.columns["valve"].levels == ("none", "mild", "severe")
    assert study.columns["cholesterol_mmol_l"].unit == "mmol/L"
    assert study.outcome.disease == ("Abnormal",)
    identity = study.identity
    assert identity.patient_id + identity.examined_on + identity.centre == (
        *("Hospital No", "Visit date", "Site"),
    )


@pytest.mark.parametrize(
    ("header", "why"),
    [
        *((header, "it looks like an identifier") for header in ("Surname", "Ref")),
        ("History", "it looks like free text"),
        *((header, "it gives away the outcome") for header in ("Stenosis", "Stent", "Dose")),
        ("Country", "it has one value"),
    ],
)
def test_columns_are_left_out_with_the_reason(clinic, header, why):
    _, text, _ = clinic
    assert f'Left out: "{header}", because {why}' in text
    assert "Marker" not in text


def test_the_draft_loads_its_own_file_but_for_the_stray_value(clinic):
    path, _, study = clinic
    assert load(path, study).broken == []
    assert load(path, study)["crp"][0] is None


@pytest.mark.parametrize(("header", "values"), [("result", "12"), ("disease free", "01")])
def test_it_asks_which_value_is_disease(tmp_path, header, values):
    rows = "".join(f"{n},{40 + n},{values[n % 2]}\n" for n in range(1, 9))
    (path := tmp_path / "a.csv").write_text(f"id,age,{header}\n{rows}")
    for unhelpful in (None, "7"):
        with pytest.raises(UsageError, match="--disease"):
            draft_definition("own", path, header, unhelpful)
    loaded = load(path, drafted(tmp_path, path, header, disease=values[0])[1])
    assert loaded["outcome"] == [False, True] * 4
    assert loaded["patient_id"] == [None] * 8


def test_an_unexplained_outcome_is_not_taken_for_health(tmp_path):
    rows = "".join(f"{40 + n},{result}\n" for n, result in enumerate("00112209"))
    (path := tmp_path / "a.csv").write_text(f"age,result\n{rows}")
    text, study = drafted(tmp_path, path, "result", disease="1,2")
    assert 'Add each of ["9"]' in text
    assert load(path, study).broken == [(9, "outcome", "9")]


@pytest.mark.parametrize(
    ("name", "outcome", "told"),
    [
        ("My Study", "angiogram", "cannot be called"),
        ("own", "angio", "No column is headed"),
        ("own", "CRP", "An outcome needs 2 to 20"),
    ],
)
def test_wrong_usage(clinic, name, outcome, told):
    with pytest.raises(UsageError, match=told):
        draft_definition(name, clinic[0], outcome)


def test_the_documented_walk_through(public_data, tmp_path):
    path = public_data / "cardio_train.csv"
    text, _ = drafted(tmp_path, path, "cardio")
    page = (Path(__file__).parents[3] / "docs" / "studies.md").read_text("utf-8")
    edit = re.search(r"```toml\s+(\[columns.gender].*?)```", page, re.DOTALL)[1]
    edited = re.sub(r"\[columns.gender].*?\n\n", edit + "\n", text, flags=re.DOTALL)
    (tmp_path / "own.toml").write_text(edited, "utf-8")
    study = read_study(tmp_path / "own.toml")
    rows = load(path, study).rows

    assert f"{rows.height:,} rows" in page
    assert rows.select("patient_id", "age_years", "gender").row(0) == ("0", 50.35729, "male")
    assert rows.select(
        (pl.col("ap_lo").is_between(10, "ap_hi") & (pl.col("ap_hi") <= 370)).all()
    ).item()
    learner = HistGradientBoostingClassifier(max_iter=30, random_state=0)
    outcomes = rows["outcome"].to_numpy()
    aucs = cross_val_score(learner, feature_matrix(study, rows), outcomes, cv=2, scoring="roc_auc")
    assert aucs.mean() == pytest.approx(0.80, abs=0.01)


def test_cells_with_percent_signs_are_drafted_as_percentages(tmp_path):
    lines = ["EF,outcome", *(f"{30 + n % 35}%,{n % 2}" for n in range(70))]
    (path := tmp_path / "echo.csv").write_text("\n".join(lines), "utf-8")
    _, study = drafted(tmp_path, path, "outcome")
    assert study.columns["ef"].unit == "%"
    assert load(path, study)["ef"][:2] == [30, 31]


def written(folder, **columns):
    pl.DataFrame(columns).write_csv(path := folder / "cohort.csv")
    return path


def test_the_sickest_new_patients_pass_and_the_impossible_do_not(tmp_path):
    rng = np.random.default_rng(0)
    usual = {"sbp": 130, "chol": 210, "lipids": 210, "troponin": 20}
    columns = {name: rng.normal(mean, mean / 10, N).round() for name, mean in usual.items()}
    _, study = drafted(tmp_path, written(tmp_path, **columns, cad=rng.random(N) < 0.3), "cad")
    new = written(
        tmp_path,
        sbp=[45, 120, 120, 1200, 120],
        chol=[645, 200, 999, 200, 200],
        lipids=[645, 200, 999, 200, -5],
        troponin=[1500, 0, 20, 20, 20],
    )
    loaded = load(new, study, "scoring")
    assert loaded.broken == [(5, "sbp", "1200"), (6, "lipids", "-5")]
    assert loaded["lipids"] == loaded["chol"] == [645, 200, None]


def test_limits_units_and_both_pressures_in_a_cell_are_numbers(tmp_path):
    path = written(
        tmp_path,
        age=["> 89", *(str(40 + n) for n in range(39))],
        RR=[f"{120 + n}/{70 + n // 2}" for n in range(40)],
        crp=["<0.5" if n % 3 == 0 else f"{n / 4}" for n in range(40)],
        lactate=[f"{1 + n / 10} mmol/L" for n in range(40)],
        stenosis=["<50", "50-70", ">70", "<50"] * 10,
        event=[0, 1, 1, 0, 0] * 8,
    )
    loaded = load(path, drafted(tmp_path, path, "event")[1])
    inputs = ("age", "systolic_bp_mmhg", "diastolic_bp_mmhg", "crp", "lactate", "stenosis")
    assert loaded.rows.select(inputs).row(0) == (89, 120, 70, 0.5, 1, "<50")
    assert loaded.broken == []


@pytest.mark.parametrize(
    ("header", "per_year", "key"),
    [
        ("chd_days", 365, "days"),
        ("futime", 365, "days"),
        ("Time", 1, "years"),
        ("follow_up_days", 365, "days"),
    ],
)
def test_a_horizon_finds_the_time_of_follow_up_but_not_a_duration(tmp_path, header, per_year, key):
    rng = np.random.default_rng(0)
    years, has_diabetes = rng.exponential(20, N), rng.random(N) < 0.3
    columns = {
        "diabetes": has_diabetes,
        "diabetes_years": has_diabetes * rng.integers(1, 30, N),
        "chd": years < 12,
        "died": rng.random(N) < 0.2,
    }
    path = written(tmp_path, **columns, **{header: (per_year * years.clip(0, 12)).round(2)})
    _, study = drafted(tmp_path, path, "chd", horizon=10)
    assert getattr(study.outcome, f"follow_up_{key}_aliases") == (header,)
    assert list(study.predictors) == ["diabetes", "diabetes_years"]
    loaded = load(path, study)
    assert max(loaded["follow_up_days"]) == pytest.approx(12 * 365, abs=4)
    assert loaded["died"] == columns["died"].tolist()

    in_months = written(tmp_path, **columns, time=12 * years.clip(0, 12))
    with pytest.raises(UsageError, match="may be in months"):
        draft_definition("own", in_months, "chd", horizon_years=10)


def test_a_horizon_finds_the_dates_of_follow_up(tmp_path):
    days = {"Baseline date": 15_000, "Last contact": 19_000}
    dates = {header: pl.Series(range(day, day + 40)).cast(pl.Date) for header, day in days.items()}
    path = written(tmp_path, **dates, age=range(40, 80), chd=[0, 1] * 20)
    _, study = drafted(tmp_path, path, "chd", horizon=10)
    assert (*study.identity.examined_on, *study.outcome.date_aliases) == tuple(days)
    assert study.outcome.label == "chd within 10 years"


@pytest.mark.parametrize("horizon", [None, 10])
def test_framingham_is_drafted_with_nothing_from_afterwards(public_data, tmp_path, horizon):
    path = public_data / "frmgham2.csv"
    _, study = drafted(tmp_path, path, "ANYCHD", horizon=horizon)
    assert set(study.predictors) == {
        *("sex", "totchol", "age", "sysbp", "diabp", "cursmoke", "cigpday", "bmi", "diabetes"),
        *("bpmeds", "heartrte", "glucose", "educ", "prevstrk", "prevhyp"),
    }
    assert study.outcome.follow_up_days_aliases == (("TIMECHD",) if horizon else ())
    well = pl.read_csv(path, infer_schema_length=None).filter(PERIOD=1, PREVCHD=0)
    assert load(path, study)["patient_id"] == well["RANDID"].cast(pl.String).to_list()


def test_the_western_collaborative_study_is_drafted_whole(public_data, tmp_path):
    _, study = drafted(tmp_path, path := public_data / "wcgs.csv", "chd69", horizon=8)
    assert not {"time169", "typechd"} & study.columns.keys()
    assert study.outcome.follow_up_days_aliases == ("time169",)
    assert load(path, study).rows.height == 3154


@pytest.mark.parametrize(
    ("header", "codes", "groups"),
    [
        ("Sex", ("F", "M"), ("Women", "Men")),
        ("male", (0, 1), ("Women", "Men")),
        ("is_female", (1, 0), ("Women", "Men")),
        ("gender", (2, 1), ("Sex 2", "Sex 1")),
        ("sex", (0, 1), ("Sex 0", "Sex 1")),
    ],
)
def test_a_draft_is_judged_by_sex_and_by_age(tmp_path, header, codes, groups):
    rng = np.random.default_rng(0)
    sexes, ages = np.repeat(codes, [80, 120]), rng.permutation(np.repeat(range(40, 80), 5))
    cohort = pl.DataFrame({header: sexes, "AGE": ages, "cad": rng.integers(0, 2, N)})
    cohort.write_csv(path := tmp_path / "cohort.csv")
    _, study = drafted(tmp_path, path, "cad")
    members = subgroup_members(study, load(path, study).rows)
    assert {by: {name: who.sum() for name, who in of.items()} for by, of in members.items()} == {
        "Sex": dict(zip(groups, (80, 120), strict=True)),
        "Age": {"Under 50": 50, "50 to 59": 50, "60 and over": 100},
    }
