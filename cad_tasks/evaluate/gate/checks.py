"""What any model must show, out of fold, before it scores a patient."""

import math

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.metrics import log_loss, prevalence_log_loss

MIN_OF_EACH_OUTCOME = 15
# How many times likelier the outcomes must be under the out-of-fold risks than under the
# prevalence alone. A bare improvement is too often luck in a small cohort.
MIN_LIKELIHOOD_RATIO = 10


def failed_check(outcomes: Flags, risks: Floats, n_tried: int = 1) -> str | None:
    """What is lacking, as a clause, or None. The best of `n_tried` has to do that much better."""
    if shortage := too_few_outcomes(outcomes):
        return shortage
    loss, baseline = log_loss(outcomes, risks).value, prevalence_log_loss(outcomes)
    if len(outcomes) * (baseline - loss) >= math.log(MIN_LIKELIHOOD_RATIO * n_tried):
        return None
    return (
        f"its risks are no better than the prevalence beyond chance (cross-validated log loss "
        f"{loss:.3f} against {baseline:.3f}), so it needs more patients, or inputs that bear on "
        "the outcome"
    )


def too_few_outcomes(outcomes: Flags) -> str | None:
    n_events = int(outcomes.sum())
    for count, what in (
        (n_events, "events (patients with the outcome)"),
        (len(outcomes) - n_events, "patients without the outcome"),
    ):
        if count < MIN_OF_EACH_OUTCOME:
            # The reason is shown in reports, which break down no group of ten or fewer.
            found = f", and have {count}" if len(outcomes) > SMALL_GROUP else ""
            return f"there are too few {what}: the training rows need {MIN_OF_EACH_OUTCOME}{found}"
    return None
