from dataclasses import replace

import pytest

from cad_tasks.report.facts import Counts, Facts, Failure, File
from cad_tasks.report.verdict import judge
from tests.report.examples import (
    EVIDENCE,
    TONIGHT,
    drift,
    good_night,
    observed,
    quiet_night,
    with_champion,
    with_cohort,
)

GOOD = good_night()
SLIPPED = observed(calibration_slip="Risks have been too low.")
USELESS = EVIDENCE.model_copy(update={"prevalence_log_loss": 0.37})
REFUSED = File("tuesday.csv", "scoring", problem="The column `sex` is absent.")


def failed(stage, facts=GOOD):
    return replace(facts, failures=(Failure(stage, "No space left on device"),))


@pytest.mark.parametrize(
    "facts",
    [
        GOOD,
        quiet_night(GOOD),
        with_champion(GOOD, is_pinned=True, was_rebuilt=True),
        replace(GOOD, observed=observed(is_selective=True)),
        replace(GOOD, counts=Counts(received=100, scored=90, quarantined=10)),
    ],
)
def test_nights_that_earn_plain_use(facts):
    verdict = judge(facts)
    assert (verdict.level, verdict.reasons) == ("use", ())


@pytest.mark.parametrize(
    ("facts", "level", "finding"),
    [
        (failed("definition", Facts("uci", 1, TONIGHT)), "do_not_use", "could not be read"),
        (failed("run"), "do_not_use", "The run failed: No space left on device."),
        (failed("score"), "do_not_use", "Scoring failed"),
        (failed("load", quiet_night(GOOD)), "do_not_use", "Loading failed"),
        (failed("load"), "caution", "Loading failed"),
        (failed("train"), "caution", "Training failed"),
        (failed("monitor"), "caution", "Monitoring failed"),
        (replace(GOOD, champion=None), "do_not_use", "No model"),
        (with_champion(good_night("heart"), is_public=True), "do_not_use", "heart.csv"),
        (with_cohort(good_night("heart"), is_by_public_model=True), "do_not_use", "newest scores"),
        (with_champion(GOOD, is_public=True), "caution", "Framingham Heart Study"),
        (with_champion(GOOD, is_synthetic=True), "caution", "synthetic"),
        (replace(GOOD, is_synthetic=True), "caution", "synthetic"),
        (with_champion(GOOD, evidence=USELESS, is_pinned=True), "do_not_use", "no better than"),
        (replace(GOOD, observed=SLIPPED), "do_not_use", "too low"),
        (with_cohort(GOOD, drift=drift("systolic_bp_mmhg")), "caution", "in systolic pressure."),
        (replace(GOOD, gate_ground="failed_checks"), "caution", "no longer support"),
        (replace(GOOD, files=(REFUSED,)), "caution", "tuesday.csv"),
        (replace(quiet_night(GOOD), is_overdue=True), "caution", "since 9 March 2026"),
        (replace(GOOD, counts=Counts(1100, 80, 20, duplicate=1000)), "caution", "rows, 20% were"),
        (with_champion(GOOD, model_id=2), "caution", "an earlier model"),
    ],
)
def test_each_rule_gives_its_verdict_and_says_what_to_do(facts, level, finding):
    verdict = judge(facts)
    (reason,) = verdict.reasons
    assert verdict.level == level
    assert finding in reason.finding
    assert verdict.summary == f"{reason.finding} {reason.action}" != f"{reason.finding} "


def test_a_slip_under_earlier_models_asks_only_for_caution():
    refitted = with_cohort(with_champion(GOOD, model_id=2), model_id=2)
    assert judge(replace(refitted, observed=SLIPPED)).level == "caution"


def test_a_quiet_night_still_tells_of_the_newest_scores_drift():
    verdict = judge(quiet_night(with_cohort(GOOD, drift=drift("bmi"))))
    assert verdict.level == "caution"
    assert "scored on 9 March 2026 differ" in verdict.summary


def test_only_three_reasons_are_given_and_the_gravest_comes_first():
    facts = replace(
        failed("train"), files=(REFUSED,), is_overdue=True, is_synthetic=True, observed=SLIPPED
    )
    verdict = judge(facts)
    assert verdict.level == "do_not_use"
    assert [reason.level for reason in verdict.reasons] == ["do_not_use", "caution", "caution"]
    assert len(verdict.lesser_reasons) == 2


def test_many_failures_of_one_stage_are_one_reason():
    failures = tuple(Failure("load", f"file {number} is unreadable") for number in range(5))
    verdict = judge(replace(with_cohort(GOOD, drift=drift("bmi")), failures=failures))
    assert [reason.finding[:14] for reason in verdict.reasons] == [
        "Loading failed",
        "The patients s",
    ]
