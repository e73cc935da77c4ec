import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from cad_tasks.models.learners.classifiers import HardVote, RotationForest, Stack
from cad_tasks.models.learners.sampling import Smote

X, Y = make_classification(300, 6, flip_y=0.2, random_state=0)
MEMBERS = [("knn", KNeighborsClassifier(3)), ("bayes", GaussianNB()), ("lr", LogisticRegression())]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def test_without_resampling_a_stack_is_scikit_learns():
    ours = Stack(MEMBERS, LogisticRegression(), FOLDS).fit(X, Y)
    theirs = StackingClassifier(MEMBERS, LogisticRegression(), cv=FOLDS).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))


def test_smote_inside_the_inner_folds_does_not_teach_trust_in_a_memoriser():
    noise, outcomes = np.random.default_rng(0).normal(size=(900, 8)), np.arange(900) % 6 == 0
    smote = Smote(random_state=0)
    inside = Stack(MEMBERS[:1], LogisticRegression(), FOLDS, smote).fit(noise, outcomes)
    before = Stack(MEMBERS[:1], LogisticRegression(), FOLDS)
    before.fit(*smote.fit_resample(noise, outcomes))
    assert inside.final_estimator_.coef_.item() == pytest.approx(0, abs=0.6)
    assert before.final_estimator_.coef_.item() > 3


def test_a_hard_votes_risk_passes_a_half_with_the_majority():
    risks = HardVote(MEMBERS).fit(X, Y).predict_proba(X)[:, 1]
    np.testing.assert_array_equal(risks > 0.5, VotingClassifier(MEMBERS).fit(X, Y).predict(X))


def test_rotated_stumps_find_a_slanted_boundary_that_a_stump_cannot():
    along, across = np.random.default_rng(0).normal(size=(2, 2000)) * [[3], [1]]
    X, y = np.column_stack([along + across, along - across]), across > 0
    stump = DecisionTreeClassifier(max_depth=1)
    forest = RotationForest(stump, random_state=0).fit(X[:1000], y[:1000])
    assert stump.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) < 0.65
    assert forest.score(X[1000:], y[1000:]) > 0.95
