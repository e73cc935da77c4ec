"""External validation: how a finished model's risks fare on patients that it has not seen."""

import math

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.decisions import sensitivities
from cad_tasks.evaluate.evidence import beside_clinical_score
from cad_tasks.evaluate.follow_up import summarise_follow_up
from cad_tasks.evaluate.groups import CENTRE, assess_groups, centre_members, subgroups
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import Assessment, Timing
from cad_tasks.study.definition import Study
from cad_tasks.study.digest import row_digests
from cad_tasks.study.outcomes import Outcomes

# How many standard deviations above chance the matching rows must be, to be taken for the same.
BEYOND_CHANCE = 3


def validate(
    study: Study, rows: pl.DataFrame, risks: Floats, timing: Timing, is_clinical_score: bool
) -> Assessment:
    """`timing` is the model's own, and matters only where follow-up is too short to judge it."""
    outcomes = Outcomes.of(study, rows)
    return Assessment(
        performance=assess(study, outcomes, risks, timing),
        prevalence_log_loss=metrics.prevalence_log_loss(outcomes),
        subgroups=subgroups(study, rows, risks, timing),
        centres=assess_groups(study, {CENTRE: centre_members(rows)}, outcomes, risks, timing),
        clinical=None if is_clinical_score else beside_clinical_score(study, rows, risks, {}),
        curves=trace_curves(study, outcomes, risks),
        follow_up=summarise_follow_up(study, outcomes),
        sensitivities=sensitivities(study, rows, risks),
    )


def seen_in_training(study: Study, rows: pl.DataFrame, training: pl.DataFrame) -> Flags:
    """Training patients, known by their id or, under another id or none, by all their values.

    Strangers can have equal values too, where predictors are few and coarse. How often is told by
    the training rows' own twins, and values count only if they match more often than that.
    Outcomes play no part, or those who stay would be the ones that differ from the model's.
    """
    by_id = rows["patient_id"].is_in(training["patient_id"].implode()).fill_null(False).to_numpy()
    if training.is_empty():
        return by_id
    own, known = (row_digests(each.select(*study.predictors)) for each in (rows, training))
    by_values = np.isin(own, known) & ~by_id
    chance, n_others = float(pl.Series(known).is_duplicated().to_numpy().mean()), (~by_id).sum()
    variance = chance * (1 - chance) * n_others * (1 + 2 * n_others / training.height)
    is_beyond_chance = by_values.sum() > chance * n_others + BEYOND_CHANCE * math.sqrt(variance)
    is_whole_copy = np.array_equal(np.sort(own), np.sort(known))
    return np.asarray(by_id | by_values & (is_beyond_chance or is_whole_copy))
