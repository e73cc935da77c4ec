import numpy as np
import pytest

from cad_tasks.models.patterns import Patterns


@pytest.mark.parametrize(("n_predictors", "share"), [(3, 0.0), (3, 0.5), (200, 0.01), (200, 1.0)])
def test_each_patient_has_their_own_pattern_and_none_stands_twice(n_predictors, share):
    marks = np.random.default_rng(0).random((n_predictors, 1000)) < share

    patterns = Patterns.of(marks)

    assert np.array_equal(patterns.marks[:, patterns.places], marks)
    assert patterns.marks.shape == np.unique(marks, axis=1).shape
