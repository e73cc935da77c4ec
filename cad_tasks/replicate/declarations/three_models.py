"""Logistic regression, an SVM and a network on Z-Alizadeh Sani."""

from cad_tasks.replicate.cohorts import ALIZADEH, Cohort
from cad_tasks.replicate.method import Folds, Holdout, Method
from cad_tasks.replicate.models import Model
from cad_tasks.replicate.paper import Experiment, Paper, Published, printed
from cad_tasks.replicate.steps import OneHot, Smote, Step, TrainingPart, ZScores

COHORT = Cohort(
    ALIZADEH, without=("bundle_branch_block", "exertional_chest_pain"), complete_rows_only=True
)
PREPARATION = (OneHot(), ZScores())
MODELS = (
    Model("logistic_regression"),
    Model("kernel_svm"),
    Model("mlp", {"hidden_layer_sizes": (55,), "activation": "relu"}),
)


def _ten_fold(published: Published, *smote: Step) -> Experiment:
    before = (TrainingPart(0.8), *PREPARATION, *smote)
    method = Method(before=before, split=Folds(10), models=MODELS)
    return Experiment(COHORT, "10-fold", method, published, pictures=("fold_roc",))


def _split(published: Published, *smote: Step) -> Experiment:
    method = Method(split=Holdout(0.8, 0.2), inside=(*PREPARATION, *smote), models=MODELS)
    return Experiment(COHORT, "80/20 split", method, published, pictures=("confusion",))


TEN_FOLD = _ten_fold(
    printed(
        "accuracy auc", logistic_regression="0.8183 0.88", kernel_svm="- 0.91", mlp="0.8308 0.90"
    )
)
TEN_FOLD_WITH_SMOTE = _ten_fold(
    printed(
        "accuracy auc",
        logistic_regression="0.8961 0.94",
        kernel_svm="0.9137 0.98",
        mlp="0.9335 0.98",
    ),
    Smote(),
)
# Its confusion matrices, of 61 patients: 52, 53 and 52 right, then with SMOTE 52, 55 and 56.
SPLIT = _split(printed("accuracy", logistic_regression="0.8525", kernel_svm="0.8689", mlp="0.8525"))
SPLIT_WITH_SMOTE = _split(
    printed("accuracy", logistic_regression="0.8525", kernel_svm="0.9016", mlp="0.9180"), Smote()
)

PAPER = Paper(
    name="three-models",
    title="Comparison of Different Machine Learning Algorithms for the Prediction of Coronary "
    "Artery Disease",
    summary="Logistic regression, an SVM and a network with one hidden layer are tested on a "
    "fifth of the Z-Alizadeh Sani patients, and cross-validated on the rest, with and without "
    "SMOTE. The paper puts forward the network.",
    leak="The ten folds are cut from rows that SMOTE has already mixed, so a test row's blends "
    "are among the training rows. The 80/20 split does not leak.",
    metrics=("accuracy", "auc"),
    experiments=(TEN_FOLD, TEN_FOLD_WITH_SMOTE, SPLIT, SPLIT_WITH_SMOTE),
    champion="mlp",
    headlines=(TEN_FOLD_WITH_SMOTE,),
    n_seeds=10,
    departures=(
        "The paper names neither the SVM's kernel nor how the network was trained. Both have "
        "scikit-learn's defaults: a radial kernel, and Adam for up to 200 epochs.",
        "Valve disease keeps a column for each of its four levels, where the paper drops one.",
        "The split is stratified, which gives the paper's 173 training patients with disease to "
        "within one.",
    ),
    tried=(
        "Each seed draws a new split, new folds and new synthetic rows. The settings were not "
        "searched, as the paper reports no tuning.",
        "The SVM's 10-fold accuracy without SMOTE is left out: the paper's text implies 0.8183 "
        "in one place and 0.8518 in another.",
    ),
)
