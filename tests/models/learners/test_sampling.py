import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, SMOTENC

from cad_tasks.models.learners import sampling
from cad_tasks.models.learners.preparation import one_hot
from cad_tasks.models.learners.sampling import OneHotSmote, Sample, Smote

RANDOM = np.random.default_rng(0)
LEVELS = (0, 0, 2, 4)
X = np.column_stack([RANDOM.normal(size=(200, 2)), RANDOM.integers([2, 4], size=(200, 2))])
Y = (np.arange(200) % 5 == 0).astype(np.int64)


@pytest.mark.parametrize(
    ("nominal", "theirs"), [((), SMOTE(random_state=1)), ((2, 3), SMOTENC([2, 3], random_state=1))]
)
def test_smote_gives_the_rows_of_imbalanced_learn(nominal, theirs):
    ours = Smote(nominal, random_state=1).fit_resample(X, Y)
    for mine, expected in zip(ours, theirs.fit_resample(X, Y), strict=True):
        np.testing.assert_array_equal(mine, expected)


def test_a_synthetic_patient_has_exactly_one_level_of_a_category():
    rows, outcomes = OneHotSmote(LEVELS, 0).fit_resample(one_hot(X, LEVELS), Y)
    assert np.bincount(outcomes).tolist() == [160, 160]
    assert set(rows[:, 2:].ravel()) == {0, 1}
    assert (rows[:, 3:].sum(axis=1) == 1).all()


def test_past_its_limit_smote_still_keeps_every_real_row_and_evens_up(monkeypatch):
    monkeypatch.setattr(sampling, "SMOTE_MAX_ROWS", 10)
    rows, outcomes = Smote((2, 3), 0).fit_resample(X, Y)
    np.testing.assert_array_equal(rows[:200], X)
    assert np.bincount(outcomes).tolist() == [160, 160]


def test_a_sample_keeps_the_prevalence():
    rows, outcomes = Sample(50, 0).fit_resample(X, Y)
    assert np.bincount(outcomes).tolist() == [40, 10]
    assert len(np.unique(rows, axis=0)) == 50
