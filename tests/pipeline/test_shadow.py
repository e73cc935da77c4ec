"""A model that scores beside the champion."""

import pytest
from sklearn.metrics import log_loss

from cad_tasks.core.formats import signed
from tests.hospital import STUDY, patients
from tests.report.reading import words_of

pytestmark = pytest.mark.slow

N_RISKS = "SELECT count(*) FROM store.shadow_scores"


@pytest.fixture
def shadowed(trained):
    """Model 2 is pinned, and model 1 is its shadow."""
    trained.cadrisk("models", "promote", "logistic_regression", "--study", STUDY)
    assert trained.cadrisk("models", "shadow", 1).status == 0
    return trained


def test_the_report_compares_the_shadow_as_outcomes_come(shadowed):
    new, withdrawn = patients(300, seed=1), patients(100, seed=2, prefix="W")
    path = shadowed.send("scoring", "a.csv", new)
    shadowed.send("scoring", "b.csv", withdrawn)
    shadowed.night()
    assert shadowed.sql("SELECT model_id, count(*) FROM scores GROUP BY ALL") == [(2, 400)]
    used, shadow = (
        shadowed.cadrisk("score", path, "--study", STUDY, "--model", model).csv["risk"][1:]
        for model in (2, 1)
    )

    shadowed.cadrisk("forget", "P1")
    assert shadowed.one(N_RISKS) == 399
    shadowed.cadrisk("files", "withdraw", 3)
    shadowed.send("outcomes", "a.csv", new.vstack(withdrawn).select("patient_id", "outcome"))
    shadowed.night(documents=True)
    page = words_of(shadowed.report())
    gap = log_loss(new["outcome"][1:], shadow) - log_loss(new["outcome"][1:], used)
    assert f"its log loss differs by {signed(gap, 3)}" in page
    assert "Of 299 patients with a current score" in page
    assert "Model 1, on trial 299" in page

    # A model that has learnt from those outcomes cannot be judged by them.
    shadowed.cadrisk("models", "promote", "blend", "--study", STUDY)
    shadowed.cadrisk("models", "rollback", "--study", STUDY)
    shadowed.cadrisk("models", "shadow", 3)
    shadowed.night(documents=True)
    assert "cannot be judged yet" in shadowed.report()
    assert "299 patients whom it learnt from" in shadowed.report()

    shadowed.cadrisk("models", "shadow", 3, "--stop")
    assert shadowed.one(N_RISKS) == 0


def test_a_shadow_s_failure_leaves_the_verdict_alone(shadowed):
    shadowed.workspace.model_file(1).write_bytes(b"damaged")
    shadowed.send("scoring", "a.csv", patients(30, seed=1))
    assert "could not score with the shadow" in shadowed.failing_night(documents=True)
    assert shadowed.verdict == ("use", "")
    assert shadowed.one("SELECT count(*) FROM latest_scores") == 30
    assert "It failed" in shadowed.report()


def test_a_shadow_ends_once_it_is_champion(shadowed):
    assert "it is the champion" in shadowed.cadrisk("models", "shadow", 2).err
    shadowed.cadrisk("models", "rollback", "--study", STUDY)
    shadowed.night()
    assert shadowed.sql("FROM models WHERE is_shadow") == []
