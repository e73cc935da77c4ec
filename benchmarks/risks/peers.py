"""Runs each peer in an environment of its own, once per split, and keeps what it predicted."""

import hashlib
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.risks.splits import Split
from cad_tasks.core.arrays import Floats

REQUIREMENTS = {
    "autogluon": ["autogluon.tabular[lightgbm,catboost,xgboost]==1.6.3", "torch==2.13.0"],
    # PyCaret needs `six`, but does not ask for it.
    "pycaret": ["pycaret==3.3.2", "six"],
    "logistic_regression": ["scikit-learn==1.9.1", "pandas"],
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Result:
    """One contestant's risks for a split's test rows, and the CPU time of its fit."""

    risks: Floats
    seconds: float


def run_peer(peer: str, splits: list[Split], cache: Path) -> list[Result | None]:
    """A result for each split, or None where the peer crashed."""
    folders = [_export(split, cache) for split in splits]
    if waiting := [folder for folder in folders if not (folder / f"{peer}.json").exists()]:
        command = [_environment(peer, cache), Path(__file__).with_name("peer.py"), peer, *waiting]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
    kept = [json.loads((folder / f"{peer}.json").read_text()) for folder in folders]
    return [
        None if "crash" in each else Result(np.array(each["risks"]), each["seconds"])
        for each in kept
    ]


def _export(split: Split, cache: Path) -> Path:
    """Write a split under its content's name. Blanks stay blank, and categories stay named."""
    predictors = split.study.predictors
    as_numbers = pl.col(pl.Boolean).cast(pl.Int8)
    files = {
        "train.csv": split.train.select(*predictors, "outcome")
        .with_columns(as_numbers)
        .write_csv(),
        "test.csv": split.test.select(*predictors).with_columns(as_numbers).write_csv(),
        "categories.json": json.dumps(
            {name: column.levels for name, column in predictors.items() if column.levels}
        ),
    }
    folder = cache / "splits" / hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _environment(peer: str, cache: Path) -> Path:
    python = cache / peer / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--python", "3.11", cache / peer], check=True)
    subprocess.run(["uv", "pip", "install", "--python", python, *REQUIREMENTS[peer]], check=True)
    return python
