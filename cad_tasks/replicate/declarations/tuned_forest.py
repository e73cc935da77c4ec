"""Ten models on Cleveland and Framingham: raw, on two principal components, and then tuned."""

from dataclasses import replace
from functools import partial

from cad_tasks.replicate.cohorts import CLEVELAND, FRAMINGHAM, Cohort
from cad_tasks.replicate.exhibits import Exhibit, loadings
from cad_tasks.replicate.method import Holdout, Method
from cad_tasks.replicate.models import Model, Search
from cad_tasks.replicate.paper import Experiment, Paper, Published, printed
from cad_tasks.replicate.steps import DropOutliers, MinMax, PrincipalComponents, RepeatRows

CLEVELAND_ROWS = Cohort(CLEVELAND, complete_rows_only=True)
FRAMINGHAM_ROWS = Cohort(FRAMINGHAM, complete_rows_only=True)
PREPARATION = (DropOutliers(), MinMax())
TWO_COMPONENTS = PrincipalComponents(2)

_TREE = {
    "criterion": ("gini", "entropy"),
    "max_depth": (5, 10, 20, None),
    "min_samples_leaf": (1, 2, 4),
    "min_samples_split": (2, 5, 10),
}
_FOREST = _TREE | {"max_depth": (10, 20, 40, None), "n_estimators": (50, 100)}
_BOOSTING = {"n_estimators": (50, 100), "learning_rate": (0.05, 0.1, 0.3, 1.0)}
MODELS = (
    Model("random_forest", space=_FOREST),
    Model("mlp", space={"hidden_layer_sizes": ((10,), (30,)), "learning_rate_init": (0.01, 0.03)}),
    Model("knn", space={"n_neighbors": (1, 3, 5, 9, 15), "weights": ("uniform", "distance")}),
    Model("extra_trees", space=_FOREST),
    Model("xgboost", space=_BOOSTING | {"max_depth": (2, 4, 6)}),
    Model("kernel_svm", space={"estimator__C": (0.1, 1, 10), "estimator__gamma": (1, 10, 100)}),
    Model("sgd", space={"alpha": (1e-5, 1e-4, 1e-3, 1e-2), "penalty": ("l1", "l2")}),
    Model("adaboost", space=_BOOSTING),
    Model("decision_tree", space=_TREE),
    Model("gradient_boosting", space=_BOOSTING | {"max_depth": (2, 3, 5)}),
)


def _stages(cohort: Cohort, records: int, published: Published) -> tuple[Experiment, ...]:
    """`records` is how many rows the paper says that it had."""
    raw = Method(before=(RepeatRows(records), *PREPARATION), split=Holdout(0.7, 0.3), models=MODELS)
    reduced = replace(raw, inside=(TWO_COMPONENTS,))
    tuned = replace(reduced, search=Search("randomised", folds=3, candidates=5))
    unrepeated = replace(tuned, before=PREPARATION, models=MODELS[:1])
    return (
        Experiment(cohort, "raw", raw),
        Experiment(cohort, "PCA", reduced),
        Experiment(cohort, "PCA and tuning", tuned, published, pictures=("roc",)),
        Experiment(
            cohort, "PCA and tuning, rows not repeated", unrepeated, published, ("as_published",)
        ),
    )


_METRICS = "accuracy precision recall specificity f1 auc log_loss mcc"
ON_CLEVELAND = _stages(
    CLEVELAND_ROWS, 2981, printed(_METRICS, random_forest="1.00 1.00 1.00 1.00 1.00 1.00 0.00 1.00")
)
ON_FRAMINGHAM = _stages(
    FRAMINGHAM_ROWS,
    4700,
    printed(_METRICS, random_forest="0.9636 1.00 0.75 0.8571 1.00 0.8750 1.26 0.85"),
)

PAPER = Paper(
    name="tuned-forest",
    title="A Robust Tuned Random Forest Classifier Using Randomized Grid Search to Predict "
    "Coronary Artery Diseases",
    summary="Ten models are tested on 30% of Cleveland and of Framingham at three stages: on "
    "every column, on two principal components, and on those after a randomised search. The "
    "paper puts forward the tuned forest.",
    leak="This one is an inference, and the paper does not say so. It counts 2,981 Cleveland "
    "records, and Cleveland has 303 patients. If rows were repeated up to that count, every test "
    "patient is also a training patient. The as-published rerun assumes that they were, and a "
    "further table shows the method without that assumption.",
    metrics=tuple(_METRICS.split()),
    experiments=(*ON_CLEVELAND, *ON_FRAMINGHAM),
    champion="random_forest",
    headlines=(ON_CLEVELAND[2],),
    n_seeds=3,
    views=("correlations",),
    exhibits=(
        Exhibit(
            "Loadings of the components",
            CLEVELAND_ROWS,
            PREPARATION,
            partial(loadings, TWO_COMPONENTS),
        ),
    ),
    departures=(
        "Rows are repeated up to the paper's counts, 2,981 for Cleveland and 4,700 for "
        "Framingham. That is our inference, and no step that the paper describes.",
        "It names no rule for outliers. A row is dropped if a number lies more than three "
        "standard deviations out; leak-free, only training rows are dropped.",
        "Its search ranges were not in the text at hand. Each model tries five random points of "
        "a small grid of ours, by 3-fold accuracy; the forest's has the five parameters it names.",
        "The components come from scaled columns, as its method says. Its own first component "
        "leans on cholesterol, which suggests unscaled ones.",
        "AUC and log loss are measured on risks, and SGD has the logistic loss so that it gives "
        "one. The paper's values look measured on yes-or-no calls.",
    ),
    tried=(
        "Each cohort was run with and without repeated rows. No known route leads to the "
        "paper's results on Framingham.",
        "The forests' depths in the grid start at 10. A first grid had a depth of 5 too, which is "
        "too shallow to memorise repeated rows.",
        "The Framingham figures contradict each other: a precision of 1 means a specificity of 1, "
        "and an F1 of 1 means a recall of 1. With specificity and F1 swapped, they are what 55 "
        "test patients would give, if 6 of 8 events were found and nobody else was flagged.",
        "Its tables of the other nine models were not in the text at hand, so those reruns have "
        "no published figure beside them.",
    ),
)
