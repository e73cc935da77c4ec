"""Fits a learner on all the training rows, as the model that may become champion."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.models.calibration import Calibration, fit_calibration
from cad_tasks.models.interval import fit_interval
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.model import Model
from cad_tasks.models.ranges import Range
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes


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
    # Any summary of a column that only a few patients have would give them away.
    matrix = np.where(np.sum(~np.isnan(matrix), axis=0) > SMALL_GROUP, matrix, np.nan)
    calibration = Calibration()
    if LEARNERS[learner].needs_calibration:
        calibration = fit_calibration(out_of_fold_risks, outcomes)
        out_of_fold_risks = calibration.apply(out_of_fold_risks)
    return Model(
        study=study,
        learner=learner,
        scorer=LEARNERS[learner].fit(study, matrix, outcomes, seed, smote),
        calibration=calibration,
        interval=fit_interval(out_of_fold_risks, outcomes),
        ranges=tuple(map(Range.of, study.predictors.values(), matrix.T)),
    )
