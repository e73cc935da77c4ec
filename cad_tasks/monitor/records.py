"""What monitoring hands to the warehouse and the report."""

import polars as pl

from cad_tasks.evaluate.records import Curves, Estimate, Performance, Record

# One row per predictor, then one for `risk`. `distance` runs from 0 to 1: the larger of the shift
# in the values and the change in the share missing. It is null where rows are too few to compare.
DRIFT_SCHEMA = pl.Schema(
    {
        "column_name": pl.String,
        "distance": pl.Float64,
        "is_alert": pl.Boolean,
        "description": pl.String,
    }
)


class BandFollowUp(Record):
    """Of one band's patients whose outcome is due, how many have one."""

    band: str
    n_due: int
    n_known: int
    # None where nobody is due.
    share_known: float | None
    # Among the known. None where they are too few to break down.
    mean_risk: float | None
    observed: Estimate | None


class ModelPerformance(Record):
    model_id: int
    performance: Performance


class Observed(Record):
    """How stored scores compare with the outcomes that came later."""

    # Patients in outcome files = known + unmatched + scored too late + unfinished.
    n_reported: int
    n_known: int
    n_unmatched: int
    n_scored_too_late: int
    n_unfinished: int
    # Over successive champions. None until an outcome is known.
    pooled: Performance | None
    models: tuple[ModelPerformance, ...]
    curves: Curves
    bands: tuple[BandFollowUp, ...]
    # Some band's share known is low, so these outcomes neither train nor change the verdict.
    is_selective: bool
    # One sentence on how calibration has slipped. None if it has not, or if selective.
    calibration_slip: str | None
