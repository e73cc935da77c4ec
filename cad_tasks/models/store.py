"""A model's file: a zip of `model.json`. Loading runs no code from it.

A blend is plain numbers there, so it loads without scikit-learn, CatBoost or skops.
"""

import hashlib
import io
import json
import zipfile
from importlib.metadata import distributions
from pathlib import Path
from platform import python_version
from typing import Literal

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.models.migrations import from_format_1
from cad_tasks.models.model import Model
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.equations import reference_patient

MEMBER = "model.json"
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


class ModelFile(Stored):
    format: Literal[2] = 2
    model: Model
    # Invented patients, and the risks that the model gave them when it was saved.
    probes: StoredFloats
    probe_risks: StoredFloats


def save_model(model: Model, path: Path) -> str:
    """Write the file whole or not at all, and return its SHA-256."""
    file = with_probes(model)
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MEMBER), file.model_dump_json(), zipfile.ZIP_DEFLATED)
    return sha256_of(path)


def with_probes(model: Model) -> ModelFile:
    probes = _invent_probes(model)
    return ModelFile(model=model, probes=probes, probe_risks=model.risks_of_matrix(probes))


def checked(file: ModelFile) -> Model:
    risks = file.model.risks_of_matrix(file.probes)
    if not np.allclose(risks, file.probe_risks, rtol=0, atol=TOLERANCE, equal_nan=True):
        raise CadriskError("with the libraries now installed, it gives other risks than it did")
    return file.model


def sha256_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def holds_extremes(path: Path) -> bool:
    """Format 1 kept each column's lowest and highest value. Saving the model anew drops them."""
    with zipfile.ZipFile(path) as archive:
        return "format" not in json.loads(archive.read(MEMBER))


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
    document = json.loads(archive.read(MEMBER))
    if "format" not in document:
        document = from_format_1(document, archive)
    return checked(ModelFile.model_validate(document))


def _invent_probes(model: Model) -> Floats:
    """Values drawn evenly over each predictor's range, with a tenth of them left blank."""
    random = np.random.default_rng(0)
    columns = []
    for column, seen in zip(model.study.predictors.values(), model.ranges, strict=True):
        values = np.zeros(PROBES) if seen.is_empty else random.uniform(seen.low, seen.high, PROBES)
        columns.append(values if column.type == "number" else values.round())
    probes = np.column_stack(columns)
    probes = np.where(random.random(probes.shape) < 0.1, np.nan, probes)
    if model.study.starts_from_score:
        # An equation covers few patients so wild, so most of each is the reference patient.
        return np.where(random.random(probes.shape) < 0.8, reference_patient(model.study), probes)
    return probes
