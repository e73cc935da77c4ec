import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.error_rates.cohorts import invented_rows, read_rows
from benchmarks.error_rates.drift import nightly_alerts
from cad_tasks.monitor.drift import DRIFT_SCHEMA, Reference
from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")


def scored(n, seed, **options):
    return invented_rows("framingham", n, seed, **options).rename({"true_risk": "risk"})


TRAINING, NEW = scored(2000, 0), scored(500, 1)


def alerts(new, training=TRAINING):
    drift = Reference(STUDY, training).compare(new).filter("is_alert")
    return dict(drift.select("column_name", "description").rows())


def test_one_row_for_each_input_and_the_risk():
    drift = Reference(STUDY, TRAINING).compare(NEW)
    assert drift.schema == DRIFT_SCHEMA
    assert drift["column_name"].to_list() == [*STUDY.predictors, "risk"]
    assert not drift["is_alert"].any()
    distances = dict(drift.select("column_name", "distance").rows())
    expected = stats.ks_2samp(NEW["age_years"], TRAINING["age_years"]).statistic
    assert distances["age_years"] == pytest.approx(expected)
    assert distances["diabetes"] == pytest.approx(
        abs(NEW["diabetes"].mean() - TRAINING["diabetes"].mean())
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (pl.col("systolic_bp_mmhg") + 15, "systolic pressure: mean 14"),
        ((pl.col("bmi") - 26) * 2 + 26, "body mass index: mean 26"),
        (pl.lit(None, pl.Float64).alias("glucose_mg_dl"), "glucose: missing in 100%, against"),
        (pl.lit(True).alias("diabetes"), "diabetes: yes in 100%, against 3% in training"),
        (pl.lit("male").alias("sex"), "in training"),
        (pl.col("risk").sqrt(), "risk: mean 3"),
    ],
)
def test_a_changed_column_is_named_and_no_other(change, words):
    found = alerts(NEW.with_columns(change))
    assert list(found) == [change.meta.output_name()]
    assert words in found[change.meta.output_name()]


def test_an_optional_column_that_is_absent_is_no_drift():
    (optional,) = (name for name, column in STUDY.predictors.items() if column.may_be_absent)
    without = NEW.with_columns(pl.lit(None, pl.Float64).alias(optional))
    assert alerts(without) == alerts(NEW, training=without) == {}


def test_nor_is_it_where_only_some_of_the_files_lack_it():
    def in_files(rows, size, blank):
        file_id = pl.int_range(pl.len()) // size
        education = pl.when(~blank).then("education")
        return rows.with_columns(file_id=file_id).with_columns(education=education)

    every_other_file = pl.col("file_id") % 2 == 0
    assert alerts(in_files(NEW, 100, every_other_file)) == {}
    assert alerts(NEW, training=in_files(TRAINING, 100, every_other_file)) == {}

    every_other_row = pl.int_range(pl.len()) % 2 == 0
    assert list(alerts(in_files(NEW, 100, every_other_row))) == ["education"]
    assert alerts(in_files(NEW, 1, every_other_row), in_files(TRAINING, 100, every_other_row)) == {}


def test_swapped_sex_codes_show_in_the_links_to_other_columns(public_data):
    cohort = read_rows(STUDY, public_data / "framingham.csv").with_columns(risk=0.15)
    training, rest = cohort.head(3000), cohort.tail(1200)
    # As many men as women, so that their shares give nothing away.
    new = rest.filter(pl.int_range(pl.len()).over("sex") < 150)
    swapped = pl.col("sex").cast(pl.String).replace({"male": "female", "female": "male"})
    assert alerts(new, training) == {}
    assert "codes were swapped" in alerts(new.with_columns(swapped), training)["sex"]


def test_a_shift_that_is_real_but_small_raises_no_alert():
    assert alerts(scored(50_000, 2, systolic_shift=2), scored(20_000, 3)) == {}


def test_a_few_distinct_risks_are_not_distant_from_their_out_of_fold_neighbours():
    risk = pl.when("current_smoker").then(0.2).otherwise(0.1)
    by_fold = pl.Series(np.random.default_rng(0).normal(0, 0.003, TRAINING.height))
    assert alerts(NEW.with_columns(risk=risk), TRAINING.with_columns(risk=risk + by_fold)) == {}


@pytest.mark.parametrize("n", [0, 1, 10])
def test_ten_patients_or_fewer_are_not_described(n):
    drift = Reference(STUDY, TRAINING).compare(scored(n, 1, systolic_shift=80))
    assert drift["distance"].is_null().all()
    assert drift["description"].str.ends_with("too few patients to compare").all()


def test_a_column_that_was_constant_in_training_can_drift():
    training = TRAINING.with_columns(education=1.0)
    assert alerts(NEW.with_columns(education=1.0), training) == {}
    assert list(alerts(NEW, training)) == ["education"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "n_training", "n_new", "nights"),
    [
        ("framingham", 300, 20, 40),
        ("framingham", 300, 500, 40),
        ("framingham", 300, 200_000, 10),
        ("framingham", 4000, 200_000, 10),
        ("alizadeh", 300, 500, 20),
    ],
)
def test_the_training_population_raises_an_alert_on_at_most_one_night_in_twenty(
    name, n_training, n_new, nights
):
    assert sum(map(bool, nightly_alerts(name, n_training, n_new, nights))) <= 0.05 * nights


@pytest.mark.parametrize("n_training", [300, 4000])
def test_15_mmhg_in_500_patients_is_caught_and_named(n_training):
    nights = nightly_alerts("framingham", n_training, 500, nights=15, systolic_shift=15)
    assert ["systolic_bp_mmhg" in columns for columns in nights] == [True] * 15
