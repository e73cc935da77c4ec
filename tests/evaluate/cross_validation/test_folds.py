import numpy as np
import polars as pl

from cad_tasks.evaluate.cross_validation.folds import assign_folds


def rows(digests):
    frame = pl.DataFrame({"digest": digests}, schema={"digest": pl.UInt64})
    return frame.with_columns(outcome=pl.col("digest") % 7 == 0)


def test_folds_are_even_in_rows_and_in_events():
    training = rows(range(1003))
    folds = assign_folds(training, 10, seed=0)
    assert set(np.bincount(folds)) == {100, 101}
    assert set(np.bincount(folds[training["outcome"].to_numpy()])) == {14, 15}


def test_identical_rows_share_a_fold():
    training = rows(np.random.default_rng(0).integers(200, size=1000))
    folded = training.with_columns(fold=assign_folds(training, 5, seed=0))
    assert folded.select("digest", "fold").n_unique() == training["digest"].n_unique()
    assert folded["fold"].value_counts()["count"].is_between(185, 215).all()


def test_the_seed_decides_and_the_order_of_rows_does_not():
    training = rows(range(100))
    folds = assign_folds(training, 5, seed=1)
    assert assign_folds(training.reverse(), 5, seed=1).tolist() == folds[::-1].tolist()
    assert assign_folds(training, 5, seed=2).tolist() != folds.tolist()
