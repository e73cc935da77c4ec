import numpy as np

from cad_tasks.models.learners.interactions import ShapInteractions
from cad_tasks.models.learners.registry import lightgbm


def test_only_the_planted_interaction_is_added():
    X = np.random.default_rng(0).normal(size=(1000, 5))
    y = (X[:, 1] * X[:, 3] > 0).astype(int)
    widened = ShapInteractions(lightgbm(0)).fit_transform(X, y)
    np.testing.assert_array_equal(widened, np.column_stack([X, X[:, 1] * X[:, 3]]))
