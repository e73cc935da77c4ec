"""Model files of format 1, written here as the first release wrote them."""

import hashlib
import json
import zipfile

import numpy as np
import pytest
import skops.io
from scipy.special import expit, logit
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from cad_tasks.models.learners.classifiers import Margin
from cad_tasks.models.learners.preparation import Preparation
from cad_tasks.models.store import load_model
from tests.models.invented import study_of

STUDY = study_of(age={})
MEDIAN, SPREAD, HIGHEST = 54.0, 9.3, 97.31
CURVE = np.append(np.linspace(-3, 3, 501), 0)
TABLES = {
    "base": -1,
    "axes": [
        {"scale": {"median": MEDIAN, "spread": SPREAD}, "knots": [-2, 2], "means": [0], "unit": 1}
    ],
    "curves": [CURVE.tolist()],
    "stand_ins": [{"constant": 0, "weights": [[0]]}],
    "bins": [[0] * 501 + [1]],
    "pairs": [],
}


def write_format_1(path, risks_of, tables=None, learner=None):
    probes = np.linspace(30, HIGHEST, 8)[:, None]
    record = {
        "study": STUDY.model_dump(mode="json"),
        "learner": "blend" if tables else "linear_svm",
        "tables": tables,
        "interval": {"below": [0.1], "above": [0.1]},
        "seen": [{"lowest": 30, "highest": HIGHEST, "absent_levels": []}],
        "probes": probes.tolist(),
        "probe_risks": risks_of(probes).tolist(),
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(record))
        if learner:
            archive.writestr("learner.skops", learner)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def released_blend(matrix):
    """It found a number's cell from the upper 16 bits of its standard score."""
    scores = ((matrix[:, 0] - MEDIAN) * (1 / SPREAD)).astype(np.float32)
    cut = (scores.view(np.uint32) >> 16 << 16).view(np.float32).astype(np.float64)
    return expit(-1 + CURVE[np.rint((np.arcsinh(cut).clip(-5, 5) + 5) * 50).astype(int)])


def test_an_old_blend_gives_the_same_risks_on_either_side_of_every_edge(tmp_path):
    path = tmp_path / "1.model"
    digest = write_format_1(path, released_blend, tables=TABLES)

    model = load_model(path, digest)

    edges = model.scorer.axes[0].edges[:-1]
    ages = np.concatenate([edges, np.nextafter(edges, np.inf), np.arange(-900, 900, 0.1)])[:, None]
    assert model.risks_of_matrix(ages) == pytest.approx(released_blend(ages), rel=1e-12)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == digest


def released_object(module, name, **attributes):
    instance = type(name, (), {"__module__": module})()
    vars(instance).update(attributes)
    return instance


def test_an_old_skops_file_is_read_under_todays_module_names(tmp_path, monkeypatch):
    ages = np.linspace(30, 80, 50)[:, None]
    pipeline = make_pipeline(Preparation((0,)), Margin(LinearSVC())).fit(ages, ages[:, 0] > 60)
    preparation, margin = pipeline
    del preparation.limits_
    monkeypatch.setattr(Margin, "__module__", "cad_tasks.learners.classifier")
    monkeypatch.setattr(Preparation, "__module__", "cad_tasks.learners.preparation")
    line = released_object("cad_tasks.learners.calibration", "Calibration", intercept=-1, slope=2)
    fields = {"estimator": pipeline, "calibration": line, "typical": np.array([55.0])}
    stored = skops.io.dumps(
        released_object("cad_tasks.model.general", "CalibratedLearner", **fields)
    )
    monkeypatch.undo()

    def released(matrix):
        raw = margin.risks((matrix - preparation.centre_) / preparation.scale_)
        return expit(-1 + 2 * logit(0.001 + 0.998 * raw))

    path = tmp_path / "1.model"
    model = load_model(path, write_format_1(path, released, learner=stored))

    assert model.risks_of_matrix(ages * 2) == pytest.approx(released(ages * 2), rel=1e-12)
