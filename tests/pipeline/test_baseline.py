"""A model with no training rows here is watched against the hospital's earlier patients."""

import re

import polars as pl
import pytest

from tests.hospital import patients
from tests.report.reading import words_of

pytestmark = pytest.mark.slow

STUDY = "prevent"
# Both leave most patients within what the equation covers.
LOW_HDL = pl.col("hdl_mg_dl") * 0.7
SWAPPED = pl.col("sex").cast(pl.String).replace({"male": "female", "female": "male"})


def cohort(number, *faults, n=300, **options):
    rows = patients(n, number, f"N{number}-", STUDY, **options)
    return rows.drop("outcome").with_columns(*faults)


def score(hospital, rows, *options):
    """The verdicts of its scores."""
    result = hospital.cadrisk("score", hospital.aside(rows), "--study", STUDY, *options)
    assert result.status == 0, result.err
    return set(result.csv["verdict"].drop_nulls())


def acknowledge(hospital):
    for (finding,) in hospital.sql("SELECT finding_id FROM findings WHERE is_open"):
        assert hospital.cadrisk("findings", "acknowledge", finding, "--reason", "seen").status == 0


def drifted(hospital):
    query = "SELECT file_id FROM findings WHERE is_open AND kind = 'drift' ORDER BY 1"
    return [file_id for (file_id,) in hospital.sql(query)]


def begin(hospital, rows):
    score(hospital, rows)
    acknowledge(hospital)


def test_a_night_names_the_faulty_files_and_what_they_were_compared_with(hospital):
    def night(*files):
        for number, rows in files:
            hospital.send("scoring", f"night-{number}.csv", rows, STUDY)
        hospital.night(documents=len(files) == 3)

    night((1, cohort(1)), (2, cohort(2, LOW_HDL)))
    assert drifted(hospital) == [2]
    acknowledge(hospital)
    night((3, cohort(3)))
    assert hospital.verdict == ("use", "")
    night((4, cohort(4, LOW_HDL)), (5, cohort(5, SWAPPED)), (6, cohort(6)))
    assert drifted(hospital) == [4, 5]
    report = words_of(hospital.report(STUDY))
    assert "differ from this hospital’s earlier patients in HDL" in report
    assert "are compared with this hospital’s earlier patients" in report
    assert "in earlier patients" in report
    assert "in training" not in report
    assert "training cohort" not in report


def test_a_full_baseline_stays_put_so_a_slow_drift_shows(hospital):
    begin(hospital, cohort(1, n=1200))
    # Had it joined, this file would have hidden the next one's shift.
    assert score(hospital, cohort(2, n=6000, systolic_shift=3)) == {"use"}
    assert score(hospital, cohort(3, n=6000, systolic_shift=6)) == {"caution"}


def test_a_few_patients_are_no_baseline(hospital):
    begin(hospital, cohort(1, n=60))
    score(hospital, cohort(2, n=60))
    score(hospital, cohort(3, n=60))
    assert hospital.sql("SELECT DISTINCT file_id FROM drift WHERE distance IS NOT NULL") == [(3,)]


def test_withdrawing_a_bad_first_file_has_the_later_ones_measured_again(hospital):
    begin(hospital, cohort(1, LOW_HDL))
    score(hospital, cohort(2))
    score(hospital, cohort(3, LOW_HDL))
    assert drifted(hospital) == [2]
    assert hospital.cadrisk("files", "withdraw", 1).status == 0
    assert drifted(hospital) == [3]
    assert score(hospital, cohort(4)) == {"use"}


def test_the_files_of_a_model_that_was_lost_can_still_be_measured_again(hospital):
    for rows in (cohort(1), cohort(2), cohort(3), cohort(4, LOW_HDL)):
        score(hospital, rows)
    hospital.workspace.model_file(1).write_bytes(b"")
    assert hospital.cadrisk("files", "withdraw", 1).status == 0
    assert drifted(hospital) == [4]


def test_a_cumulative_feed_s_drifted_rows_never_join_the_baseline(hospital):
    nights = [cohort(1), cohort(2, LOW_HDL, n=2000), cohort(3), cohort(4)]
    for count in range(1, 5):
        score(hospital, pl.concat(nights[:count], how="vertical_relaxed"))
    assert drifted(hospital) == [2]


def test_a_first_file_that_is_mended_leaves_a_fair_baseline(hospital):
    bad_men = pl.when(sex="male").then(400).otherwise("age_years").alias("age_years")
    score(hospital, cohort(1, bad_men))
    begin(hospital, cohort(1))
    assert score(hospital, cohort(2)) == {"use"}
    assert score(hospital, cohort(3, LOW_HDL)) == {"caution"}


def test_a_change_that_is_acknowledged_three_times_running_is_the_new_baseline(hospital):
    begin(hospital, cohort(1))
    for number in (2, 3, 4):
        assert score(hospital, cohort(number, LOW_HDL)) == {"caution"}
        acknowledge(hospital)
    assert score(hospital, cohort(5, LOW_HDL)) == {"use"}
    assert score(hospital, cohort(6)) == {"caution"}


def test_the_baseline_outlasts_an_erasure_and_a_new_definition_and_a_trial_has_it(hospital):
    begin(hospital, cohort(1))
    assert hospital.cadrisk("forget", "N1-1").status == 0
    assert score(hospital, cohort(2), "--model", 1) == {"use"}
    assert score(hospital, cohort(2, LOW_HDL), "--model", 1) == {"caution"}
    hospital.redefine('bmi = { extends = "framingham", may_be_absent = true }', "", STUDY)
    score(hospital, cohort(2, LOW_HDL))
    assert (hospital.champion, drifted(hospital)) == ((2, "equation"), [2])


def test_blanks_that_put_patients_outside_the_equation_are_doubted_until_they_are_filled(hospital):
    begin(hospital, cohort(1))
    half_blank = pl.when(pl.int_range(300) % 2 == 0).then("hdl_mg_dl")
    hospital.send("scoring", "sound.csv", cohort(2), STUDY)
    hospital.send("scoring", "blank.csv", cohort(3, half_blank), STUDY)
    hospital.night()
    message = hospital.one("SELECT message FROM findings WHERE is_open")
    assert re.match(r"blank.csv .* 5\d% of its rows are not covered .*, against \d% in", message)
    hospital.send("scoring", "filled.csv", cohort(3), STUDY)
    hospital.night()
    assert hospital.verdict == ("use", "")
