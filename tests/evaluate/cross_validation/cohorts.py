"""Training rows for the tests of learners, with no file to load."""

import numpy as np
import polars as pl

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.study.catalogue import load_study


def invented_cohort(name, n, seed=0):
    rows = synthetic_patients(name, n, seed)
    return load_study(name), rows.with_columns(digest=pl.int_range(n, dtype=pl.UInt64))


def with_events(training, events, seed=0):
    """The same patients, with this many events dealt out at random."""
    outcomes = np.random.default_rng(seed).permutation(len(training)) < events
    return training.with_columns(outcome=outcomes)
