import numpy as np
import polars as pl
import pytest

from cad_tasks.core.small_groups import box, pool_small_groups
from cad_tasks.evaluate.cohort import description
from cad_tasks.evaluate.cohort.description import CohortDescription, describe_cohort
from cad_tasks.evaluate.cohort.importance import gain_ratio
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column, Outcome, Study

STUDY = Study(
    name="clinic",
    title="Clinic",
    outcome=Outcome(label="disease"),
    columns={
        "pressure": Column(label="pressure"),
        "noise": Column(label="noise"),
        "smoker": Column(label="smoking", type="flag"),
        "ecg": Column(label="ECG", type="category", codes={"a": (), "b": (), "c": ()}),
    },
)


def patients(n=400, **columns):
    """The first half has the disease, and a higher pressure. Nothing else matters."""
    random = np.random.default_rng(0)
    outcome = np.arange(n) < n / 2
    invented = {
        "outcome": outcome,
        "pressure": random.normal(130, 10, n) + 15 * outcome,
        "noise": random.normal(size=n),
        "smoker": random.random(n) < 0.4,
        "ecg": pl.Series(random.choice(["a", "b", "c"], n), dtype=pl.String),
    }
    return pl.DataFrame(invented | columns)


def levels(cohort, column):
    (summary,) = (category for category in cohort.categories if category.column == column)
    return {level.name: (level.n_healthy, level.n_diseased) for level in summary.levels}


def test_gain_ratio_matches_quinlans_weather_example():
    outlook = np.repeat([0.0, 1.0, 2.0], [5, 4, 5])
    plays = np.repeat([True, False, True, True, False], [2, 3, 4, 3, 2])
    assert gain_ratio(outlook, plays) == pytest.approx(0.156428, abs=1e-6)


def test_gain_ratio_of_a_single_branch_is_zero():
    assert gain_ratio(np.zeros(4), np.array([True, False, True, False])) == 0


def test_chi_squared_matches_hand_arithmetic():
    smoker = np.repeat([True, False, True, False], [30, 20, 20, 30])
    cohort = describe_cohort(STUDY, patients(100, smoker=smoker), seed=0)
    assert levels(cohort, "smoker") == {"no": (30, 20), "yes": (20, 30)}
    # Each of the four cells is 5 from an expected 25.
    assert cohort.categories[0].chi_squared == pytest.approx(4)
    assert cohort.categories[0].p_value == pytest.approx(0.0455, abs=1e-4)


def test_a_box_has_the_usual_percentiles_of_evenly_spread_values():
    assert list(box(np.arange(101.0)).model_dump().values()) == pytest.approx([5, 25, 50, 75, 95])


def test_a_box_holds_no_patients_own_value():
    values = np.random.default_rng(0).normal(size=21)
    assert not np.isin(list(box(values).model_dump().values()), values).any()


@pytest.mark.parametrize(
    ("sizes", "pools"),
    [
        ({"a": 11, "b": 11}, [["a"], ["b"]]),
        ({"a": 10, "b": 90, "c": 40}, [["a", "c"], ["b"]]),
        ({"a": 6, "b": 90, "c": 6}, [["a", "c"], ["b"]]),
        ({"a": 3, "b": 90, "c": 0}, [["a", "b"]]),
    ],
)
def test_small_groups_are_pooled_with_the_next_smallest(sizes, pools):
    assert pool_small_groups(sizes) == pools


@pytest.mark.parametrize(("rare", "pool"), [("c", "b or c"), (None, "b or not recorded")])
def test_a_small_level_cannot_be_recovered_by_subtraction(rare, pool):
    ecg = [rare] * 7 + ["a"] * 293 + ["b"] * 100
    cohort = describe_cohort(STUDY, patients(ecg=ecg), seed=0)
    assert levels(cohort, "ecg") == {"a": (100, 193), pool: (100, 7)}
    assert "ECG: c" not in cohort.correlations.labels
    (effect,) = (effect for effect in cohort.effects if effect.label == "ECG")
    assert [group.name for group in effect.groups] == ["a", pool]


