"""The layout of a suite's out-of-fold predictions, which are bulky and stay out of the snapshot."""

import polars as pl

from cad_tasks.evaluate.cross_validation.suite import Suite


def predictions_column(learner: str, smote: bool) -> str:
    return f"{learner}_smote" if smote else learner


def predictions_frame(suite: Suite, training: pl.DataFrame) -> pl.DataFrame:
    """One row per training row, with its fold and each trial's calibrated risk."""
    return training.select("file_id", "row_number", "outcome").with_columns(
        pl.Series("fold", suite.folds),
        *(
            pl.Series(predictions_column(trial.learner, trial.smote), trial.calibrated)
            for trial in suite.trials
            if trial.calibrated is not None
        ),
    )
