"""Ten Weka models on Framingham, with and without SMOTE."""

import polars as pl
from sklearn.model_selection import StratifiedKFold

from cad_tasks.replicate.cohorts import FRAMINGHAM, Cohort
from cad_tasks.replicate.exhibits import Exhibit, ranking
from cad_tasks.replicate.method import Folds, Method
from cad_tasks.replicate.models import Member, Model
from cad_tasks.replicate.paper import Experiment, Paper, printed
from cad_tasks.replicate.steps import MinMax, OneHot, Smote, Step

COHORT = Cohort(
    FRAMINGHAM,
    complete_rows_only=True,
    keep=pl.col("total_cholesterol_mg_dl") <= 464,
    nominal=("education",),
)
SMOTE = Smote(votes=True)

# Its Table 3. Weka's forest splits by entropy, among log2(15) + 1 columns.
_TREES = {"criterion": "entropy", "max_features": 4}
_SMALL_FOREST = Model("random_forest", _TREES | {"n_estimators": 10})
_REGRESSION = Model("logistic_regression", {"C": 5e7, "max_iter": 1000})
_MEMBERS = {"random_forest": Member("random_forest"), "naive_bayes": Member("naive_bayes")}
_NETWORK = {
    "hidden_layer_sizes": (10,),
    "activation": "logistic",
    "solver": "sgd",
    # Weka steps after each row, at rate 0.1. One step for many rows has to be a longer one.
    "batch_size": 128,
    "learning_rate_init": 3.2,
    "alpha": 0,
    "momentum": 0.2,
    "nesterovs_momentum": False,
    "max_iter": 200,
}
MODELS = (
    Model("naive_bayes"),
    _REGRESSION,
    Model("mlp", _NETWORK),
    Model("knn", {"n_neighbors": 3}),
    Model("random_forest", _TREES | {"n_estimators": 100}),
    Model("rotation_forest", {"estimator": _SMALL_FOREST, "n_estimators": 5}),
    Model("decision_tree", {"criterion": "entropy", "min_samples_leaf": 2, "ccp_alpha": 0.001}),
    Model("bagging", {"estimator": _SMALL_FOREST, "n_estimators": 10}),
    Model("soft_voting", _MEMBERS),
    Model(
        "stacking",
        _MEMBERS
        | {"final_estimator": _REGRESSION, "cv": StratifiedKFold(3, shuffle=True, random_state=0)},
    ),
)


def _method(*before: Step) -> Method:
    return Method(
        before=before, split=Folds(10, pooled=True), inside=(OneHot(), MinMax()), models=MODELS
    )


# Its Table 4.
WITHOUT_SMOTE = Experiment(
    COHORT,
    "10-fold",
    _method(),
    printed(
        "accuracy precision recall auc",
        naive_bayes="0.700 0.336 0.318 0.700",
        logistic_regression="0.754 0.645 0.088 0.729",
        mlp="0.730 0.355 0.146 0.661",
        knn="0.722 0.311 0.140 0.585",
        random_forest="0.748 0.493 0.063 0.693",
        rotation_forest="0.751 0.625 0.054 0.713",
        decision_tree="0.714 0.268 0.205 0.636",
        bagging="0.748 0.500 0.045 0.702",
        soft_voting="0.787 0.367 0.187 0.702",
        stacking="0.747 0.482 0.059 0.698",
    ),
    pictures=("roc",),
)
WITH_SMOTE = Experiment(
    COHORT,
    "10-fold",
    _method(SMOTE),
    printed(
        "accuracy precision recall auc",
        naive_bayes="0.906 0.973 0.835 0.941",
        logistic_regression="0.779 0.710 0.762 0.793",
        mlp="0.798 0.742 0.801 0.833",
        knn="0.796 0.760 0.867 0.854",
        random_forest="0.855 0.844 0.871 0.931",
        rotation_forest="0.845 0.827 0.872 0.925",
        decision_tree="0.787 0.777 0.804 0.857",
        bagging="0.843 0.827 0.866 0.926",
        soft_voting="0.908 0.960 0.852 0.958",
        stacking="0.909 0.967 0.876 0.961",
    ),
    pictures=("roc",),
)

PAPER = Paper(
    name="stacking",
    title="Long-Term Coronary Artery Disease Risk Prediction with Machine Learning Models",
    summary="Ten Weka models are cross-validated on Framingham's complete rows, with and without "
    "SMOTE. The paper puts forward a forest and naive Bayes, stacked by logistic regression.",
    leak="SMOTE runs before the folds are cut, so two test rows in five are synthetic. All of "
    "those have the disease, and a model can tell them by their fractional ages and pulses.",
    metrics=("accuracy", "precision", "recall", "auc"),
    experiments=(WITHOUT_SMOTE, WITH_SMOTE),
    champion="stacking",
    headlines=(WITH_SMOTE,),
    n_seeds=3,
    exhibits=(
        Exhibit("Predictors ranked before SMOTE", COHORT, (), ranking),
        Exhibit("Predictors ranked after SMOTE", COHORT, (SMOTE,), ranking),
    ),
    labels={"knn": "3 nearest neighbours", "decision_tree": "Pruned entropy tree, for J48"},
    departures=(
        "The paper does not say how it chose its 3,655 rows. Complete rows with cholesterol up "
        "to 464 mg/dL give that count, and its 556 events.",
        "scikit-learn stands in for Weka. Its SMOTE-NC finds neighbours by another distance, and "
        "education is one-hot coded for every model.",
        "An entropy tree pruned by cost and complexity stands in for J48.",
        "To save time the forest has 100 trees, not 500; bagging and the rotation forest have "
        "ten and five forests of ten trees; and stacking has three inner folds, not Weka's ten.",
        "The network steps once for 128 rows at rate 3.2, where Weka's steps once a row at 0.1, "
        "and stops before 200 epochs if its training loss stops falling.",
    ),
    tried=(
        "SMOTE votes on the nominal columns and naive Bayes discretises by the minimum "
        "description length rule, as Weka's do. The network was first run at the paper's rate, "
        "which is too slow for rows taken together; its rate was then set by training loss.",
        "The accuracies without SMOTE cannot all be reached, since they contradict the paper's "
        "own precision and recall: for logistic regression those imply 0.854, where it prints "
        "0.754.",
    ),
)
