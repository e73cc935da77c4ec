"""How the stored scores fared against the outcomes that came later, and what to expect of new."""

import math

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.follow_up import MIN_REACH, STEADY, TIMES
from cad_tasks.evaluate.groups import all_groupings, assess_groups, withheld
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import Estimate, Group, Timing
from cad_tasks.monitor.outcomes import FollowUp
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.records import BandFollowUp, Forecast, ModelPerformance, Observed
from cad_tasks.monitor.slip import calibration_slip
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.study.outcomes import Outcomes


def observe(
    study: Study, follow_up: FollowUp, timing: Timing = STEADY, inputs: pl.DataFrame | None = None
) -> Observed:
    """Of the fair sample or, where there is none, of all that is known, labelled selective.

    `inputs` has each scored row's centre and typed columns, by file_id and row_number.
    """
    patients, sample = follow_up.patients, fair_sample(follow_up.patients)
    usable = patients.drop_nulls("outcome")
    is_selective = sample.is_empty() and not usable.is_empty()
    known = usable if is_selective else sample
    set_aside = usable.clear() if is_selective else usable.filter(~pl.col("is_complete"))
    n_awaiting = int(set_aside["is_within_lag"].sum())
    n_joined = follow_up.n_reported - follow_up.n_unmatched - follow_up.n_scored_too_late
    return Observed(
        n_reported=follow_up.n_reported,
        n_known=known.height,
        n_unmatched=follow_up.n_unmatched,
        n_scored_too_late=follow_up.n_scored_too_late,
        n_unfinished=n_joined - usable.height,
        n_awaiting=n_awaiting,
        n_selective=set_aside.height - n_awaiting,
        pooled=assess(study, *_arrays(study, known), timing) if known.height else None,
        models=_models(study, known, timing),
        curves=trace_curves(study, *_arrays(study, known)),
        bands=_bands(study, patients.filter("is_due" if is_selective else "is_complete"), known),
        is_selective=is_selective,
        calibration_slip=calibration_slip(study, patients, sample, timing),
        groups=() if inputs is None else _groups(study, known, inputs, timing),
    )


def forecast(study: Study, risks: Floats, counts: Floats, timing: Timing = STEADY) -> Forecast:
    """What will be seen if the risks are right. `counts` patients have each of `risks`."""
    spread = math.sqrt(counts @ (risks * (1 - risks)))
    events = metrics.normal_interval(float(counts @ risks), spread)
    horizon = study.outcome.horizon_years or 0
    first_year = np.interp(1 / max(horizon, 1), TIMES, timing.share)
    return Forecast(
        events=Estimate(value=events.value, low=max(events.low, 0), high=events.high),
        in_first_year=counts @ (1 - (1 - risks) ** first_year) if horizon > 1 else None,
        auc=metrics.expected_auc(risks, counts),
    )


def _arrays(study: Study, known: pl.DataFrame) -> tuple[Outcomes, Floats]:
    return Outcomes.of(study, known), known["risk"].to_numpy()


def _models(study: Study, known: pl.DataFrame, timing: Timing) -> tuple[ModelPerformance, ...]:
    return tuple(
        ModelPerformance(
            model_id=rows["model_id"][0], performance=assess(study, *_arrays(study, rows), timing)
        )
        for rows in known.sort("model_id").partition_by("model_id")
    )


def _groups(
    study: Study, known: pl.DataFrame, inputs: pl.DataFrame, timing: Timing
) -> tuple[Group, ...]:
    if known.height <= SMALL_GROUP:
        return ()
    key = "file_id", "row_number"
    rows = known.select(key).join(inputs, on=key, how="left", maintain_order="left")
    return assess_groups(study, all_groupings(study, rows), *_arrays(study, known), timing)


def _bands(study: Study, due: pl.DataFrame, known: pl.DataFrame) -> tuple[BandFollowUp, ...]:
    # Banded afresh, since scores made under an earlier definition may carry other bands.
    band, names = risk_band(study, pl.col("risk")), [band.name for band in study.risk_bands]
    parts = {name: known.filter(band == name) for name in names}
    hidden = withheld({name: part.height for name, part in parts.items()}, known.height)
    return tuple(
        _band(study, name, due.filter(band == name).height, part, is_shown=name not in hidden)
        for name, part in parts.items()
    )


def _band(study: Study, name: str, n_due: int, known: pl.DataFrame, is_shown: bool) -> BandFollowUp:
    outcomes, risks = _arrays(study, known)
    has_incidence = is_shown and outcomes.reach >= MIN_REACH
    return BandFollowUp(
        band=name,
        n_due=n_due,
        n_known=len(outcomes),
        share_known=len(outcomes) / n_due if n_due else None,
        mean_risk=risks.mean() if is_shown else None,
        observed=Estimate.of(metrics.incidence(outcomes)) if has_incidence else None,
    )
