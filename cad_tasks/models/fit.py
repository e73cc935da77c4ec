"""Fits a learner on all the training rows, as the model that may become champion."""

import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.estimator import Blend
from cad_tasks.models.calibration import fit_calibration
from cad_tasks.models.general import CalibratedLearner, typical_patient
from cad_tasks.models.interval import fit_interval
from cad_tasks.models.learners.registry import BLEND, fit_learner
from cad_tasks.models.model import Model, Scorer
from cad_tasks.models.seen import survey
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix


def fit_model(
    study: Study,
    training: pl.DataFrame,
    learner: str,
    smote: bool,
    out_of_fold_risks: Floats,
    seed: int,
) -> Model:
    """`out_of_fold_risks` are the learner's raw ones, for the calibration and the interval."""
    matrix, outcomes = feature_matrix(study, training), training["outcome"].to_numpy()
    scorer: Scorer
    if learner == BLEND:
        scorer = Blend(study, seed).fit(matrix, outcomes).tables_
    else:
        calibration = fit_calibration(out_of_fold_risks, outcomes)
        estimator = fit_learner(study, learner, matrix, outcomes, seed, smote)
        scorer = CalibratedLearner(estimator, calibration, typical_patient(study, matrix))
        out_of_fold_risks = calibration.apply(out_of_fold_risks)
    seen = tuple(map(survey, study.predictors.values(), matrix.T))
    return Model(study, learner, scorer, fit_interval(out_of_fold_risks, outcomes), seen)
