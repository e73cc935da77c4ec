"""How the stored scores fared against the outcomes that came later."""

import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.groups import withheld
from cad_tasks.evaluate.metrics import incidence
from cad_tasks.evaluate.performance import assess, calibration_intercept, calibration_slope
from cad_tasks.evaluate.records import Estimate
from cad_tasks.monitor.outcomes import FollowUp
from cad_tasks.monitor.records import BandFollowUp, ModelPerformance, Observed
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.study.outcomes import Outcomes

MIN_SHARE_KNOWN = 0.8
# Calibration is judged on the newest scores that hold this many of each outcome, so that good
# years do not hide a slip, and a slip that a refit has mended is in time forgotten.
RECENT_OF_EACH_OUTCOME = 300
MIN_OF_EACH_OUTCOME = 20
# It has slipped when a whole 95% interval lies outside these.
INTERCEPTS = (-0.2, 0.2)
SLOPES = (0.8, 1.25)


def observe(study: Study, follow_up: FollowUp) -> Observed:
    known = follow_up.patients.drop_nulls("outcome")
    bands = _bands(study, follow_up)
    is_selective = _is_selective(bands)
    n_joined = follow_up.n_reported - follow_up.n_unmatched - follow_up.n_scored_too_late
    return Observed(
        n_reported=follow_up.n_reported,
        n_known=known.height,
        n_unmatched=follow_up.n_unmatched,
        n_scored_too_late=follow_up.n_scored_too_late,
        n_unfinished=n_joined - known.height,
        pooled=assess(study, *_arrays(known)) if known.height else None,
        models=_models(study, known),
        curves=trace_curves(study, *_arrays(known)),
        bands=bands,
        is_selective=is_selective,
        calibration_slip=None if is_selective else _calibration_slip(known),
    )


def outcomes_for_training(study: Study, follow_up: FollowUp) -> pl.DataFrame:
    """The file_id, row_number and outcome of each scored row that may join the training rows."""
    known = follow_up.patients.drop_nulls("outcome").select("file_id", "row_number", "outcome")
    return known.clear() if _is_selective(_bands(study, follow_up)) else known


def _arrays(known: pl.DataFrame) -> tuple[Outcomes, Floats]:
    return Outcomes.yes_or_no(known["outcome"]), known["risk"].cast(pl.Float64).to_numpy()


def _models(study: Study, known: pl.DataFrame) -> tuple[ModelPerformance, ...]:
    parts = known.select("model_id", "outcome", "risk").partition_by("model_id")
    by_model = {part["model_id"][0]: part for part in parts}
    return tuple(
        ModelPerformance(model_id=model_id, performance=assess(study, *_arrays(by_model[model_id])))
        for model_id in sorted(by_model)
    )


def _bands(study: Study, follow_up: FollowUp) -> tuple[BandFollowUp, ...]:
    # Banded afresh, since scores made under an earlier definition may carry other bands.
    due = follow_up.patients.filter("is_due").select(
        "outcome", "risk", risk_band(study, pl.col("risk"))
    )
    parts = {band.name: due.filter(pl.col("band") == band.name) for band in study.risk_bands}
    hidden = withheld(
        {name: part["outcome"].count() for name, part in parts.items()}, due["outcome"].count()
    )
    return tuple(_band(name, part, is_shown=name not in hidden) for name, part in parts.items())


def _band(name: str, due: pl.DataFrame, is_shown: bool) -> BandFollowUp:
    outcomes, risks = _arrays(due.drop_nulls("outcome"))
    return BandFollowUp(
        band=name,
        n_due=due.height,
        n_known=len(outcomes),
        share_known=len(outcomes) / due.height if due.height else None,
        mean_risk=risks.mean() if is_shown else None,
        observed=Estimate.of(incidence(outcomes)) if is_shown else None,
    )


def _is_selective(bands: tuple[BandFollowUp, ...]) -> bool:
    return any(band.n_known < MIN_SHARE_KNOWN * band.n_due for band in bands)


def _calibration_slip(known: pl.DataFrame) -> str | None:
    outcomes, risks = _arrays(_recent(known))
    if min(outcomes.n_events, (~outcomes.event).sum()) < MIN_OF_EACH_OUTCOME:
        return None
    among = f"among the newest {len(outcomes):,} patients with known outcomes"
    intercept = calibration_intercept(outcomes, risks)
    if intercept.low > INTERCEPTS[1] or intercept.high < INTERCEPTS[0]:
        return (
            f"Risks have been too {'low' if intercept.value > 0 else 'high'}: {among}, "
            f"{outcomes.incidence:.1%} had the outcome where {risks.mean():.1%} was expected."
        )
    slope = calibration_slope(outcomes, risks)
    if slope.low > SLOPES[1] or slope.high < SLOPES[0]:
        return (
            f"Risks have been too {'timid' if slope.value > 1 else 'extreme'}: {among}, "
            f"the calibration slope is {slope.value:.2f} where it should be 1."
        )
    return None


def _recent(known: pl.DataFrame) -> pl.DataFrame:
    """Whole files, since a file may be in order of risk or of outcome."""
    outcome = pl.col("outcome")
    newer_files = (
        known.group_by("file_id")
        .agg(pl.col("scored_at").max(), events=outcome.sum(), others=(~outcome).sum())
        .sort("scored_at", "file_id", descending=True)
    )
    held_by_newer = pl.min_horizontal(pl.col("events", "others").cum_sum()).shift(fill_value=0)
    wanted = newer_files.filter(held_by_newer < RECENT_OF_EACH_OUTCOME)
    return known.join(wanted, on="file_id", how="semi", maintain_order="left")
