"""`score --model`."""

import polars as pl
from polars.testing import assert_frame_equal

from cad_tasks.flows.score import score
from tests.hospital import STUDY, changed, patients


def test_a_trial_gives_that_model_s_scores_and_leaves_the_call_list_alone(trained):
    path = trained.aside(changed(patients(40, seed=1), "P3", age_years=400).drop("outcome"))

    def scored(*options):
        result = trained.cadrisk("score", path, "--study", STUDY, "--explain", *options)
        assert result.status == 0, result.err
        return result.csv.drop("file_id", "run_id", "scored_at")

    unseen = scored("--model", 1)
    assert trained.one("SELECT count(*) FROM files") == 1
    by_first = scored()
    assert_frame_equal(unseen, by_first)
    trained.cadrisk("models", "promote", "logistic_regression", "--study", STUDY)
    assert set(scored()["model_id"].drop_nulls()) == {2}

    before = trained.workspace.snapshot.read_bytes()
    assert_frame_equal(scored("--model", 1), by_first)
    score(STUDY, str(path), "trial.parquet", str(trained.workspace.root), model=1)
    risks = pl.read_parquet(trained.workspace.root / "trial.parquet")["risk"]
    assert risks.to_list() == by_first["risk"].to_list()
    assert trained.workspace.snapshot.read_bytes() == before


def test_a_trial_s_verdict_is_about_that_model_and_that_file(trained):
    old = patients(200, seed=1).drop("outcome").with_columns(pl.col("age_years") + 15)
    result = trained.cadrisk("score", trained.aside(old), "--study", STUDY, "--model", 1)
    assert result.status == 0, result.err
    assert set(result.csv["verdict"].drop_nulls()) == {"caution"}
    assert trained.sql("FROM findings WHERE is_open") == []
    assert trained.cadrisk("score", trained.aside(old), "--study", "uci", "--model", 1).status == 2


def test_a_trial_advises_a_release_only_of_a_model_that_an_analyst_pinned(hospital):
    path = hospital.aside(patients(5, seed=1, study="prevent").drop("outcome"))

    def said(*options):
        return hospital.cadrisk("score", path, "--study", "prevent", *options).err

    said()
    assert "`inbox/prevent/training`" in said("--model", 1)
    assert hospital.cadrisk("models", "promote", 1, "--study", "prevent").status == 0
    assert "models release" in said("--model", 1)
