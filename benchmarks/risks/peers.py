"""Runs each peer in an environment of its own, once per split, and keeps what it predicted."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.risks.cohorts import Split
from cad_tasks.core.arrays import Floats
from cad_tasks.models.learners.learner import preparation_step
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes


class Peer(NamedTuple):
    label: str
    environment: str


class Result(NamedTuple):
    """One contestant's risks for a split's test rows, and the CPU time of its fit."""

    risks: Floats
    seconds: float


ENVIRONMENTS = {
    "plain": ["scikit-learn==1.9.1", "catboost==1.2.10", "pandas"],
    "survival": ["scikit-learn==1.9.1", "scikit-survival==0.28.0", "hazardous==0.2.0"],
    "automl": ["autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.3", "torch==2.13.0"],
}
PEERS = {
    "logistic_regression": Peer("Logistic regression", "plain"),
    "catboost": Peer("CatBoost", "plain"),
    "autogluon": Peer("AutoGluon", "automl"),
    "ridge_cox": Peer("Ridge Cox", "survival"),
    "weighted_logistic": Peer("Weighted logistic", "survival"),
    "survival_forest": Peer("Survival forest", "survival"),
    "survival_boost": Peer("SurvivalBoost", "survival"),
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def run_peer(peer: str, splits: list[Split], cache: Path) -> list[Result]:
    folders = [_export(split, cache) for split in splits]
    if waiting := [folder for folder in folders if not (folder / f"{peer}.json").exists()]:
        python = _environment(PEERS[peer].environment, cache)
        command = [python, "-P", Path(__file__).with_name("peer.py"), peer, *waiting]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
    kept = [json.loads((folder / f"{peer}.json").read_text()) for folder in folders]
    return [Result(np.array(each["risks"]), each["seconds"]) for each in kept]


def _export(split: Split, cache: Path) -> Path:
    """Write a split under its content's name, prepared as for cadrisk's own classifiers.

    So the peers, like the champion, cannot learn from the pattern of gaps.
    """
    study, preparation = split.study, preparation_step(split.study)
    outcomes = Outcomes.of(study, split.train)
    tables = {
        "train.csv": preparation.fit_transform(feature_matrix(study, split.train)),
        "test.csv": preparation.transform(feature_matrix(study, split.test)),
        "outcomes.csv": {
            "event": outcomes.event,
            "died": outcomes.died,
            "time": outcomes.time,
            "weight": outcomes.weights,
        },
    }
    files = {name: pl.DataFrame(table).write_csv() for name, table in tables.items()}
    folder = cache / "splits" / hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def _environment(name: str, cache: Path) -> Path:
    python, uv = cache / name / "bin" / "python", [sys.executable, "-m", "uv"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, cache / name], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *ENVIRONMENTS[name]], check=True)
    return python
