"""Sixteen classifiers on heart.csv, with interaction terms and a tuned CatBoost."""

from functools import partial

from cad_tasks.replicate.cohorts import HEART, UCI, Cohort
from cad_tasks.replicate.exhibits import Exhibit, shap_summary
from cad_tasks.replicate.method import Holdout, Method
from cad_tasks.replicate.models import Model, Search
from cad_tasks.replicate.paper import Experiment, Paper, printed
from cad_tasks.replicate.steps import Fill, FillByOutcome, Interactions, MinMax, OneHot

COHORT = Cohort(HEART)
SOURCE_FILES = Cohort(UCI, without=("vessels_on_fluoroscopy", "thallium_scan"))

JUDGE = Model("lightgbm")
TERMS = (FillByOutcome(), Fill(), OneHot(), Interactions(JUDGE, threshold=0.1))
PREPARATION = (*TERMS, MinMax())
SEVENTY_THIRTY = Holdout(0.7, 0.3)

# Its Table 8, with the parts of its Table 7: 504 rows to train on and 207 to test.
FOUR_TREES = Method(
    before=PREPARATION,
    split=Holdout(0.55, 0.225),
    models=(
        Model(
            "extra_trees",
            {"criterion": "entropy", "max_depth": 15, "min_samples_leaf": 4, "n_estimators": 300},
        ),
        Model(
            "random_forest",
            {
                "max_depth": 14,
                "max_leaf_nodes": 15,
                "min_impurity_decrease": 0.001,
                "min_samples_leaf": 3,
                "min_samples_split": 10,
                "n_estimators": 200,
            },
        ),
        Model("adaboost", {"learning_rate": 0.25, "n_estimators": 100}),
        Model(
            "lightgbm",
            {
                "boosting_type": "dart",
                "learning_rate": 0.5,
                "max_depth": 3,
                "min_child_samples": 7,
                "min_split_gain": 1e-5,
                "num_leaves": 30,
                "subsample": 0.5,
            },
        ),
    ),
)
_CLASSIFIERS = (
    "extra_trees", "random_forest", "adaboost", "gradient_boosting", "lightgbm", "xgboost",
    "catboost", "lda", "kernel_svm", "linear_svm", "knn", "logistic_regression",
    "multinomial_naive_bayes", "bernoulli_naive_bayes", "sgd", "decision_tree",
)  # fmt: skip
UNTUNED = Method(before=PREPARATION, split=SEVENTY_THIRTY, models=tuple(map(Model, _CLASSIFIERS)))
_SPACE = {
    "depth": (2, 3, 4, 5, 6, 7),
    "iterations": (100, 200, 300),
    "learning_rate": (0.01, 0.02, 0.04, 0.08, 0.16),
    "l2_leaf_reg": (1, 3, 10, 30),
    "colsample_bylevel": (0.1, 0.2, 0.4),
}
TUNED = Method(
    before=PREPARATION,
    split=SEVENTY_THIRTY,
    search=Search("Optuna", folds=3, candidates=20),
    models=(Model("catboost", space=_SPACE),),
)
_HEADLINE = printed("accuracy precision recall f1", catboost="0.9094 0.9317 0.9146 0.9231")
ON_HEART = Experiment(COHORT, "Optuna, 70/30 split", TUNED, _HEADLINE, pictures=("confusion",))
ON_SOURCE_FILES = Experiment(SOURCE_FILES, ON_HEART.stage, TUNED, _HEADLINE, ("leak_free",))

PAPER = Paper(
    name="catboost",
    title="Advanced machine learning techniques for cardiovascular disease early detection and "
    "diagnosis",
    summary="Products of the columns of heart.csv are kept where their SHAP values are large, and "
    "sixteen classifiers are compared. The paper puts forward CatBoost, tuned with Optuna.",
    leak="A missing cholesterol is filled with the mean of the patients who share that patient's "
    "outcome. A second leak is in the file itself: the 307 ST slopes that its UCI sources lack "
    "read Up for every healthy patient and Flat for every other. No protocol undoes that, so the "
    "leak-free method is also run on the source files, cut to the same eleven columns.",
    metrics=("accuracy", "precision", "recall", "f1", "auc"),
    experiments=(
        Experiment(
            COHORT,
            "four tuned models, test part",
            FOUR_TREES,
            printed(
                "accuracy auc",
                extra_trees="0.8454 0.920",
                random_forest="0.8552 0.924",
                adaboost="0.8406 0.897",
                lightgbm="0.889 0.925",
            ),
            pictures=("roc", "confusion"),
        ),
        Experiment(
            COHORT,
            "four tuned models, validation part",
            FOUR_TREES,
            printed(
                "accuracy precision f1 auc",
                extra_trees="0.88 - 0.895 0.89",
                random_forest="- 0.887 - 0.917",
                adaboost="0.865 - 0.88 0.91",
                lightgbm="0.87 - 0.89 0.927",
            ),
        ),
        Experiment(COHORT, "untuned, 70/30 split", UNTUNED),
        ON_HEART,
        Experiment(SOURCE_FILES, "untuned, 70/30 split", UNTUNED, protocols=("leak_free",)),
        ON_SOURCE_FILES,
    ),
    champion="catboost",
    headlines=(ON_HEART, ON_SOURCE_FILES),
    n_seeds=3,
    views=("boxes", "prevalence", "correlations", "characteristics"),
    exhibits=(Exhibit("SHAP summary of the terms", COHORT, TERMS, partial(shap_summary, JUDGE)),),
    departures=(
        "The eleven columns stay beside the chosen products, where the paper keeps only the terms "
        "that pass. The boosted model that judges them is LightGBM at its defaults.",
        "The paper's “gradient boosting” has LightGBM's dart settings, and is run as that. The "
        "four tuned models take the settings that it found, as its text gives no search ranges.",
        "Its test and validation parts are two random draws of 207 rows, so one rerun is held "
        "against both sets of figures.",
        "Nor does it for Optuna. Twenty trials search CatBoost's depth, rounds, "
        "rate, penalty and share of columns, by 3-fold accuracy on the training part.",
        "The one resting pressure of 0 is filled as cholesterol is. Leak-free, a blank takes the "
        "training rows' mean, or their commonest code.",
        "SGD has the logistic loss, so that it gives a risk.",
    ),
    tried=(
        "Each seed draws a new split and a new search. The paper reports one split, which may be "
        "a lucky or an unlucky one.",
        "Its table of untuned classifiers was not in the text at hand, so those reruns have no "
        "published figure beside them.",
    ),
)
