"""What any model must show, out of fold, before it scores a patient."""

import math

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.cross_validation.limits import FEWEST_TO_CORRECT
from cad_tasks.evaluate.follow_up import MIN_REACH
from cad_tasks.evaluate.metrics import effective_size, log_loss, prevalence_log_loss
from cad_tasks.models.learners.registry import is_correction
from cad_tasks.models.starts import start_of
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

MIN_OF_EACH_OUTCOME = 15
MIN_PATIENTS = 20
# How many times likelier the outcomes must be under the out-of-fold risks than under the
# prevalence alone. A bare improvement is too often luck in a small cohort.
MIN_LIKELIHOOD_RATIO = 10


def objection(
    study: Study, learner: str, outcomes: Outcomes, risks: Floats, n_tried: int = 1
) -> str | None:
    """Why this learner cannot be champion, as a clause, or None."""
    if is_correction(study, learner):
        # It leaves its start only as far as the outcomes prove, and that is what would stand in
        # its place. So it may score before it passes the checks, under the same caution.
        return too_little_known(study, outcomes)
    return failed_check(study, outcomes, risks, n_tried)


def failed_check(study: Study, outcomes: Outcomes, risks: Floats, n_tried: int = 1) -> str | None:
    """What is lacking, as a clause, or None. The best of `n_tried` has to do that much better."""
    if shortage := _shortage(study, outcomes, MIN_OF_EACH_OUTCOME):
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
    return _shortage(study, outcomes, FEWEST_TO_CORRECT if start_of(study) else MIN_OF_EACH_OUTCOME)


def _shortage(study: Study, outcomes: Outcomes, of_each: int) -> str | None:
    if outcomes.reach < MIN_REACH:
        horizon = study.outcome.horizon_years or 0
        # A starting score's horizon is not the hospital's to choose.
        shorten = "" if start_of(study) else "lower `horizon_years`, or "
        return (
            f"follow-up can bear a horizon of {outcomes.reach * horizon:.2g} years, which is under "
            f"half of the study’s {horizon:g}: {shorten}send longer follow-up"
        )
    for count, needed, what in (
        (outcomes.n_events, of_each, "events (patients with the outcome)"),
        (len(outcomes) - outcomes.n_events, of_each, "patients without the outcome"),
        (len(outcomes), MIN_PATIENTS, "patients"),
    ):
        if count < needed:
            # The reason is shown in reports, which break down no group of ten or fewer.
            found = f", and have {count}" if len(outcomes) > SMALL_GROUP else ""
            return f"there are too few {what}: the training rows need {needed}{found}"
    return None
