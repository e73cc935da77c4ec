"""A model's file: a zip of `model.json` and, for any learner but the blend, `learner.skops`.

Loading runs no code from the file. A blend is numbers in JSON, so it loads without scikit-learn,
CatBoost or skops, whose imports would take longer than scoring a million patients.
"""

import hashlib
import io
import zipfile
from importlib.metadata import distributions
from pathlib import Path
from platform import python_version

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.models.blend.tables import Tables
from cad_tasks.models.interval import Interval
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.model import Model, Scorer
from cad_tasks.models.parts import Part, StoredFloats
from cad_tasks.models.seen import Seen
from cad_tasks.study.definition import Study

RECORD, LEARNER = "model.json", "learner.skops"
PROBES = 64
# Another processor may round a risk differently, but by far less than this.
TOLERANCE = 1e-6
LIBRARIES = (
    "cadrisk",
    "catboost",
    "imbalanced-learn",
    "lightgbm",
    "numpy",
    "polars",
    "scikit-learn",
    "scipy",
    "skops",
    "xgboost",
    "xgboost-cpu",
)


class UnusableModelError(CadriskError):
    """A stored model must not score anyone, and has to be fitted again."""


class Record(Part):
    study: Study
    learner: str
    tables: Tables | None
    interval: Interval
    seen: tuple[Seen, ...]
    # Invented patients, and the risks that the model gave them when it was saved.
    probes: StoredFloats
    probe_risks: StoredFloats


def save_model(model: Model, path: Path) -> str:
    """Write the file whole or not at all, and return its SHA-256."""
    probes = _invent_probes(model)
    record = Record(
        study=model.study,
        learner=model.learner,
        tables=model.scorer if isinstance(model.scorer, Tables) else None,
        interval=model.interval,
        seen=model.seen,
        probes=probes,
        probe_risks=risk_of(model.scorer.log_odds(probes)),
    )
    members = {RECORD: record.model_dump_json().encode()}
    if record.tables is None:
        from cad_tasks.models.trusted import dump_learner

        members[LEARNER] = dump_learner(model.scorer)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return hashlib.sha256(path.read_bytes()).hexdigest()


def load_model(path: Path, sha256: str) -> Model:
    """The model that was saved, once it has shown that it still gives the same risks."""
    try:
        return _load(path.read_bytes(), sha256)
    except Exception as error:  # After an upgrade, a library may fail in any way.
        problem = f"The model file {path.name} cannot be used: {describe(error)}."
        raise UnusableModelError(problem) from None


def library_versions() -> dict[str, str]:
    """The versions of everything that a fit depends on."""
    installed = {name: each.version for name in LIBRARIES for each in distributions(name=name)}
    return {"python": python_version()} | installed


def _load(content: bytes, sha256: str) -> Model:
    if hashlib.sha256(content).hexdigest() != sha256:
        raise CadriskError("it has been damaged or changed since it was saved")
    archive = zipfile.ZipFile(io.BytesIO(content))
    record = Record.model_validate_json(archive.read(RECORD))
    scorer: Scorer
    if record.tables is None:
        from cad_tasks.models.trusted import load_learner

        scorer = load_learner(archive.read(LEARNER))
    else:
        scorer = record.tables
    risks = risk_of(scorer.log_odds(record.probes))
    if not np.allclose(risks, record.probe_risks, rtol=0, atol=TOLERANCE):
        raise CadriskError("with the libraries now installed, it gives other risks than it did")
    return Model(record.study, record.learner, scorer, record.interval, record.seen)


def _invent_probes(model: Model) -> Floats:
    """Values drawn evenly over each predictor's range, with a tenth of them left blank."""
    random = np.random.default_rng(0)
    columns = []
    for column, seen in zip(model.study.predictors.values(), model.seen, strict=True):
        low, high = (seen.lowest, seen.highest) if seen.lowest <= seen.highest else (0, 0)
        values = random.uniform(low, high, PROBES)
        columns.append(values if column.type == "number" else values.round())
    probes = np.column_stack(columns)
    return np.where(random.random(probes.shape) < 0.1, np.nan, probes)
