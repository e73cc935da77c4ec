import numpy as np
import pytest
from scipy.special import expit

from cad_tasks.evaluate.performance import (
    assess,
    calibration_intercept,
    calibration_slope,
    net_benefit,
)
from cad_tasks.evaluate.records import Performance
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes

STUDY = load_study("uci")
# Ten patients each at three risks, with 2, 6 and 7 events. The answers were worked out elsewhere.
RISKS = np.repeat([0.1, 0.5, 0.8], 10)
EVENTS = np.concatenate([np.arange(10) < events for events in (2, 6, 7)])
OUTCOMES = Outcomes.yes_or_no(EVENTS)


def test_calibration_matches_the_worked_example():
    found = assess(STUDY, OUTCOMES, RISKS)
    assert found.calibration_intercept.value == pytest.approx(0.201169, abs=1e-6)
    assert found.calibration_slope.value == pytest.approx(0.635685, abs=1e-6)
    assert found.observed_over_expected.value == pytest.approx(1.071429, abs=1e-6)


@pytest.mark.parametrize(
    ("risks", "threshold", "expected"),
    [(RISKS, 0.3, 0.333333), (RISKS, 0.5, 0.2), (np.ones(30), 0.3, 0.285714), (0 * RISKS, 0.3, 0)],
)
def test_net_benefit_matches_the_worked_example(risks, threshold, expected):
    assert net_benefit(OUTCOMES, risks, threshold).value == pytest.approx(expected, abs=1e-6)


def test_calibration_intervals_cover_the_truth():
    random = np.random.default_rng(0)
    covered = []
    for _ in range(400):
        log_odds = random.normal(-1, 1.2, 400)
        outcomes = Outcomes.yes_or_no(random.random(400) < expit(log_odds))
        intercept = calibration_intercept(outcomes, expit(log_odds - 0.7))
        slope = calibration_slope(outcomes, expit(2 * log_odds))
        covered.append([intercept.low < 0.7 < intercept.high, slope.low < 0.5 < slope.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_ten_patients_are_counted_and_no_more():
    found = assess(STUDY, OUTCOMES[:10], RISKS[:10])
    assert found == Performance(n_rows=10, note=found.note)
    assert "ten or fewer" in found.note


def test_one_class_says_that_auc_is_undefined():
    found = assess(STUDY, Outcomes.yes_or_no(np.zeros(30)), RISKS)
    assert (found.auc, found.calibration_intercept, found.n_events) == (None, None, 0)
    assert "undefined" in found.note
    assert found.observed_over_expected.value == 0


@pytest.mark.parametrize("risks", [np.full(30, 0.4), EVENTS * 0.5 + 0.2, EVENTS * 1.0])
def test_a_slope_that_cannot_be_fitted_is_undefined_and_the_rest_is_stored(risks):
    found = assess(STUDY, OUTCOMES, risks)
    assert found.calibration_slope is None
    assert "slope is undefined" in found.note
    assert Performance.model_validate_json(found.model_dump_json()) == found


@pytest.mark.parametrize(("name", "threshold"), [("framingham", 0.10), ("uci", 0.15)])
def test_net_benefit_is_quoted_at_an_edge_of_the_studys_bands(name, threshold):
    assert assess(load_study(name), OUTCOMES, RISKS).net_benefit_threshold == threshold
