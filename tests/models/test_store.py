import base64
import hashlib
import json
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import sklearn
import skops.io

from cad_tasks.models.learners.preparation import Preparation
from cad_tasks.models.store import UnusableModelError, library_versions, load_model, save_model
from tests.models.invented import model_of, patients, study_of


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, **changed):
    """Change a member, and return the new file's digest, so that only its content is at fault."""
    members = members_of(path) | changed
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "7.model"


def test_a_missing_file_is_unusable(path):
    with pytest.raises(UnusableModelError, match=r"7\.model cannot be used: No such file"):
        load_model(path, "0" * 64)


@pytest.mark.parametrize("damage", [lambda b: b[:-100], lambda b: b[:500] + b"??" + b[502:]])
def test_a_damaged_file_is_unusable(blend, path, damage):
    digest = save_model(blend, path)
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(UnusableModelError, match="damaged"):
        load_model(path, digest)


def test_a_file_in_an_unknown_form_is_unusable(blend, path):
    save_model(blend, path)

    with pytest.raises(UnusableModelError):
        load_model(path, rewrite(path, **{"model.json": b'{"learner": "blend"}'}))


def test_a_model_that_an_upgrade_has_changed_is_unusable(training, path, monkeypatch):
    digest = save_model(model_of(training, "logistic_regression"), path)
    transform = Preparation.transform
    monkeypatch.setattr(Preparation, "transform", lambda self, X: transform(self, X) * 1.001)

    with pytest.raises(UnusableModelError, match="other risks"):
        load_model(path, digest)


class Stranger:
    """Leaves a file behind if it is ever rebuilt."""

    def __init__(self, trace):
        self.trace = str(trace)

    def __setstate__(self, state):
        open(state["trace"], "w").close()  # noqa: PTH123


def test_a_type_that_is_not_listed_is_never_built(training, path, tmp_path):
    save_model(model_of(training, "lda"), path)
    document = json.loads(members_of(path)["model.json"])
    stranger = skops.io.dumps(Stranger(tmp_path / "trace"))
    document["model"]["scorer"]["pipeline"] = base64.b64encode(stranger).decode()
    digest = rewrite(path, **{"model.json": json.dumps(document)})

    with pytest.raises(UnusableModelError, match="type of object"):
        load_model(path, digest)
    assert not (tmp_path / "trace").exists()


def test_a_blend_loads_and_scores_without_any_learning_library(blend, path, tmp_path):
    patients(5, seed=0).write_parquet(tmp_path / "rows")
    script = f"""
import pathlib, sys, polars
from cad_tasks.models.store import load_model
model = load_model(pathlib.Path({str(path)!r}), {save_model(blend, path)!r})
model.score(polars.read_parquet({str(tmp_path / "rows")!r}))
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "cad_tasks.models.blend.tables" in loaded
    assert not {"catboost", "pandas", "scipy", "sklearn", "skops"} & set(loaded)


def test_a_saved_blend_holds_no_patient(blend, training, path):
    save_model(blend, path)
    numbers = set()
    json.loads(members_of(path)["model.json"], parse_float=lambda text: numbers.add(float(text)))

    assert list(members_of(path)) == ["model.json"]
    for name in ("age", "pressure", "noise"):
        assert not numbers & set(training[name])


@pytest.mark.parametrize("learner", ["blend", "multinomial_naive_bayes", "lightgbm"])
def test_a_file_does_not_tell_who_had_the_highest_value(learner, path):
    """Two cohorts, whose two highest ages differ but have the same sum, are prepared alike."""
    rows = patients(400, seed=0)
    models = [
        model_of(rows.with_columns(rows["age"].clone().scatter([0, 1], ages)), learner)
        for ages in ([101.0, 103.0], [100.5, 103.5])
    ]

    assert [(model.ranges[0].low, model.ranges[0].high) for model in models] == [(15, 105)] * 2
    if learner != "blend":
        highest = [model.scorer.pipeline[0].transform(np.full((1, 5), 999)) for model in models]
        assert highest[0] == pytest.approx(highest[1])


def test_the_same_fit_gives_the_same_file(blend, training, path):
    assert save_model(model_of(training), path) == save_model(blend, path)


@pytest.mark.parametrize("learner", ["blend", "random_forest"])
def test_an_open_range_and_a_column_with_no_values_survive_saving(learner, path):
    study = study_of(age={"range": (0, np.inf)}, noise={}, smoker={"type": "flag"})
    rows = patients(200, seed=0)
    training = rows.with_columns(noise=pl.lit(None, pl.Float64), smoker=pl.lit(None, pl.Boolean))

    model = load_model(path, save_model(model_of(training, learner, study=study), path))

    assert model.study == study
    assert model.score(rows)["unusual_inputs"].unique().to_list() == ["noise, smoker"]
    assert model.effects(rows)["effect_noise"].abs().max() == 0


def test_library_versions_are_those_installed():
    versions = library_versions()

    assert (versions["numpy"], versions["scikit-learn"]) == (np.__version__, sklearn.__version__)
    assert {"cadrisk", "catboost", "python"} <= set(versions)
