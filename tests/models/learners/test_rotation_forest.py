import numpy as np
from sklearn.tree import DecisionTreeClassifier

from cad_tasks.models.learners.rotation_forest import RotationForest


def test_rotated_stumps_find_a_slanted_boundary_that_a_stump_cannot():
    along, across = np.random.default_rng(0).normal(size=(2, 2000)) * [[3], [1]]
    X, y = np.column_stack([along + across, along - across]), across > 0
    stump = DecisionTreeClassifier(max_depth=1)
    forest = RotationForest(stump, random_state=0).fit(X[:1000], y[:1000])
    assert stump.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) < 0.65
    assert forest.score(X[1000:], y[1000:]) > 0.95
