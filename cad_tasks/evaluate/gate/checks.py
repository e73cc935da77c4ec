"""What any model must show, out of fold, before it scores a patient."""

import math

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.cross_validation.limits import FEWEST_OF_EACH_OUTCOME
from cad_tasks.evaluate.follow_up import MIN_REACH
from cad_tasks.evaluate.metrics import effective_size, log_loss, prevalence_log_loss
from cad_tasks.models.starts import start_of
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

MIN_OF_EACH_OUTCOME = 15
# How many times likelier the outcomes must be under the out-of-fold risks than under the
# prevalence alone. A bare improvement is too often luck in a small cohort.
MIN_LIKELIHOOD_RATIO = 10


def failed_check(study: Study, outcomes: Outcomes, risks: Floats, n_tried: int = 1) -> str | None:
    """What is lacking, as a clause, or None. The best of `n_tried` has to do that much better."""
    if shortage := too_little_known(study, outcomes):
        return shortage
    loss, baseline = log_loss(outcomes, risks).value, prevalence_log_loss(outcomes)
    size = effective_size(outcomes.event, outcomes.weights)
    if size * (baseline - loss) >= math.log(MIN_LIKELIHOOD_RATIO * n_tried):
        return None
    return (
        f"its risks are no better than the prevalence beyond chance (cross-validated log loss "
        f"{loss:.3f} against {baseline:.3f}), so it needs more patients, or inputs that bear on "
        "the outcome"
    )


def too_little_known(study: Study, outcomes: Outcomes) -> str | None:
    """Why these outcomes can support no model at all, as a clause, or None."""
    if outcomes.reach < MIN_REACH:
        horizon = study.outcome.horizon_years or 0
        return (
            f"follow-up can bear a horizon of {outcomes.reach * horizon:.2g} years, which is under "
            f"half of the study’s {horizon:g}: lower `horizon_years`, or send longer follow-up"
        )
    # A correction to a starting score is shrunken, so it needs no more than cross-validation does.
    needed = FEWEST_OF_EACH_OUTCOME if start_of(study) else MIN_OF_EACH_OUTCOME
    for count, what in (
        (outcomes.n_events, "events (patients with the outcome)"),
        (len(outcomes) - outcomes.n_events, "patients without the outcome"),
    ):
        if count < needed:
            # The reason is shown in reports, which break down no group of ten or fewer.
            found = f", and have {count}" if len(outcomes) > SMALL_GROUP else ""
            return f"there are too few {what}: the training rows need {needed}{found}"
    return None
