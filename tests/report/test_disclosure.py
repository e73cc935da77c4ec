from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cad_tasks.monitor.records import ModelPerformance
from cad_tasks.report import disclosure
from cad_tasks.report.facts import RISK_BINS, Driver
from tests.report.examples import good_night, observed, performance

NIGHT = good_night()


def test_bands_have_their_edges_share_and_change():
    rows = disclosure.band_rows(NIGHT.cohort, NIGHT.previous_cohort)
    assert [(row.name, row.edges, row.n_rows, row.share) for row in rows] == [
        ("low", "under 10%", 375, 0.75),
        ("intermediate", "10% to under 20%", 0, 0),
        ("high", "20% or more", 125, 0.25),
    ]
    assert [row.change for row in rows] == pytest.approx([-0.05, 0, 0.05])


def test_pre_test_bands_hold_their_upper_edge():
    night = good_night("uci")
    assert [row.edges for row in disclosure.band_rows(night.cohort, None)] == [
        "up to 5%",
        "over 5% to 15%",
        "over 15% to 50%",
        "over 50% to 85%",
        "over 85%",
    ]


def test_ten_patients_are_not_put_in_bands_but_eleven_are():
    ten, eleven = (replace(NIGHT.cohort, bands={"low": n, "high": 1}) for n in (9, 10))
    assert disclosure.band_rows(ten, None) == []
    assert len(disclosure.band_rows(eleven, None)) == 3


@pytest.mark.parametrize(
    "change", [{"bands": {"low": 7, "high": 3}}, {"study": good_night("uci").study}]
)
def test_no_change_is_given_from_a_tiny_cohort_or_from_other_bands(change):
    rows = disclosure.band_rows(NIGHT.cohort, replace(NIGHT.previous_cohort, **change))
    assert [row.change for row in rows] == [None] * 3


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, RISK_BINS - 1), st.integers(0, 30)))
def test_no_bar_is_small_and_no_patient_is_lost(histogram):
    bins = disclosure.risk_bins(replace(NIGHT.cohort, histogram=histogram))
    total = sum(histogram.values())
    assert sum(bin.n_rows for bin in bins) == (total if total > 10 else 0)
    for bin in bins:
        within = [n for place, n in histogram.items() if bin.low <= place / RISK_BINS < bin.high]
        assert bin.n_rows == sum(within) > 10


def test_the_last_bar_does_not_end_at_the_highest_patient():
    for crowd in (10, 40):
        bins = disclosure.risk_bins(replace(NIGHT.cohort, histogram={3: crowd, 42: 1}))
        assert (bins[0].low, bins[-1].high) == (0, 0.9)


def test_a_rare_reason_and_a_small_nights_mean_are_withheld():
    drivers = (Driver("diabetes", True, 10), Driver("sex", True, 11))
    assert disclosure.common_drivers(replace(NIGHT.cohort, drivers=drivers)) == [drivers[1]]
    nights = [replace(NIGHT.nights[0], scored=scored) for scored in (10, 11)]
    assert [night.mean_risk for night in disclosure.trend(nights)] == [None, 0.14]


def test_a_small_models_outcomes_cannot_be_had_by_subtraction():
    sizes = {1: 500, 2: 66, 3: 4}
    models = [ModelPerformance(model_id=i, performance=performance(n)) for i, n in sizes.items()]
    shown = disclosure.newest_models(observed(models=models))
    assert {model: found.n_events for model, found in shown.items()} == {3: None, 2: None, 1: 100}
