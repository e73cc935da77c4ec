"""A model's journey from one hospital to another."""

import base64
import json
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest

from cad_tasks.models import exchange
from tests.hospital import STUDY, Hospital, changed, patients
from tests.report.reading import words_of

pytestmark = pytest.mark.slow

OPEN = "SELECT kind FROM findings WHERE is_open"
TONIGHT = patients(50, seed=9).drop("outcome")


@pytest.fixture
def other(tmp_path):
    return Hospital(tmp_path / "other")


def done(hospital, *arguments):
    result = hospital.cadrisk(*arguments)
    assert result.status == 0, result.err
    return result


def exported(hospital, model_id=1):
    path = hospital.workspace.root.parent / "model.zip"
    done(hospital, "models", "export", model_id, "--out", path)
    return path


def scored(hospital, *options, study=STUDY, rows=TONIGHT):
    return done(hospital, "score", hospital.aside(rows), "--study", study, *options).csv


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: json.loads(archive.read(name)) for name in archive.namelist()}


def repacked(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, json.dumps(part))
    return path


def test_an_imported_model_scores_as_it_did_at_home_under_a_caution(trained, other):
    path = exported(trained)
    other.redefine("aliases = [", 'aliases = ["our own header", ')
    done(other, "models", "import", path)
    assert other.sql("FROM models WHERE is_champion") == []
    figures = "SELECT learner, n_rows, n_events, auc, fitted_at, evidence FROM models"
    assert other.one(figures) == trained.one(figures)
    card = other.workspace.reports / STUDY / "models" / "model-1.html"
    assert "was made elsewhere" in words_of(card.read_text())
    assert "heart/models/model-1.html" in (other.workspace.reports / "index.html").read_text()

    done(other, "models", "promote", 1, "--study", STUDY)
    other.send("scoring", "tonight.csv", TONIGHT)
    other.night(documents=True)
    same = "risk", "risk_low", "band", "reason_1"
    assert scored(other).select(same).equals(scored(trained).select(same))
    assert other.sql(OPEN) == [("imported_model",)]
    assert "Cross-validated elsewhere" in other.report()
    assert "too few patients to compare with this hospital’s earlier" in words_of(other.report())

    other.workspace.model_file(1).write_bytes(b"damaged")
    assert "models import" in other.failing_night()
    assert "here already" in done(other, "models", "import", path).out
    other.night()
    assert (other.champion, other.sql(OPEN)) == ((1, "blend"), [("imported_model",)])


def test_an_imported_model_s_drift_is_measured_from_earlier_patients(trained, other):
    done(other, "models", "import", exported(trained))
    done(other, "models", "promote", 1, "--study", STUDY)
    half_blank = pl.when(pl.int_range(200) % 2 == 0).then("total_cholesterol_mg_dl")
    scored(other, rows=patients(200, 1, "A").drop("outcome"))
    done(other, "findings", "acknowledge", 1, "--reason", "validated")
    assert set(scored(other, rows=patients(200, 2, "B").drop("outcome"))["verdict"]) == {"use"}
    blank = patients(200, 3, "C").drop("outcome").with_columns(half_blank)
    assert set(scored(other, rows=blank)["verdict"]) == {"caution"}


def test_the_file_holds_no_patient_file_name_or_reason(trained, other):
    rows = changed(patients(30, seed=3, prefix="SECRET"), "SECRET1", age_years=97.125)
    trained.send("training", "SECRET1.csv", rows)
    trained.night()
    trained.cadrisk(
        "models", "promote", "logistic_regression", "--study", STUDY, "--reason", "SECRET"
    )
    for model_id in (2, 3):
        text = json.dumps(members(path := exported(trained, model_id)))
        assert not any(secret in text for secret in ("SECRET", "97.125", "cohort.csv"))
    pipeline = base64.b64decode(members(path)["model.json"]["model"]["scorer"]["pipeline"])
    assert np.float64(97.125).tobytes() not in pipeline
    done(other, "models", "import", path)
    assert np.allclose(scored(other, "--model", 1)["risk"], scored(trained)["risk"], rtol=1e-12)


def test_a_model_that_does_not_fit_comes_in_as_a_study_of_its_own(trained, other):
    path = exported(trained)
    other.redefine('unit = "years"', 'unit = "years"\npredictor = false')
    assert "differ in `age_years`" in other.cadrisk("models", "import", path).err
    assert other.cadrisk("models", "import", path, "--study", "../up").status
    done(other, "models", "import", path, "--study", "theirs")
    assert scored(other, "--model", 1, study="theirs")["risk"].equals(scored(trained)["risk"])


