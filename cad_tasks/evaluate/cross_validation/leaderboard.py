"""One row per trial, best first."""

import polars as pl

from cad_tasks.evaluate.cross_validation.trials import CrossValidation, Trial
from cad_tasks.evaluate.metrics import METRICS, measure
from cad_tasks.study.outcomes import Outcomes

# These two judge the risks as they would be deployed. The rest judge the raw ones: calibration
# would undo what SMOTE does to recall, and its shift from fold to fold would blur the ranking.
AFTER_CALIBRATION = ("log_loss", "brier")
BOUNDS = ("", "_low", "_high")

LEADERBOARD_SCHEMA = pl.Schema(
    {"learner": pl.String(), "smote": pl.Boolean(), "rank": pl.Int64()}
    | {metric + bound: pl.Float64() for metric in METRICS for bound in BOUNDS}
    | {"seconds": pl.Float64(), "note": pl.String(), "problem": pl.String()}
)


def leaderboard(results: CrossValidation) -> pl.DataFrame:
    """Ranked by log loss. An undefined metric is null, as are all those of a failed trial."""
    rows = [
        {
            "learner": trial.learner,
            "smote": trial.smote,
            "seconds": trial.seconds,
            "note": trial.note,
            "problem": trial.problem,
            **_metrics(trial, results.outcomes),
        }
        for trial in results.trials
    ]
    return (
        pl.DataFrame(rows, schema=LEADERBOARD_SCHEMA)
        .fill_nan(None)
        .with_columns(rank=pl.col("log_loss").rank("ordinal").cast(pl.Int64))
        .sort("rank", nulls_last=True, maintain_order=True)
    )


def _metrics(trial: Trial, outcomes: Outcomes) -> dict[str, float]:
    if trial.risks is None or trial.calibrated is None:
        return {}
    raw, calibrated = measure(outcomes, trial.risks), measure(outcomes, trial.calibrated)
    measured = raw | {metric: calibrated[metric] for metric in AFTER_CALIBRATION}
    return {
        metric + bound: number
        for metric, interval in measured.items()
        for bound, number in zip(BOUNDS, interval, strict=True)
    }
