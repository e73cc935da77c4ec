"""What monitoring hands to the warehouse and the report."""

from cad_tasks.evaluate.records import Curves, Estimate, Group, Performance, Record


class BandFollowUp(Record):
    """Of one band's patients whose outcome is due, how many have one."""

    band: str
    n_due: int
    n_known: int
    # None where nobody is due.
    share_known: float | None
    # Among the known. None where they are too few to break down, or followed too briefly.
    mean_risk: float | None
    observed: Estimate | None


class ModelPerformance(Record):
    model_id: int
    performance: Performance


class Forecast(Record):
    """What a cohort's outcomes will show if its risks are right."""

    # By the horizon, with the range that 95% of such cohorts fall in.
    events: Estimate
    # None unless the horizon is longer than a year.
    in_first_year: float | None
    auc: float


class Observed(Record):
    """How stored scores compare with the outcomes that came later."""

    # Patients in outcome files = known + unmatched + scored too late + unfinished + awaiting
    # + selective.
    n_reported: int
    n_known: int
    n_unmatched: int
    n_scored_too_late: int
    n_unfinished: int
    # Set aside, as too few others of their period are known: within the reporting lag, and past it.
    n_awaiting: int = 0
    n_selective: int = 0
    # Over successive champions. None until an outcome is known.
    pooled: Performance | None
    models: tuple[ModelPerformance, ...]
    curves: Curves
    bands: tuple[BandFollowUp, ...]
    # No period has enough known in every band, so the figures are of all that is known.
    is_selective: bool
    # One sentence on how calibration has slipped. None if it has not.
    calibration_slip: str | None
    # The study's subgroups, and the centres.
    groups: tuple[Group, ...] = ()
    # Where the champion is an equation, every model that is the same one.
    same_equation_ids: tuple[int, ...] = ()


class Agreement(Record):
    """How a shadow would band the patients whose scores are in force."""

    n_rows: int
    n_higher: int
    n_lower: int
    mean_risk: float
    mean_shadow_risk: float


class HeadToHead(Record):
    """The scores that were used and a shadow's, on the same patients with known outcomes."""

    used: Performance
    shadow: Performance
    # The shadow's less the others', paired. A lower log loss is better.
    auc_difference: Estimate | None
    log_loss_difference: Estimate | None
    is_selective: bool


class ShadowComparison(Record):
    model_id: int
    learner: str
    smote: bool
    # Why it failed to score, or could not be compared.
    problem: str | None
    # Each is None while its patients are too few to show.
    agreement: Agreement | None = None
    outcomes: HeadToHead | None = None
    # Patients with known outcomes who are left out, as the shadow learnt from them.
    n_trained_on: int = 0