def test_a_model_that_holds_patients_neither_leaves_nor_enters(trained, other):
    parts = members(path := exported(trained))
    done(trained, "models", "promote", "knn", "--study", STUDY)
    assert "patients’ values" in trained.cadrisk("models", "export", 2, "--out", path).err
    parts["model.json"] = members(trained.workspace.model_file(2))["model.json"]
    parts["model.json"]["model"]["learner"] = "logistic_regression"
    assert "patients’ values" in other.cadrisk("models", "import", repacked(path, parts)).err
    assert other.sql("FROM models") == []


def test_a_bad_file_is_refused_and_leaves_nothing(trained, other, monkeypatch):
    path = exported(trained)

    def refusal(edit):
        edit(parts := members(path))
        copy = repacked(path.with_name("edited.zip"), parts)
        result = other.cadrisk("models", "import", copy, "--study", "new")
        assert result.status == 1
        return result.err

    def model_with(**values):
        return lambda parts: parts["model.json"]["model"].update(values)

    pickled = {"kind": "pipeline", "pipeline": base64.b64encode(pickle.dumps([])).decode()}
    rule = {"check": "age_years > (SELECT 1)", "message": "no"}
    study = members(path)["model.json"]["model"]["study"] | {"rules": [rule]}
    assert "not a whole file" in refusal(lambda parts: parts.pop("about.json"))
    assert "not a whole file" in refusal(model_with(scorer=pickled))
    assert "other risks" in refusal(model_with(recent_shift=1.0))
    assert "definition has a mistake" in refusal(model_with(study=study))
    assert "newer cadrisk" in refusal(lambda parts: parts["about.json"].update(format=2))
    monkeypatch.setattr(exchange, "MAX_BYTES", 2_000_000)
    assert "limit of 2 MB" in refusal(lambda parts: parts.update(padding=" " * 2_000_000))
    assert other.sql("FROM models") == []
    assert not list(other.workspace.studies.glob("*.toml"))


def test_local_outcomes_correct_an_imported_start(trained, other):
    assert "only an imported" in trained.cadrisk("models", "start", 1).err
    done(other, "models", "import", exported(trained))
    done(other, "models", "start", 1)
    other.night()
    fresh = patients(2000, seed=11, prefix="F")
    theirs = scored(other, rows=fresh)["risk"]
    assert other.champion == (1, "blend")

    # Here the disease is rarer: two in three of those who would have had it do not.
    local = patients(150, seed=12, prefix="L").with_columns(
        pl.col("outcome") & (pl.int_range(150) % 3 == 0)
    )
    other.send("training", "local.csv", local)
    other.night()
    assert other.one("SELECT model_id, start_model_id FROM models WHERE is_champion") == (2, 1)
    corrected = scored(other, "--explain", rows=fresh)
    assert corrected["risk"].mean() == pytest.approx(theirs.mean() / 3, abs=0.05)
    log_odds = corrected.select(pl.sum_horizontal("^effect_.*$")).to_series()
    assert np.allclose(1 / (1 + np.exp(-log_odds)), corrected["risk"])

    other.workspace.model_file(2).unlink()
    assert np.allclose(scored(other, rows=fresh)["risk"], corrected["risk"])
    done(other, "models", "start", 1, "--stop")
    other.night()
    assert other.one("SELECT start_model_id FROM models WHERE is_champion") is None


def test_a_corrected_guideline_score_travels_and_takes_the_equation_s_place(hospital, other):
    study, rows = "prevent", patients(1500, seed=4, study="prevent")
    hospital.send("training", "cohort.csv", rows, study)
    hospital.night()
    assert hospital.champion == (2, "blend")
    tonight = rows.head(80).drop("outcome")
    published = scored(other, study=study, rows=tonight)["risk"]

    done(other, "models", "import", exported(hospital, 2))
    done(other, "models", "start", 2)
    other.night()
    assert other.champion == (2, "blend")
    at_home = scored(hospital, study=study, rows=tonight)["risk"]
    assert scored(other, study=study, rows=tonight)["risk"].equals(at_home)
    assert scored(other, "--model", 1, study=study, rows=tonight)["risk"].equals(published)
    assert "fitted elsewhere" in done(other, "status").out
    judged = done(other, "validate", other.aside(rows), "--study", study)
    assert "its training patients are unknown here" in judged.out

    done(other, "models", "start", 2, "--stop")
    other.night()
    assert other.champion[1] == "equation"
