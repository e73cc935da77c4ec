"""Cohorts whose outcome is a plain yes or no."""

from pathlib import Path

from benchmarks.risks.cohorts import outer_splits
from benchmarks.risks.tables import comparison


def table(data: Path, cache: Path, with_automl: bool) -> str:
    peers = ["logistic_regression", "catboost", *(["autogluon"] if with_automl else [])]
    return comparison(list(outer_splits(data)), peers, cache)
