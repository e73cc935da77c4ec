"""What stops a learner from running, or cuts it down, in words for the leaderboard."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.evaluate.cross_validation.folds import Folds
from cad_tasks.models.learners.learner import Learner
from cad_tasks.models.learners.sampling import SMOTE_MAX_ROWS
from cad_tasks.study.outcomes import Outcomes

# With fewer, two folds leave too few for SMOTE's neighbours and for inner folds.
FEWEST_OF_EACH_OUTCOME = 10
# A correction to a starting point is shrunken, so it can be fitted on whatever a fold leaves.
FEWEST_TO_CORRECT = 5


def too_few_patients(training: pl.DataFrame, n_folds: int, is_correction: bool) -> str | None:
    needed = FEWEST_TO_CORRECT if is_correction else max(n_folds, FEWEST_OF_EACH_OUTCOME)
    for outcome, word in ((True, "with"), (False, "without")):
        found = training.filter(pl.col("outcome") == outcome)["digest"].n_unique()
        if found < needed:
            return (
                f"{n_folds}-fold cross-validation needs at least {needed} different patients "
                f"{word} the outcome, and the training rows have {found}"
            )
    return None


def lacks_times(learner: Learner, outcomes: Outcomes) -> bool:
    return learner.needs_times and outcomes[outcomes.is_timed].n_events < FEWEST_OF_EACH_OUTCOME


def too_little_for(
    learner: Learner, matrix: Floats, outcomes: Outcomes, folds: Folds
) -> str | None:
    if lacks_times(learner, outcomes):
        return f"it needs the times of at least {FEWEST_OF_EACH_OUTCOME} events"
    varying = np.count_nonzero(np.fmax.reduce(matrix) > np.fmin.reduce(matrix))
    if varying == 0:
        return "every predictor is constant or blank, so there is nothing to learn from"
    if varying < learner.min_predictors:
        return f"it needs {learner.min_predictors} predictors that vary, and has {varying}"
    if (rows := len(folds) - np.bincount(folds).max()) < learner.min_rows:
        return f"it needs {learner.min_rows} rows to learn from, and a fold leaves it {rows}"
    return None


def sampling_note(learner: Learner, smote: bool, events: Flags, folds: Folds) -> str | None:
    """Says so if any fold's fit, or its SMOTE, saw only a sample of the rows."""
    parts = [np.bincount(events[folds != fold], minlength=2) for fold in np.unique(folds)]
    rows = max(2 * counts.max() if smote else counts.sum() for counts in parts)
    notes = []
    if learner.max_rows and rows > learner.max_rows:
        notes.append(f"fitted on a sample of {learner.max_rows:,} rows")
    if smote and max(counts.min() for counts in parts) > SMOTE_MAX_ROWS:
        notes.append(f"SMOTE drew on a sample of {SMOTE_MAX_ROWS:,} rows of the rarer outcome")
    return "; ".join(notes) or None
