import polars as pl
import pytest

from benchmarks.error_rates.cohorts import honest, invented_rows, inverted, shuffled, uci_centres
from benchmarks.error_rates.contradiction import centres_refused, share_refused
from cad_tasks.evaluate.gate.contradiction import find_contradiction
from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")
KNOWN, NEW = invented_rows("framingham", 1500, 0), invented_rows("framingham", 600, 1)


def flipped(rows, n):
    return rows.with_columns(pl.col("outcome") ^ (pl.int_range(pl.len()) < n))


def without_ids(rows):
    return rows.with_columns(patient_id=pl.lit(None, pl.String))


def test_new_patients_are_judged_against_the_known_ones():
    assert find_contradiction(STUDY, NEW, KNOWN) is None
    assert "look inverted" in find_contradiction(STUDY, inverted(NEW, 0), KNOWN)
    assert "look shuffled" in find_contradiction(STUDY, shuffled(NEW, 0), KNOWN)


@pytest.mark.parametrize("known", [pl.DataFrame(), KNOWN.clear(), shuffled(KNOWN, 0), KNOWN[:5]])
def test_with_nothing_to_learn_from_the_directions_catch_an_inversion(known):
    assert find_contradiction(STUDY, NEW, known) is None
    assert "known directions" in find_contradiction(STUDY, inverted(NEW, 0), known)


def test_a_shuffled_first_file_is_left_to_the_gates_checks():
    assert find_contradiction(STUDY, shuffled(NEW, 0), KNOWN.clear()) is None


@pytest.mark.parametrize("spoil", [inverted, shuffled])
@pytest.mark.parametrize("ids", [lambda rows: rows, without_ids])
@pytest.mark.parametrize("n", [200, 1500])
def test_the_same_patients_sent_again_with_other_outcomes(spoil, ids, n):
    reason = find_contradiction(STUDY, ids(spoil(KNOWN[:n], 0)), ids(KNOWN))
    assert f"of the {n:,} patients who were sent before" in reason


def test_the_same_ids_with_corrected_inputs_are_still_judged():
    corrected = KNOWN.with_columns(pl.col("bmi") + 0.1)
    assert find_contradiction(STUDY, corrected, KNOWN) is None
    assert "shuffled" in find_contradiction(STUDY, shuffled(corrected, 0), KNOWN)


def test_intact_old_rows_do_not_hide_spoilt_new_ones():
    assert find_contradiction(STUDY, pl.concat([KNOWN, shuffled(NEW, 0)]), KNOWN)


HONEST = {
    "sent again": KNOWN,
    "a few corrections in the whole file": flipped(KNOWN, 40),
    "the corrections alone": flipped(KNOWN[:20], 20),
    "longer follow-up": KNOWN.with_columns(pl.col("outcome") | (pl.col("true_risk") > 0.1)),
    "events only": NEW.filter("outcome"),
    "no events": NEW.filter(~pl.col("outcome")),
    "another prevalence": pl.concat([NEW.filter("outcome"), NEW.filter(~pl.col("outcome"))[:30]]),
    "another centre that reuses the ids": NEW.with_columns(KNOWN["patient_id"][:600]),
    "a blank column": NEW.with_columns(systolic_bp_mmhg=pl.lit(None, pl.Float64)),
    "no outcome yet": NEW.with_columns(outcome=pl.lit(None, pl.Boolean)),
    "three patients": NEW[:3],
    "nobody": NEW.clear(),
}


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_file_is_not_refused(case):
    assert find_contradiction(STUDY, HONEST[case], KNOWN) is None


@pytest.mark.parametrize(
    "columns", [("sex", "age_years"), ("age_years", "systolic_bp_mmhg", "bmi")]
)
def test_strangers_with_equal_inputs_are_not_taken_for_one_patient(columns):
    study = STUDY.model_copy(update={"columns": {name: STUDY.columns[name] for name in columns}})
    new, known = (without_ids(invented_rows("framingham", 8000, seed)) for seed in (2, 3))
    assert find_contradiction(study, new, known) is None
    assert find_contradiction(study, inverted(new, 0), known)


@pytest.mark.parametrize("band", [(0.2, 1), (0.1, 0.2), (0, 0.1)])
def test_outcomes_of_one_band_alone_rank_poorly_but_are_honest(band):
    patients = invented_rows("framingham", 12_000, 5).filter(pl.col("true_risk").is_between(*band))
    for n in (150, 300, 2000):
        assert find_contradiction(STUDY, patients.sample(n, seed=n), KNOWN) is None


@pytest.mark.slow
def test_error_rates_on_invented_patients():
    cohort = invented_rows("framingham", 20_000, 4)
    for n_new in (15, 40, 300):
        assert share_refused(STUDY, cohort, 1000, n_new, honest, 60) == 0
    assert share_refused(STUDY, cohort, 1000, 300, inverted, 30) == 1
    assert share_refused(STUDY, cohort, 1000, 300, shuffled, 30) >= 0.9


def test_the_uci_centres_load_in_any_order(public_data):
    refusals = centres_refused(uci_centres(public_data), honest)
    assert refusals == {name: [False] * 8 for name in refusals}


def test_known_patients_sent_again_all_as_events_are_not_longer_follow_up():
    assert find_contradiction(STUDY, KNOWN.with_columns(outcome=True), KNOWN)
