"""Keeps any learner but the blend with skops, which builds only the types that are listed here."""

import skops.io
from skops.io.exceptions import UntrustedTypesFoundException

from cad_tasks.core.errors import CadriskError
from cad_tasks.models.general import CalibratedLearner
from cad_tasks.models.model import Scorer

# Beside what skops trusts itself. Never extend this from what a file asks for.
TRUSTED_TYPES = [
    "cad_tasks.models.calibration.Calibration",
    "cad_tasks.models.learners.classifier.Margin",
    "cad_tasks.models.learners.discretise.MdlDiscretiser",
    "cad_tasks.models.learners.ensembles.HardVote",
    "cad_tasks.models.learners.ensembles.Stack",
    "cad_tasks.models.learners.interactions.ShapInteractions",
    "cad_tasks.models.learners.preparation.Preparation",
    "cad_tasks.models.learners.rotation_forest.RotationForest",
    "cad_tasks.models.learners.sampling.OneHotSmote",
    "cad_tasks.models.general.CalibratedLearner",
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


def dump_learner(scorer: Scorer) -> bytes:
    return bytes(skops.io.dumps(scorer))


def load_learner(content: bytes) -> CalibratedLearner:
    try:
        learner: CalibratedLearner = skops.io.loads(content, trusted=TRUSTED_TYPES)
    except UntrustedTypesFoundException:
        raise CadriskError("it holds a type of object that cadrisk does not load") from None
    return learner
