import numpy as np
import pytest

from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.records import Curves, ThresholdRow
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes

STUDY = load_study("framingham")


def test_curves_and_table_match_hand_arithmetic():
    risks = np.repeat([0.05, 0.15, 0.4], [100, 60, 40])
    outcomes = np.concatenate([np.arange(n) < k for n, k in ((100, 4), (60, 10), (40, 16))])
    curves = trace_curves(STUDY, Outcomes.yes_or_no(outcomes), risks)
    assert curves.thresholds == (
        ThresholdRow(threshold=0.1, flagged=500, found=130, missed=20, false_alarms=370),
        ThresholdRow(threshold=0.2, flagged=200, found=80, missed=70, false_alarms=120),
    )
    assert dict(curves.points[1]) == pytest.approx(
        {
            "threshold": 0.2,
            "recall": 16 / 30,
            "specificity": 146 / 170,
            "precision": 0.4,
            "net_benefit": (16 - 24 / 4) / 200,
            "net_benefit_of_flagging_all": (30 - 170 / 4) / 200,
        }
    )
    assert [part.observed.value for part in curves.calibration] == [4 / 100, 10 / 60, 16 / 40]


@pytest.mark.parametrize("n", [11, 25, 60, 300, 20_000])
def test_no_step_of_any_curve_holds_ten_patients_or_fewer(n):
    random = np.random.default_rng(n)
    risks = random.beta(1.5, 3, n)
    curves = trace_curves(STUDY, Outcomes.yes_or_no(random.random(n) < risks), risks)
    below = [int((risks < point.threshold).sum()) for point in curves.points]
    assert np.diff([0, *below, n]).min() > 10
    assert len(below) < 50
    assert set(np.cumsum([part.n_rows for part in curves.calibration])) <= {*below, n}
    assert sum(part.n_rows for part in curves.calibration) == n
    assert {row.threshold for row in curves.thresholds} <= {p.threshold for p in curves.points}


def test_a_rare_outcome_still_gets_a_whole_curve():
    random = np.random.default_rng(0)
    risks = random.beta(1, 200, 20_000)
    assert (
        len(trace_curves(STUDY, Outcomes.yes_or_no(random.random(20_000) < risks), risks).points)
        > 30
    )


def test_one_class_has_no_curves():
    assert (
        trace_curves(STUDY, Outcomes.yes_or_no(np.ones(50)), np.linspace(0.1, 0.9, 50)) == Curves()
    )
