"""How often the default learner passes the gate's checks on a small cohort."""

import polars as pl

from benchmarks.error_rates.cohorts import Spoil
from cad_tasks.core.settings import Training
from cad_tasks.core.workers.pool import Workers
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.evaluate.gate.champion import decide
from cad_tasks.models.learners.registry import BLEND
from cad_tasks.study.definition import Study


def share_passing(
    study: Study, cohort: pl.DataFrame, n: int, spoil: Spoil, repeats: int, workers: Workers
) -> float:
    passed = 0
    for seed in range(repeats):
        training = spoil(cohort.sample(n, seed=seed), seed)
        results = cross_validate(study, training, [BLEND], Training(), workers)
        passed += decide(study, results, incumbent=None).learner is not None
    return passed / repeats
