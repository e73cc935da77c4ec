"""Patients with known hazards, who enter over time and may die of something else."""

import numpy as np

from cad_tasks.study.outcomes import Outcomes


def followed_cohort(n, entry_spread, seed=0, hazard_ratio=1.0):
    """Their outcomes, and their true risks were `hazard_ratio` 1. Times are in horizons."""
    random = np.random.default_rng(seed)
    frailty = random.normal(size=n)
    hazard, mortality = 0.12 * np.exp(0.8 * frailty), 0.1 * np.exp(0.5 * frailty)
    risks = hazard / (hazard + mortality) * -np.expm1(-hazard - mortality)
    to_event = random.exponential(1 / (hazard_ratio * hazard))
    to_death = random.exponential(1 / mortality)
    time = np.min([to_event, to_death, random.uniform(0, entry_spread, n), np.ones(n)], axis=0)
    return Outcomes(time == to_event, time == to_death, time, np.ones(n, dtype=bool)), risks
