"""The fewest patients from whom a model of this size should be built (Riley, Stat Med 2019)."""

import math

from cad_tasks.core.arrays import Floats
from cad_tasks.evaluate.metrics import effective_size, log_loss, prevalence_log_loss
from cad_tasks.evaluate.records import SampleSize
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

# The share of the highest possible R² that is assumed where the model explains nothing.
ASSUMED_FIT = 0.15


def sample_size(
    study: Study, outcomes: Outcomes, risks: Floats, n_fitted: float | None = None
) -> SampleSize:
    """Anticipates the R² that the out-of-fold risks reached.

    `n_fitted` is the effective number of parameters. Without it, each predictor counts as linear.
    """
    prevalence = outcomes.incidence
    gain = prevalence_log_loss(outcomes) - log_loss(outcomes, risks).value
    r_squared = 1 - math.exp(-2 * gain) if gain > 0 else ASSUMED_FIT * highest_r_squared(prevalence)
    n_linear = sum(max(len(column.levels) - 1, 1) for column in study.predictors.values())
    n_parameters = math.ceil(n_fitted or n_linear)
    # It takes more patients to say as much where some are censored.
    design_effect = len(outcomes) / effective_size(outcomes.event, outcomes.weights)
    return SampleSize(
        n_rows=len(outcomes),
        n_required=round(design_effect * max(riley_criteria(n_parameters, prevalence, r_squared))),
        n_parameters=n_parameters,
        r_squared=r_squared,
    )


def riley_criteria(n_parameters: int, prevalence: float, r_squared: float) -> tuple[int, int, int]:
    """The sizes for little shrinkage, for little optimism, and for a precise overall risk."""

    def size_for(shrinkage: float) -> int:
        return math.ceil(n_parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage)))

    return (
        size_for(0.9),
        size_for(r_squared / (r_squared + 0.05 * highest_r_squared(prevalence))),
        math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence)),
    )


def highest_r_squared(prevalence: float) -> float:
    log_likelihood = prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
    return 1 - math.exp(2 * log_likelihood)
