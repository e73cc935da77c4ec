"""Runs inside a peer's own environment, so it imports nothing from cadrisk.

    python peer.py PEER FOLDER...

Each folder holds train.csv, test.csv and categories.json, and receives PEER.json.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

Predict = Callable[[pd.DataFrame], Any]
Fit = Callable[[pd.DataFrame], Predict]


def autogluon() -> Fit:
    # The libraries that AutoGluon imports late are loaded here, off its clock.
    import catboost  # noqa: F401
    import lightgbm  # noqa: F401
    import torch  # noqa: F401
    import xgboost  # noqa: F401
    from autogluon.tabular import TabularPredictor

    def fit(train: pd.DataFrame) -> Predict:
        predictor = TabularPredictor("outcome", eval_metric="log_loss", verbosity=0)
        predictor.fit(
            train,
            num_bag_folds=5,
            num_cpus=1,
            excluded_model_types=["FASTAI"],
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return lambda test: predictor.predict_proba(test)[1]

    return fit


def pycaret() -> Fit:
    from pycaret.classification import ClassificationExperiment
    from sklearn.metrics import log_loss

    def fit(train: pd.DataFrame) -> Predict:
        experiment = ClassificationExperiment()
        experiment.setup(train, target="outcome", session_id=0, n_jobs=1, verbose=False)
        # By default it picks by accuracy, and may pick a model that gives no probability.
        experiment.add_metric(
            "log_loss", "LogLoss", log_loss, target="pred_proba", greater_is_better=False
        )
        best = experiment.compare_models(sort="LogLoss", exclude=["ridge", "svm"], verbose=False)
        pipeline = experiment.finalize_model(best)
        return lambda test: pipeline.predict_proba(test)[:, 1]

    return fit


def logistic_regression() -> Fit:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    def fit(train: pd.DataFrame) -> Predict:
        numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        categories = make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        )
        columns = make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            (categories, make_column_selector(dtype_include="category")),
        )
        pipeline = make_pipeline(columns, LogisticRegression(max_iter=1000))
        pipeline.fit(train.drop(columns="outcome"), train["outcome"])
        return lambda test: pipeline.predict_proba(test)[:, 1]

    return fit


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def run_fold(fit: Fit, folder: Path) -> dict[str, Any]:
    levels = json.loads((folder / "categories.json").read_text())
    dtypes = {name: pd.CategoricalDtype(values) for name, values in levels.items()}
    train, test = (pd.read_csv(folder / name, dtype=dtypes) for name in ("train.csv", "test.csv"))
    started = cpu_seconds()
    try:
        predict = fit(train)
        seconds = cpu_seconds() - started
        return {"risks": [float(risk) for risk in predict(test)], "seconds": seconds}
    except Exception as error:  # A peer's crash is a result.
        return {"crash": f"{type(error).__name__}: {error}"}


def main(peer: str, *folders: str) -> None:
    fit = {each.__name__: each for each in (autogluon, pycaret, logistic_regression)}[peer]()
    for folder in map(Path, folders):
        # Both AutoML tools write into the current folder.
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            result = run_fold(fit, folder)
            os.chdir(folder)
        (folder / f"{peer}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
