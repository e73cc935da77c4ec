"""Runs inside a peer's own environment, so it imports nothing from cadrisk.

    python peer.py PEER FOLDER...

Each folder holds train.csv, outcomes.csv and test.csv, and receives PEER.json. Times are shares
of the horizon. Each peer is a function from those three tables to the test patients' risks.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas import DataFrame
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

TIMES = np.linspace(0, 1, 101)[1:]


def logistic_regression(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    model = LogisticRegression(max_iter=1000).fit(X, y["event"], sample_weight=y["weight"])
    return model.predict_proba(test)[:, 1]


weighted_logistic = logistic_regression


def catboost(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(thread_count=1, verbose=False).fit(X, y["event"].astype(int))
    return model.predict_proba(test)[:, 1]


def autogluon(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    """The default preset with no time limit, but bagged: one held-out set wastes a small cohort."""
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("event", eval_metric="log_loss", verbosity=0)
    predictor.fit(
        X.assign(event=y["event"].astype(int)),
        num_bag_folds=5,
        num_cpus=1,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )
    return predictor.predict_proba(test)[1]


def ridge_cox(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    def fit(ends: Any) -> Any:
        search = GridSearchCV(CoxPHSurvivalAnalysis(), {"alpha": [1, 10, 100]}, cv=3)
        return search.fit(X, ends).best_estimator_

    return _cumulative_incidence(fit, y, test)


def survival_forest(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    from sksurv.ensemble import RandomSurvivalForest

    def fit(ends: Any) -> Any:
        return RandomSurvivalForest(100, min_samples_leaf=30, random_state=0).fit(X, ends)

    return _cumulative_incidence(fit, y.assign(time=np.ceil(y["time"] * 100) / 100), test)


def survival_boost(X: DataFrame, y: DataFrame, test: DataFrame) -> Any:
    from hazardous import SurvivalBoost

    ends = DataFrame({"event": y["event"] + 2 * y["died"], "duration": y["time"]})
    model = SurvivalBoost(show_progressbar=False, random_state=0).fit(X, ends)
    return model.predict_cumulative_incidence(test, times=np.array([0.999]))[:, 1, 0]


def _cumulative_incidence(fit: Any, y: DataFrame, test: DataFrame) -> Any:
    """From a model of each cause's hazard. A cohort that records no deaths needs only one."""
    from sksurv.util import Surv

    cumulative = np.zeros((2, len(test), len(TIMES)))
    for cause, ended in enumerate((y["event"], y["died"])):
        if ended.any():
            curves = fit(Surv.from_arrays(ended, y["time"])).predict_cumulative_hazard_function(
                test
            )
            cumulative[cause] = [curve(TIMES.clip(*curve.domain)) for curve in curves]
    steps = np.diff(cumulative, prepend=0)
    still_well = np.exp(-(cumulative - steps / 2).sum(axis=0))
    return (still_well * steps[0]).sum(axis=1)


def main(peer: str, *folders: str) -> None:
    for folder in map(Path, folders):
        tables = [pd.read_csv(folder / f"{name}.csv") for name in ("train", "outcomes", "test")]
        # Some peers write into the current folder.
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            started = sum(os.times()[:4])
            risks = [float(risk) for risk in globals()[peer](*tables)]
            result = {"risks": risks, "seconds": sum(os.times()[:4]) - started}
            os.chdir(folder)
        (folder / f"{peer}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
