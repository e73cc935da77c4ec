"""An id belongs to its centre."""

import polars as pl
import pytest

from tests.hospital import changed, patients

pytestmark = pytest.mark.slow

NORTH, SOUTH = (
    patients(200, seed).with_columns(centre=pl.lit(name))
    for seed, name in ((1, "North"), (2, "South"))
)
OF_P1 = "SELECT centre, file_id FROM latest_scores WHERE patient_id = 'P1' ORDER BY 1"


def score_both(hospital):
    hospital.send("scoring", "a.csv", NORTH)
    hospital.send("scoring", "b.csv", SOUTH)
    hospital.night()


def test_two_centres_that_count_from_1_both_train(hospital):
    hospital.send("training", "a.csv", pl.concat([NORTH, SOUTH.head(100)]))
    hospital.send("training", "b.csv", SOUTH)
    hospital.night()
    assert hospital.counts(2) == (200, 100, 0, 100)
    assert hospital.sql(
        "SELECT centre, count(*), max(patient_id) FROM heart_training GROUP BY 1 ORDER BY 1"
    ) == [("North", 200, "P99"), ("South", 200, "P99")]


def test_each_centres_patient_has_their_own_score_correction_and_outcome(trained):
    score_both(trained)
    trained.send("scoring", "c.csv", changed(SOUTH, "P1", age_years=88).head(2))
    trained.send("outcomes", "a.csv", SOUTH["patient_id", "centre", "outcome"])
    trained.send("outcomes", "b.csv", NORTH["patient_id", "outcome"].head(1))
    trained.night()

    assert trained.sql(OF_P1) == [("North", 2), ("South", 6)]
    assert trained.one("SELECT n_rows, n_events FROM observed_performance") == (
        200,
        SOUTH["outcome"].sum(),
    )
    assert "add a centre column" in trained.one("SELECT message FROM quarantine")


def test_an_id_that_one_centre_alone_has_needs_no_centre(trained):
    trained.send("scoring", "a.csv", NORTH.drop("centre"))
    trained.send("scoring", "b.csv", changed(NORTH, "P1", age_years=88))
    trained.send("scoring", "c.csv", changed(NORTH, "P1", age_years=89).drop("centre"))
    trained.night()
    assert (trained.one("SELECT count(*) FROM scores"), trained.sql(OF_P1)) == (202, [(None, 4)])


def test_a_study_can_say_that_ids_are_shared(trained):
    trained.redefine("[identity]", "[identity]\nids_are_shared = true")
    score_both(trained)
    assert trained.sql(OF_P1) == [("South", 3)]


def test_forgetting_an_id_that_fits_two_patients_asks_for_the_centre(trained):
    score_both(trained)
    asked = trained.cadrisk("forget", "P1")
    assert (asked.status, "--centre" in asked.err, len(trained.sql(OF_P1))) == (1, True, 2)

    erased = trained.cadrisk("forget", "P1", "--centre", "north")
    assert ("a.csv" in erased.out, "b.csv" in erased.out) == (True, False)
    trained.send("scoring", "c.csv", changed(pl.concat([NORTH, SOUTH]), "P1", age_years=88))
    trained.night()
    assert trained.sql(OF_P1) == [("South", 4)]


def test_rows_that_fit_two_patients_are_a_doubt_until_they_come_with_their_centre(trained):
    score_both(trained)
    older = SOUTH.head(20).with_columns(pl.col("age_years") + 1)
    trained.send("scoring", "c.csv", older.drop("centre"))
    trained.night()
    assert trained.one("SELECT count(*) FROM latest_scores WHERE is_stale") == 40
    assert (4,) in trained.sql("SELECT file_id FROM findings WHERE is_open")

    trained.send("scoring", "d.csv", older)
    trained.night()
    assert trained.sql("SELECT file_id FROM findings WHERE is_open") == []

    trained.cadrisk("forget", "P1", "--centre", "south")
    assert trained.sql("FROM quarantine WHERE patient_id = 'P1'") == []


def test_a_refused_file_that_is_named_for_its_centre_is_not_mended_by_another_centre(hospital):
    hospital.redefine("[identity]", "[identity]\ncentre_from_file_name = true")
    north, south = NORTH.drop("centre"), SOUTH.drop("centre")
    hospital.send("training", "north.csv", north)
    hospital.send("training", "south.csv", south)
    hospital.night()
    hospital.send("scoring", "south.csv", south.drop("chest_pain"))
    hospital.send("scoring", "north.csv", north)
    hospital.failing_night()
    refusals = "SELECT is_open FROM findings WHERE kind = 'refused_file'"
    assert hospital.sql(refusals) == [(True,)]

    hospital.send("scoring", "south.csv", south)
    hospital.night()
    assert hospital.sql(refusals) == [(False,)]


def test_forgetting_one_centres_patient_leaves_the_conflicting_rows_of_anothers(trained):
    twice = pl.concat([SOUTH, changed(SOUTH, "P1", age_years=88).head(1)])
    trained.cadrisk("score", trained.aside(pl.concat([NORTH, twice])), "--study", "heart")
    trained.cadrisk("forget", "P1", "--centre", "north")
    assert trained.sql("SELECT centre FROM quarantine WHERE patient_id = 'P1'") == [("South",)] * 2
