"""Every learner, at a size that suits a nightly job. To add one, add one decorated function.

The boosting libraries are imported where they are used, so that checking a name stays cheap.
"""

from collections.abc import Callable
from typing import Any

from imblearn.pipeline import Pipeline as SamplingPipeline
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from cad_tasks.models.learners.classifiers import HardVote, Margin, RotationForest, Stack
from cad_tasks.models.learners.discretise import MdlDiscretiser
from cad_tasks.models.learners.interactions import ShapInteractions
from cad_tasks.models.learners.learner import BlendLearner, Classifier, CoxLearner, Learner
from cad_tasks.models.starts import start_of
from cad_tasks.study.definition import Study

Bare = Callable[[int], BaseEstimator]

BLEND = "blend"
FOREST_AND_BAYES = ("random_forest", "naive_bayes")

LEARNERS: dict[str, Learner] = {
    BLEND: BlendLearner("Blend"),
    "cox": CoxLearner("Cause-specific Cox regression", needs_times=True),
}


def learner(label: str, **traits: Any) -> Callable[[Bare], Bare]:
    """Register an estimator under its function's name. `traits` are those of `Classifier`."""

    def register(estimator: Bare) -> Bare:
        LEARNERS[estimator.__name__] = Classifier(label, estimator, **traits)
        return estimator

    return register


@learner("Logistic regression")
def logistic_regression(seed: int) -> BaseEstimator:
    return LogisticRegression(max_iter=1000)


@learner("Linear discriminant analysis")
def lda(seed: int) -> BaseEstimator:
    return LinearDiscriminantAnalysis()


@learner("Stochastic gradient descent")
def sgd(seed: int) -> BaseEstimator:
    return SGDClassifier(loss="log_loss", alpha=0.01, random_state=seed)


@learner("Linear SVM")
def linear_svm(seed: int) -> BaseEstimator:
    return Margin(LinearSVC(random_state=seed))


@learner("Kernel SVM", max_rows=2_000, holds_patients=True)
def kernel_svm(seed: int) -> BaseEstimator:
    return Margin(SVC())


@learner("k-nearest neighbours", min_rows=15, max_rows=10_000, holds_patients=True)
def knn(seed: int) -> BaseEstimator:
    # Brute force rounds distances by the batch, and so could break a tie either way.
    return KNeighborsClassifier(n_neighbors=15, algorithm="kd_tree")


@learner("Naive Bayes, discretised")
def naive_bayes(seed: int) -> BaseEstimator:
    return Pipeline([("discretise", MdlDiscretiser()), ("bayes", CategoricalNB())])


@learner("Bernoulli naive Bayes")
def bernoulli_naive_bayes(seed: int) -> BaseEstimator:
    return BernoulliNB()


@learner("Multinomial naive Bayes")
def multinomial_naive_bayes(seed: int) -> BaseEstimator:
    return Pipeline([("non_negative", MinMaxScaler(clip=True)), ("bayes", MultinomialNB())])


@learner("Decision tree")
def decision_tree(seed: int) -> BaseEstimator:
    return DecisionTreeClassifier(
        criterion="entropy", max_depth=6, min_samples_leaf=10, random_state=seed
    )


@learner("Random forest")
def random_forest(seed: int) -> BaseEstimator:
    return RandomForestClassifier(
        60, max_depth=10, min_samples_leaf=5, max_samples=0.5, random_state=seed
    )


@learner("Extra trees")
def extra_trees(seed: int) -> BaseEstimator:
    return ExtraTreesClassifier(60, max_depth=10, min_samples_leaf=5, random_state=seed)


@learner("Rotation forest")
def rotation_forest(seed: int) -> BaseEstimator:
    return RotationForest(decision_tree(seed).set_params(max_features="sqrt"), random_state=seed)


@learner("Bagging")
def bagging(seed: int) -> BaseEstimator:
    return BaggingClassifier(decision_tree(seed), n_estimators=15, random_state=seed)


