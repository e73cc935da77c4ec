"""The layout of the out-of-fold predictions, which are bulky and stay out of the snapshot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from cad_tasks.evaluate.cross_validation.trials import CrossValidation


def predictions_column(learner: str, smote: bool) -> str:
    return f"{learner}_smote" if smote else learner


def predictions_frame(results: CrossValidation, training: pl.DataFrame) -> pl.DataFrame:
    """One row per training row, with its fold and each trial's calibrated risk."""
    return training.select("file_id", "row_number", "outcome").with_columns(
        pl.Series("fold", results.folds),
        *(
            pl.Series(predictions_column(trial.learner, trial.smote), trial.calibrated)
            for trial in results.trials
            if trial.calibrated is not None
        ),
    )