def test_correlations_do_not_give_a_pooled_level_back():
    # With the outcome's correlations to a and to b, those of c would follow by subtraction.
    cohort = describe_cohort(STUDY, patients(ecg=["c"] * 7 + ["a"] * 293 + ["b"] * 100), seed=0)
    assert "ECG: b" not in cohort.correlations.labels


@pytest.mark.parametrize(
    "columns",
    [
        {"smoker": np.arange(400) < 10},
        {"smoker": np.full(400, True)},
        {"smoker": pl.Series([None] * 400, dtype=pl.Boolean)},
        {"noise": np.where(np.arange(400) < 10, 3.0, 0.0)},
        {"noise": pl.Series([None] * 400, dtype=pl.Float64)},
        {"noise": [None] * 190 + list(np.arange(210.0))},
    ],
    ids=["ten smoke", "constant", "blank flag", "ten differ", "blank number", "ten known events"],
)
def test_a_column_that_would_describe_a_small_group_appears_only_in_a_note(columns):
    label = STUDY.columns[next(iter(columns))].label
    cohort = describe_cohort(STUDY, patients(**columns), seed=0)
    assert label not in cohort.model_dump_json(exclude={"notes"})
    assert label in cohort.notes[0]
    assert cohort.importance[0].label == "pressure"


@pytest.mark.parametrize("rows", [patients(0), patients(20), patients(outcome=np.arange(400) < 10)])
def test_too_few_of_an_outcome_gives_only_a_count_and_a_note(rows):
    cohort = describe_cohort(STUDY, rows, seed=0)
    assert cohort.model_dump(exclude_defaults=True).keys() == {"n_rows", "notes"}


def test_the_smallest_cohort_that_can_be_described_is():
    assert describe_cohort(STUDY, patients(22), seed=0).numbers[0].label == "pressure"


def test_every_ranking_finds_the_one_predictor_that_matters():
    cohort = describe_cohort(STUDY, patients(), seed=0)
    gains = {entry.label: entry.gain_ratio for entry in cohort.importance}
    assert cohort.importance[0].label == cohort.effects[0].label == max(gains, key=gains.get)
    assert cohort.effects[0].label == "pressure"
    assert gains["noise"] == 0
    low, _, high = cohort.effects[0].groups
    assert low.effect.q3 < 0 < high.effect.q1


def test_a_description_repeats_and_survives_json():
    cohort = describe_cohort(STUDY, patients(), seed=3)
    again = describe_cohort(STUDY, patients(), seed=3)
    assert CohortDescription.model_validate_json(cohort.model_dump_json()) == again


def test_a_large_cohort_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(description, "MAX_TABULATED", 300)
    monkeypatch.setattr(description, "MAX_MODELLED", 200)
    cohort = describe_cohort(STUDY, patients(400), seed=0)
    assert cohort.n_rows == sum(map(sum, levels(cohort, "smoker").values())) == 300
    assert "300 of 400" in cohort.notes[0]
    assert "200" in cohort.notes[1]


def test_heart_csv_is_described_as_its_paper_describes_it(public_data):
    # "Advanced machine learning techniques for cardiovascular disease early detection and
    # diagnosis", under exploratory data analysis.
    study, path = load_study("heart"), public_data / "heart.csv"
    batches = Validation(study, "training", read_table(path, study, "training"), path.name)
    cohort = describe_cohort(study, pl.concat(batch.rows for batch in batches), seed=0)

    age, (women, men) = cohort.numbers[0], cohort.categories[0].levels
    assert (age.healthy.median, age.diseased.median) == (51, 57)
    assert (women.prevalence, men.prevalence) == pytest.approx((0.2591, 0.6317), abs=1e-4)
    place = cohort.correlations.labels.index
    with_peak_rate = cohort.correlations.matrix[place("peak heart rate")]
    assert (with_peak_rate[place("age")], with_peak_rate[place("outcome")]) == (-0.38, -0.4)