@learner("AdaBoost")
def adaboost(seed: int) -> BaseEstimator:
    return AdaBoostClassifier(n_estimators=40, learning_rate=0.5, random_state=seed)


@learner("Gradient boosting")
def gradient_boosting(seed: int) -> BaseEstimator:
    return GradientBoostingClassifier(
        n_estimators=60, max_features="sqrt", subsample=0.5, random_state=seed
    )


@learner("XGBoost")
def xgboost(seed: int) -> BaseEstimator:
    from xgboost import XGBClassifier

    return XGBClassifier(
        n_estimators=100, max_depth=3, learning_rate=0.06, n_jobs=1, random_state=seed
    )


@learner("LightGBM")
def lightgbm(seed: int) -> BaseEstimator:
    from lightgbm import LGBMClassifier

    return LGBMClassifier(
        n_estimators=100,
        num_leaves=8,
        learning_rate=0.05,
        n_jobs=1,
        # Left to choose, LightGBM times both layouts, and they round differently.
        force_col_wise=True,
        verbose=-1,
        random_state=seed,
    )


@learner("CatBoost")
def catboost(seed: int) -> BaseEstimator:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(
        iterations=120,
        depth=4,
        learning_rate=0.07,
        border_count=32,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
        random_seed=seed,
    )


@learner("Perceptron network")
def mlp(seed: int) -> BaseEstimator:
    return MLPClassifier(
        (16,),
        alpha=0.1,
        learning_rate_init=0.01,
        max_iter=30,
        tol=0.002,
        n_iter_no_change=3,
        random_state=seed,
    )


@learner("Soft voting", members=FOREST_AND_BAYES)
def soft_voting(seed: int) -> BaseEstimator:
    return VotingClassifier(_forest_and_bayes(seed), voting="soft")


@learner("Stacking", members=FOREST_AND_BAYES, resampler="resampler")
def stacking(seed: int) -> BaseEstimator:
    inner_folds = StratifiedKFold(2, shuffle=True, random_state=seed)
    return Stack(_forest_and_bayes(seed), LogisticRegression(C=100), inner_folds)


def _forest_and_bayes(seed: int) -> list[tuple[str, BaseEstimator]]:
    return list(zip(FOREST_AND_BAYES, (random_forest(seed), naive_bayes(seed)), strict=True))


@learner("HEVO: a hard vote after feature elimination", min_predictors=2)
def hevo(seed: int) -> BaseEstimator:
    members = [
        (member.__name__, member(seed).set_params(n_estimators=20))
        for member in (random_forest, adaboost, gradient_boosting, extra_trees)
    ]
    judge = random_forest(seed).set_params(n_estimators=10)
    return Pipeline(
        [("eliminate", RFE(judge, n_features_to_select=10, step=0.25)), ("vote", HardVote(members))]
    )


@learner("Tuned forest on principal components", resampler="estimator__resampler", min_predictors=2)
def tuned_forest(seed: int) -> BaseEstimator:
    steps = [
        ("resampler", "passthrough"),
        ("pca", PCA(2, random_state=seed)),
        ("forest", random_forest(seed).set_params(n_estimators=15)),
    ]
    return RandomizedSearchCV(
        SamplingPipeline(steps),
        {"forest__max_depth": [3, 4, 6, 8], "forest__min_samples_leaf": [5, 10, 20]},
        n_iter=3,
        scoring="roc_auc",
        cv=StratifiedShuffleSplit(1, test_size=0.3, random_state=seed),
        random_state=seed,
    )


@learner("CatBoost on SHAP-selected interactions")
def catboost_interactions(seed: int) -> BaseEstimator:
    judge = lightgbm(seed).set_params(n_estimators=25, learning_rate=0.2, max_bin=63)
    return Pipeline(
        [("interactions", ShapInteractions(judge, max_columns=8)), ("catboost", catboost(seed))]
    )


def is_correction(study: Study, learner: str) -> bool:
    """Whether the learner fits only what the study's starting point misses."""
    return learner == BLEND and start_of(study) is not None
