"""Turns the contents of an older model file into today's, with the very same risks."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.design import ramps
from cad_tasks.models.fitted_pipeline import TRUSTED_TYPES, load_skops
from cad_tasks.models.ranges import rounded_outwards
from cad_tasks.study.definition import Study

Document = dict[str, Any]

# Format 1 gave every number these cells, in asinh(standard score).
POSITIONS = np.linspace(-5, 5, 501)
OUR_MODULES = {
    name: module
    for module, _, name in (each.rpartition(".") for each in TRUSTED_TYPES)
    if module.startswith("cad_tasks.")
}


def from_format_1(old: Document, archive: zipfile.ZipFile) -> Document:
    study = Study.model_validate(old["study"])
    ranges = []
    for column, seen in zip(study.predictors.values(), old["seen"], strict=True):
        ends = seen["lowest"], seen["highest"]
        low, high = rounded_outwards(*ends) if column.type == "number" else ends
        ranges.append({"low": low, "high": high, "absent_levels": seen["absent_levels"]})
    fitted = _blend(old["tables"]) if old["tables"] else _pipeline(archive.read("learner.skops"))
    model = {"study": study, "learner": old["learner"], "interval": old["interval"]}
    return {
        "model": model | fitted | {"ranges": ranges},
        "probes": old["probes"],
        "probe_risks": old["probe_risks"],
    }


def _blend(tables: Document) -> Document:
    interactions = [
        {
            "predictors": (pair["first"], pair["second"]),
            "bins": (tables["bins"][pair["first"]], tables["bins"][pair["second"]]),
            "effects": (pair["first_share"], pair["second_share"]),
        }
        for pair in tables["pairs"]
    ]
    blend = {
        "kind": "blend",
        "base": tables["base"],
        "axes": list(map(_axis, tables["axes"])),
        "curves": tables["curves"],
        "imputations": tables["stand_ins"],
        "interactions": interactions,
    }
    return {"scorer": blend}


def _axis(axis: Document) -> Document:
    scale, knots = axis["scale"], axis["knots"]
    positions = np.arange(scale["count"]) if "count" in scale else POSITIONS
    edges = positions[:-1] if "count" in scale else _edges(**scale)
    basis = np.eye(len(positions)) if knots is None else ramps(positions, np.array(knots))
    terms = np.vstack([(basis - axis["means"]) / axis["unit"], np.zeros(basis.shape[1])])
    return {"edges": np.append(edges, np.inf), "terms": terms}


def _edges(median: float, spread: float) -> Floats:
    """The highest value of each cell, found by bisection, so that no value changes its cell."""
    cells = np.arange(len(POSITIONS) - 1)
    inside, beyond = (np.full(len(cells), median + score * spread) for score in (-100, 100))
    for _ in range(128):
        middle = (inside + beyond) / 2
        # Format 1 cut a standard score to eight binary digits.
        fraction, exponent = np.frexp(((middle - median) * (1 / spread)).astype(np.float32))
        scores = np.ldexp(np.trunc(fraction * 256) / 256, exponent).astype(np.float64)
        is_inside = np.rint((np.arcsinh(scores) + 5) * 50) <= cells
        inside, beyond = np.where(is_inside, middle, inside), np.where(is_inside, beyond, middle)
    return inside


def _pipeline(content: bytes) -> Document:
    old = load_skops(_with_todays_classes(content), "types.SimpleNamespace")
    # Its preparation did not winsorise.
    old.estimator[0].limits_ = -np.inf, np.inf
    return {
        "scorer": {"kind": "pipeline", "pipeline": old.estimator, "typical": old.typical},
        "calibration": vars(old.calibration),
    }


def _with_todays_classes(content: bytes) -> bytes:
    """skops names each class by its module. A class that has gone becomes a plain namespace."""

    def renamed(node: Document) -> Document:
        if not str(node.get("__module__")).startswith("cad_tasks."):
            return node
        if module := OUR_MODULES.get(node["__class__"]):
            return node | {"__module__": module}
        return node | {"__module__": "types", "__class__": "SimpleNamespace"}

    old, new = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    members = {name: old.read(name) for name in old.namelist()}
    schema = json.loads(members["schema.json"], object_hook=renamed)
    with zipfile.ZipFile(new, "w") as archive:
        for name, member in (members | {"schema.json": json.dumps(schema).encode()}).items():
            archive.writestr(name, member)
    return new.getvalue()
