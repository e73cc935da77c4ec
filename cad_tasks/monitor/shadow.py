"""A shadow model against the scores that were used, on the same patients."""

import numpy as np
import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.follow_up import MIN_REACH
from cad_tasks.evaluate.groups import withheld
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import Estimate, Timing
from cad_tasks.monitor.records import Agreement, HeadToHead
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.study.outcomes import Outcomes


def agreement(study: Study, pairs: pl.DataFrame) -> Agreement | None:
    """Of each patient's `risk` and `shadow_risk`. None for a small group."""
    if pairs.height <= SMALL_GROUP:
        return None
    used, shadow = (risk_band(study, pl.col(name)).to_physical() for name in pairs.columns)
    figures = pairs.select(
        n_rows=pl.len(),
        n_higher=(shadow > used).sum(),
        n_lower=(shadow < used).sum(),
        mean_risk=pl.mean("risk"),
        mean_shadow_risk=pl.mean("shadow_risk"),
    )
    return Agreement(**figures.row(0, named=True))


def head_to_head(
    study: Study, known: pl.DataFrame, n_observed: int, is_selective: bool, timing: Timing
) -> HeadToHead | None:
    """`known` are some of the `n_observed` patients whose outcomes the report also sums up."""
    if withheld({"compared": known.height}, n_observed):
        return None
    outcomes = Outcomes.of(study, known)
    used, shadow = known["risk"].to_numpy(), known["shadow_risk"].to_numpy()
    losses = np.subtract(*(metrics.log_losses(outcomes.event, each) for each in (shadow, used)))
    # Before then, the patients' outcomes say too little of risks at the horizon.
    has_loss = outcomes.reach >= MIN_REACH
    loss = metrics.mean_interval(losses, outcomes.weights) if has_loss else metrics.UNDEFINED
    return HeadToHead(
        used=assess(study, outcomes, used, timing),
        shadow=assess(study, outcomes, shadow, timing),
        auc_difference=Estimate.of(metrics.auc_difference(outcomes, shadow, used)),
        log_loss_difference=Estimate.of(loss),
        is_selective=is_selective,
    )
