"""Fits a learner on all the training rows, as the model that may become champion."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.models.calibration import Calibration, fit_calibration
from cad_tasks.models.interval import fit_interval
from cad_tasks.models.learners.preparation import with_gaps_hidden
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.model import Model
from cad_tasks.models.ranges import Range
from cad_tasks.models.recent_level import recent_shift
from cad_tasks.models.scorers import Scorer
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes

# Enough for a steady covariance, and some learners' effects are slow to work out.
COVARIANCE_ROWS = 500
# The fit on all the rows is none of the folds' fits, and in simulation their band alone covers its
# true rates 93% of the time.
REFIT_WIDENING = 1.1


def fit_model(
    study: Study,
    training: pl.DataFrame,
    learner: str,
    smote: bool,
    out_of_fold_risks: Floats,
    seed: int,
) -> Model:
    """`out_of_fold_risks` are the learner's raw ones, for the calibration and the interval."""
    matrix, outcomes = feature_matrix(study, training), Outcomes.of(study, training)
    calibration = Calibration()
    if LEARNERS[learner].needs_calibration:
        calibration = fit_calibration(out_of_fold_risks, outcomes)
        out_of_fold_risks = calibration.apply(out_of_fold_risks)
    scorer = LEARNERS[learner].fit(study, matrix, outcomes, seed, smote)
    shift, variance = recent_shift(out_of_fold_risks, outcomes, training)
    return Model(
        study=study,
        learner=learner,
        scorer=scorer,
        calibration=calibration,
        interval=fit_interval(out_of_fold_risks, outcomes, REFIT_WIDENING),
        ranges=tuple(map(Range.of, study.predictors.values(), matrix.T)),
        recent_shift=shift,
        recent_variance=variance,
        effect_covariance=calibration.slope**2 * _effect_covariance(scorer, matrix, seed),
    )


def _effect_covariance(scorer: Scorer, matrix: Floats, seed: int) -> Floats:
    """Among patients with no blanks, as a blank's effect would seem not to vary."""
    complete = with_gaps_hidden(matrix, np.isnan(matrix), seed)
    sample = np.random.default_rng(seed).permutation(complete)[:COVARIANCE_ROWS]
    log_odds, effects = scorer.explain(sample)
    return np.atleast_2d(np.cov(effects[:, np.isfinite(log_odds)]))
