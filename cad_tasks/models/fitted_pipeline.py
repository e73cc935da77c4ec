"""A fitted scikit-learn pipeline as a scorer. skops keeps it, and builds only the listed types."""

import base64
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import field_serializer, field_validator

from cad_tasks.core.arrays import Floats
from cad_tasks.core.errors import CadriskError
from cad_tasks.models.logistic import squeezed_log_odds
from cad_tasks.models.ranges import known_values
from cad_tasks.models.shapley import baseline_shapley
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.definition import Study

# Beside what skops trusts itself. Never extend this from what a file asks for.
TRUSTED_TYPES = [
    "cad_tasks.models.learners.classifiers.Margin",
    "cad_tasks.models.learners.cox.CauseSpecificCox",
    "cad_tasks.models.learners.discretise.MdlDiscretiser",
    "cad_tasks.models.learners.classifiers.HardVote",
    "cad_tasks.models.learners.classifiers.Stack",
    "cad_tasks.models.learners.interactions.ShapInteractions",
    "cad_tasks.models.learners.preparation.Preparation",
    "cad_tasks.models.learners.classifiers.RotationForest",
    "cad_tasks.models.learners.sampling.OneHotSmote",
    "catboost.core.CatBoostClassifier",
    "collections.OrderedDict",
    "imblearn.pipeline.Pipeline",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.model_selection._split.StratifiedShuffleSplit",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
]


class FittedPipeline(Stored):
    kind: Literal["pipeline"] = "pipeline"
    pipeline: Any
    # The patient from whom effects are measured.
    typical: StoredFloats

    @cached_property
    def base(self) -> float:
        return float(self.log_odds(self.typical[None, :])[0])

    def log_odds(self, matrix: Floats) -> Floats:
        if not len(matrix):
            return np.empty(0)
        return squeezed_log_odds(self.pipeline.predict_proba(matrix)[:, 1])

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        return self.log_odds(matrix), baseline_shapley(self.log_odds, matrix, self.typical)

    @field_serializer("pipeline")
    def _as_text(self, pipeline: Any) -> str:
        import skops.io

        return base64.b64encode(skops.io.dumps(pipeline)).decode()

    @field_validator("pipeline")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return load_skops(base64.b64decode(value)) if isinstance(value, str) else value


def load_skops(content: bytes, *also_trusted: str) -> Any:
    # Imported late, as it takes longer than scoring a million patients with a blend.
    import skops.io

    try:
        return skops.io.loads(content, trusted=[*TRUSTED_TYPES, *also_trusted])
    except skops.io.exceptions.UntrustedTypesFoundException:
        raise CadriskError("it holds a type of object that cadrisk does not load") from None


def typical_patient(study: Study, matrix: Floats) -> Floats:
    """Each number's mean, and the commonest level of everything else."""
    typical = np.full(matrix.shape[1], np.nan)
    for position, column in enumerate(study.predictors.values()):
        known = known_values(matrix[:, position])
        if len(known):
            is_number = column.type == "number"
            typical[position] = (
                known.mean() if is_number else np.bincount(known.astype(int)).argmax()
            )
    return typical
