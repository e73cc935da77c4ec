from dataclasses import replace

import pytest

from cad_tasks.monitor.file_findings import FaultyFile, SentFile, is_followed, quarantined
from cad_tasks.monitor.model_findings import ModelFacts, doubts_about, model_findings
from cad_tasks.monitor.night_findings import Failure, failed_stages, slipped_calibration
from cad_tasks.monitor.verdict import Finding, Verdict
from cad_tasks.study.catalogue import load_study
from tests.report.examples import observed

FRAMINGHAM, HEART = load_study("framingham"), load_study("heart")


def sent(name, run_id, is_from_inbox=True):
    return SentFile(run_id, name, "scoring", name, is_from_inbox, run_id)


@pytest.mark.parametrize(
    ("stage", "has_scored", "severity", "words"),
    [
        ("definition", True, "do_not_use", "could not be read"),
        ("run", True, "do_not_use", "The run failed: No space left on device."),
        ("score", True, "do_not_use", "Scoring failed"),
        ("load", False, "do_not_use", "Loading failed"),
        ("load", True, "caution", "Loading failed"),
        ("train", True, "caution", "Training failed"),
        ("monitor", True, "caution", "Monitoring failed"),
    ],
)
def test_each_failed_stage_has_its_severity(stage, has_scored, severity, words):
    (found,) = failed_stages([Failure(stage, "No space left on device")], 1, has_scored)
    assert (found.severity, words in found.message) == (severity, True)


def test_many_failures_of_one_stage_are_one_finding():
    (found,) = failed_stages([Failure("load", f"fault {n}") for n in range(5)], 1, True)
    assert found.message == "Loading failed 5 times, first with: fault 0."


@pytest.mark.parametrize(
    ("study", "facts", "severity", "words"),
    [
        (HEART, {"is_public": True}, "do_not_use", "heart.csv"),
        (HEART, {"is_public": True, "is_champion": False}, "do_not_use", "An earlier model"),
        (FRAMINGHAM, {"is_public": True}, "caution", "Framingham Heart Study"),
        (FRAMINGHAM, {"is_synthetic": True}, "caution", "synthetic"),
        (FRAMINGHAM, {"is_uninformative": True}, "do_not_use", "no better than"),
        (FRAMINGHAM, {"withdrawn_file_ids": [4]}, "do_not_use", "file 4"),
        (FRAMINGHAM, {"auc": 0.96}, "caution", "too good"),
        (HEART, {"auc": 0.995}, "do_not_use", "too good"),
        (HEART, {"is_unproven": True, "is_uninformative": True}, "caution", "do not yet show"),
        (HEART, {"is_unproven": True, "auc": 1.0}, "caution", "do not yet show"),
    ],
)
def test_each_doubt_about_a_model_has_its_severity(study, facts, severity, words):
    (found,) = model_findings({7: doubts_about(ModelFacts(7, study, **facts), study)})
    assert (found.severity, found.touched_model_ids) == (severity, [7])
    assert words in found.message


@pytest.mark.parametrize("facts", [{"is_pinned": True}, {"is_champion": False}, {"auc": 0.96}])
def test_a_sound_model_raises_no_doubt(facts):
    assert doubts_about(ModelFacts(1, HEART, **facts), HEART) == []


def test_a_slip_under_earlier_models_asks_only_for_caution():
    slipped = observed(calibration_slip="Risks have been too low.")
    severities = [next(slipped_calibration(slipped, champion)).severity for champion in (1, 2)]
    assert severities == ["do_not_use", "caution"]
    assert list(slipped_calibration(observed(is_selective=True), 1)) == []


@pytest.mark.parametrize(
    ("n_bad", "n_left", "n_accepted", "is_open"),
    [(10, 10, 90, False), (20, 20, 80, True), (20, 10, 80, False), (1, 1, 3, False)],
)
def test_bad_rows_count_from_a_tenth_of_the_new_ones(n_bad, n_left, n_accepted, is_open):
    faulty = FaultyFile(sent("a.csv", 1), n_bad, n_left, has_ids=True)
    assert bool(list(quarantined(faulty, n_accepted))) == is_open


@pytest.mark.parametrize(
    ("good", "expected"),
    [
        ([sent("anything.csv", 3)], True),
        ([sent("anything.csv", 2)], False),
        ([sent("anything.csv", 3, is_from_inbox=False)], False),
        ([sent("north 1 May.csv", 1), sent("south 3 May.csv", 3)], False),
        ([sent("north 1 May.csv", 1), sent("North_2027-06-01_fixed.xlsx", 3)], True),
    ],
)
def test_which_later_file_comes_from_the_same_feed(good, expected):
    assert is_followed(sent("north 2 May.csv", 2), good) == expected


def test_only_three_reasons_are_given_and_the_gravest_comes_first():
    mild = Finding("drift", "caution", "Mild.", "Look.")
    verdict = Verdict.of([*[mild] * 4, replace(mild, severity="do_not_use", message="Grave.")])
    assert (verdict.level, len(verdict.lesser_reasons)) == ("do_not_use", 2)
    assert verdict.summary.startswith("Grave. Look. Mild. Look. Mild. Look. `cadrisk findings")


def test_what_was_acknowledged_of_one_import_does_not_cover_the_next():
    def key(model_id, **facts):
        doubts = doubts_about(ModelFacts(model_id, HEART, **facts), HEART)
        return model_findings({model_id: doubts})[0].key

    assert key(1, is_imported=True) != key(2, is_imported=True)
    assert key(1, is_synthetic=True) == key(2, is_synthetic=True)
