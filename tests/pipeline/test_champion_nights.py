"""What the champion does with what a hospital sends over several nights."""

import json

import numpy as np
import polars as pl
import pytest

from tests.hospital import changed, patients


def after_a_fall(rows, seed):
    """The odds fall to a third, as so many more of the well are sent."""
    return rows.filter(
        ~pl.col("outcome") | (np.random.default_rng(seed).random(rows.height) < 1 / 3)
    )


def test_the_level_follows_a_later_file_whose_rate_has_fallen(hospital):
    hospital.send("training", "earlier.csv", patients(3000, seed=1, prefix="A"))
    hospital.night()
    hospital.send("training", "later.csv", after_a_fall(patients(2000, seed=2, prefix="B"), 0))
    following = after_a_fall(patients(4000, seed=3), 1)
    hospital.send("scoring", "next.csv", following)
    hospital.night()

    expected = hospital.one("SELECT avg(risk) FROM scores")
    assert following["outcome"].mean() / expected == pytest.approx(1, abs=0.1)
    evidence = json.loads(hospital.one("SELECT evidence FROM store.models WHERE model_id = 2"))
    assert evidence["recent_odds_ratio"] < 0.6


def test_a_score_far_outside_the_training_range_is_stored_with_its_caution(trained):
    rows = changed(patients(30, seed=1), "P1", age_years=109)

    scores = trained.cadrisk("score", trained.aside(rows), "--study", "heart").csv

    caution = "it lies far outside the training range of age_years"
    assert scores["caution"].to_list() == [caution] + [None] * 29
    assert trained.sql("SELECT patient_id FROM latest_scores WHERE caution NOT NULL") == [("P1",)]
