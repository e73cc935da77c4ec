"""What a learner is, and how its pipeline is put together."""

from collections.abc import Callable
from dataclasses import dataclass

from imblearn.pipeline import Pipeline
from sklearn.base import BaseEstimator

from cad_tasks.models.learners.preparation import Preparation, predictor_levels
from cad_tasks.models.learners.sampling import OneHotSmote, Sample
from cad_tasks.study.definition import Study

# The steps that are the same in every pipeline that has them, so a fold needs them only once.
PREPARE, SMOTE = "prepare", "smote"


@dataclass(frozen=True)
class Learner:
    """An estimator behind the common preparation."""

    label: str
    # From a seed to the bare estimator: single-threaded, for numbers with no gaps.
    estimator: Callable[[int], BaseEstimator]
    # The learners that it combines, each a parameter of the estimator under the same name.
    members: tuple[str, ...] = ()
    # For an estimator with inner folds, the parameter through which it applies SMOTE itself.
    resampler: str | None = None
    # Past this many training rows it is fitted on a sample.
    max_rows: int | None = None
    min_rows: int = 1
    min_predictors: int = 1
    # The fitted form keeps training rows.
    holds_patients: bool = False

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


@dataclass(frozen=True)
class SelfContained:
    """An estimator that takes the feature matrix as it is, and calibrates its own risks."""

    label: str
    estimator: Callable[[Study, int], BaseEstimator]
    members: tuple[str, ...] = ()
    max_rows: None = None
    min_rows: int = 1
    min_predictors: int = 1
    holds_patients: bool = False

    def build(self, study: Study, seed: int, smote: bool = False) -> Pipeline:
        if smote:
            raise ValueError("SMOTE would spoil a calibration that is deployed as it is")
        return Pipeline([("estimator", self.estimator(study, seed))])


def preparation_step(study: Study) -> Preparation:
    return Preparation(predictor_levels(study))


def smote_step(study: Study, seed: int) -> OneHotSmote:
    return OneHotSmote(predictor_levels(study), seed)
