"""The whole nightly suite on Framingham, against a plain `cross_validate` loop."""

import time
import warnings

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTENC
from imblearn.pipeline import Pipeline
from joblib.externals.loky import get_reusable_executor
from sklearn import model_selection

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, Timing
from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.evaluate.cross_validation.leaderboard import leaderboard
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.models.learners.learner import SMOTE, Classifier
from cad_tasks.models.learners.preparation import predictor_levels
from cad_tasks.models.learners.registry import FOREST_AND_BAYES, LEARNERS
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix


def against_a_plain_loop(bench: Bench) -> None:
    """Each starts its own workers, one a core."""
    study, path = load_study("framingham"), bench.data / "framingham.csv"
    batches = Validation(study, "training", read_table(path, study, "training"), path.name)
    training = pl.concat(batch.rows for batch in batches)

    started = time.perf_counter()
    plain_loop(study, training, Training())
    halfway = time.perf_counter()
    trials = ours(study, training, Training())
    timings = Timing(time.perf_counter() - halfway), Timing(halfway - started)
    table.faster("The suite on `framingham`, against a plain loop", *timings, 2.5)
    bench.notes.append(_costliest(trials))


def _costliest(trials: pl.DataFrame) -> str:
    """An ensemble's time has its members' in it, so they are counted with one of them."""
    is_counted = ~pl.col("learner").is_in([*FOREST_AND_BAYES, "soft_voting"])
    each = trials.filter(is_counted).group_by("learner").agg(pl.sum("seconds"))
    top = each.sort("seconds", descending=True).head(7).iter_rows()
    listed = ", ".join(f"`{learner}` {seconds:.1f}" for learner, seconds in top)
    return f"The suite's fits take {each['seconds'].sum():.0f} CPU seconds: {listed}."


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


def ours(study: Study, training: pl.DataFrame, settings: Training) -> pl.DataFrame:
    with open_workers(Compute()) as workers:
        trials = leaderboard(cross_validate(study, training, list(LEARNERS), settings, workers))
    if failed := trials.drop_nulls("problem")["learner"].to_list():
        raise RuntimeError(f"The timing is void, as these learners failed: {failed}")
    return trials
