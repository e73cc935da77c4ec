"""What a learner is: a way from a study's patients and their outcomes to a scorer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator

from cad_tasks.core.arrays import Floats
from cad_tasks.models.fitted_pipeline import FittedPipeline, typical_patient
from cad_tasks.models.learners.cox import CauseSpecificCox
from cad_tasks.models.learners.preparation import Preparation, predictor_levels
from cad_tasks.models.learners.sampling import OneHotSmote, Sample, rows_by_weight
from cad_tasks.models.scorers import Scorer
from cad_tasks.models.starts import start_of
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

# The steps that are the same in every pipeline that has them, so a fold needs them only once.
PREPARE, SMOTE = "prepare", "smote"


@dataclass(frozen=True)
class Learner(ABC):
    # Whether it is tried without SMOTE, and with.
    resamplings: ClassVar[tuple[bool, ...]] = (False,)
    # Its risks go through Platt's calibration before they are judged or used.
    needs_calibration: ClassVar[bool] = True

    label: str
    _: KW_ONLY
    # The learners that it combines, each a parameter of the estimator under the same name.
    members: tuple[str, ...] = ()
    # Past this many training rows it is fitted on a sample.
    max_rows: int | None = None
    min_rows: int = 1
    min_predictors: int = 1
    # The fitted form keeps training rows.
    holds_patients: bool = False
    # It joins the suite only of a study whose outcomes have times.
    needs_times: bool = False

    @abstractmethod
    def fit(
        self, study: Study, matrix: Floats, outcomes: Outcomes, seed: int, smote: bool = False
    ) -> Scorer: ...


class BlendLearner(Learner):
    """Fitted by likelihood, so its risks need no calibration, and SMOTE would spoil them."""

    needs_calibration = False

    def fit(
        self, study: Study, matrix: Floats, outcomes: Outcomes, seed: int, smote: bool = False
    ) -> Scorer:
        from cad_tasks.models.blend.fit import fit_blend, fit_correction

        if start := start_of(study):
            return fit_correction(study, matrix, outcomes, seed, *start)
        return fit_blend(study, matrix, outcomes, seed)


class CoxLearner(Learner):
    def fit(
        self, study: Study, matrix: Floats, outcomes: Outcomes, seed: int, smote: bool = False
    ) -> FittedPipeline:
        pipeline = Pipeline([(PREPARE, preparation_step(study)), ("estimator", CauseSpecificCox())])
        pipeline.fit(matrix, outcomes)
        return FittedPipeline(pipeline=pipeline, typical=typical_patient(study, matrix))


@dataclass(frozen=True)
class Classifier(Learner):
    """A scikit-learn classifier behind the common preparation."""

    resamplings = (False, True)

    # From a seed to the bare estimator: single-threaded, for numbers with no gaps.
    estimator: Callable[[int], BaseEstimator]
    # For an estimator with inner folds, the parameter through which it applies SMOTE itself.
    resampler: str | None = None

    def fit(
        self, study: Study, matrix: Floats, outcomes: Outcomes, seed: int, smote: bool = False
    ) -> FittedPipeline:
        rows = rows_by_weight(outcomes.weights, seed)
        labels = outcomes.event[rows].astype(np.int64)
        fitted = self.build(study, seed, smote).fit(matrix[rows], labels)
        # The samplers act on training rows alone.
        steps = [step for step in fitted.steps if not hasattr(step[1], "fit_resample")]
        return FittedPipeline(pipeline=Pipeline(steps), typical=typical_patient(study, matrix))

    def build(self, study: Study, seed: int, smote: bool = False) -> Pipeline:
        """The unfitted pipeline, for the study's feature matrix."""
        estimator = self.estimator(seed)
        steps = [(PREPARE, preparation_step(study))]
        if smote and self.resampler:
            estimator.set_params(**{self.resampler: smote_step(study, seed)})
        elif smote:
            steps.append((SMOTE, smote_step(study, seed)))
        if self.max_rows:
            steps.append(("sample", Sample(self.max_rows, seed)))
        return Pipeline([*steps, ("estimator", estimator)])


def preparation_step(study: Study) -> Preparation:
    return Preparation(predictor_levels(study))


def smote_step(study: Study, seed: int) -> OneHotSmote:
    return OneHotSmote(predictor_levels(study), seed)
