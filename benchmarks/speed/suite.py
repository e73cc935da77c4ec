"""The whole nightly suite on Framingham, against a plain `cross_validate` loop."""

import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTENC
from imblearn.pipeline import Pipeline
from joblib.externals.loky import get_reusable_executor
from sklearn import model_selection

from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.evaluate.cross_validation.leaderboard import leaderboard
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.models.learners.learner import SMOTE, Classifier
from cad_tasks.models.learners.preparation import predictor_levels
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix


def measure(data_folder: Path) -> tuple[float, float]:
    """Wall seconds of the plain loop and of ours. Each starts its own workers, one a core."""
    study, path = load_study("framingham"), data_folder / "framingham.csv"
    batches = Validation(study, "training", read_table(path, study, "training"), path.name)
    training = pl.concat(batch.rows for batch in batches)

    started = time.perf_counter()
    plain_loop(study, training, Training())
    halfway = time.perf_counter()
    ours(study, training, Training())
    return halfway - started, time.perf_counter() - halfway


def plain_loop(study: Study, training: pl.DataFrame, settings: Training) -> None:
    """The same learners and folds. It is spared the blend, our calibration and intervals."""
    matrix, outcomes = feature_matrix(study, training), training["outcome"].cast(int).to_numpy()
    folds = model_selection.PredefinedSplit(assign_folds(training, settings.folds, settings.seed))
    with warnings.catch_warnings(action="ignore"):
        for learner in LEARNERS.values():
            if not isinstance(learner, Classifier):
                continue
            for smote in learner.resamplings:
                model_selection.cross_validate(
                    _with_stock_smote(learner, study, settings.seed, smote),
                    matrix,
                    outcomes,
                    cv=folds,
                    scoring=("roc_auc", "neg_log_loss"),
                    n_jobs=-1,
                    error_score="raise",
                )
    get_reusable_executor(reuse=True).shutdown()


def _with_stock_smote(learner: Classifier, study: Study, seed: int, smote: bool) -> Pipeline:
    pipeline = learner.build(study, seed, smote)
    if smote:
        nominal = np.flatnonzero(predictor_levels(study)).tolist()
        step = f"estimator__{learner.resampler}" if learner.resampler else SMOTE
        pipeline.set_params(**{step: SMOTENC(nominal, random_state=seed)})
    return pipeline


def ours(study: Study, training: pl.DataFrame, settings: Training) -> None:
    with open_workers(Compute()) as workers:
        suite = cross_validate(study, training, list(LEARNERS), settings, workers)
    if failed := leaderboard(suite).drop_nulls("problem")["learner"].to_list():
        raise RuntimeError(f"The timing is void, as these learners failed: {failed}")
