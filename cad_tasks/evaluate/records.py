"""The figures that are stored and shown. All are aggregates, and None means undefined."""

import math
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Frozen, and free of NaN, so that it comes back from JSON as it went in."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Estimate(Record):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, interval: tuple[float, float, float]) -> Self | None:
        value, low, high = interval
        return cls(value=value, low=low, high=high) if all(map(math.isfinite, interval)) else None


class Performance(Record):
    """How risks compared with outcomes in one group. `note` says why any figure is absent."""

    n_rows: int
    n_events: int | None = None
    mean_risk: float | None = None
    auc: Estimate | None = None
    log_loss: Estimate | None = None
    brier: Estimate | None = None
    calibration_intercept: Estimate | None = None
    calibration_slope: Estimate | None = None
    observed_over_expected: Estimate | None = None
    # Of flagging patients from `net_benefit_threshold`, an edge of the study's bands.
    net_benefit: Estimate | None = None
    net_benefit_threshold: float | None = None
    note: str | None = None
    # Only where follow-up is too short for the horizon. The figures are then of the time so far.
    n_expected_so_far: float | None = None

    @property
    def incidence(self) -> float | None:
        """Under censoring it is more than the events so far over the patients."""
        ratio = self.observed_over_expected
        return ratio.value * self.mean_risk if ratio and self.mean_risk else None


class Group(Record):
    """A named part of the patients, such as `Women` in the grouping `Sex`."""

    grouping: str
    name: str
    performance: Performance


class OperatingPoint(Record):
    """What follows from flagging every patient whose risk is at least `threshold`."""

    threshold: float
    recall: float
    specificity: float
    precision: float
    net_benefit: float
    net_benefit_of_flagging_all: float


class ThresholdRow(Record):
    """Of 1,000 patients: flagged = found + false_alarms, and found + missed have the outcome."""

    threshold: float
    flagged: int
    found: int
    missed: int
    false_alarms: int


class CalibrationBin(Record):
    n_rows: int
    mean_risk: float
    observed: Estimate


class Curves(Record):
    """`points`, by rising threshold, draw the ROC, precision-recall and decision curves.

    They leave out the ROC curve's two corners, and are empty where there is one class only.
    """

    points: tuple[OperatingPoint, ...] = ()
    calibration: tuple[CalibrationBin, ...] = ()
    thresholds: tuple[ThresholdRow, ...] = ()


class Selection(Record):
    """The suite's lowest log loss, with figures corrected for its having been picked."""

    n_tried: int
    learner: str
    smote: bool
    auc: Estimate
    log_loss: Estimate
    brier: Estimate


class Sensitivities(Record):
    """The share of each group's events that flagging from `threshold` finds."""

    grouping: str
    threshold: float
    # None for a group with too few events to break down.
    groups: dict[str, Estimate | None]
    # Of their all being equal. None where groups overlap, or there is nothing to compare.
    p_value: float | None
    # Beyond chance, allowing for every grouping and threshold that was tested.
    differs: bool = False

    @property
    def is_comparison(self) -> bool:
        return sum(share is not None for share in self.groups.values()) > 1

    @property
    def extremes(self) -> tuple[str, str]:
        """The groups with the lowest share and the highest."""
        ranked = sorted((share.value, name) for name, share in self.groups.items() if share)
        return ranked[0][1], ranked[-1][1]


class BandMove(Record):
    """The patients whom one score bands otherwise than another, in one way."""

    name: str
    n_rows: int
    # By the horizon, and so an estimate under censoring. None where they are too few.
    n_events: float | None

    @property
    def rate(self) -> float | None:
        return None if self.n_events is None else min(self.n_events / self.n_rows, 1)


class Dependence(Record):
    """The mean risk, were every patient to have each of these values of the feature matrix."""

    column: str
    values: tuple[float, ...]
    risks: tuple[float, ...]


class ClinicalComparison(Record):
    """The published score and the champion, on the patients to whom the score applies."""

    label: str
    # If not, the score has its AUC alone.
    predicts_same_outcome: bool
    clinical: Performance
    champion: Performance
    # The champion's AUC less the score's.
    auc_difference: Estimate | None
    clinical_curves: Curves = Curves()
    champion_curves: Curves = Curves()
    # From the score's band to the champion's.
    moves: tuple[BandMove, ...] = ()

    @property
    def has_curves(self) -> bool:
        return bool(self.clinical_curves.points and self.champion_curves.points)


class SampleSize(Record):
    """Riley's minimum beside the actual size. `r_squared` is Cox and Snell's."""

    n_rows: int
    n_required: int
    n_parameters: int
    r_squared: float


class Timing(Record):
    """When events come: at even steps from the examination to the horizon, the share of the
    cumulative hazard that has passed, and the least and most that it may be."""

    share: tuple[float, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]


class FollowUpSummary(Record):
    """How far the training patients were followed."""

    horizon_years: float
    # The longest horizon that follow-up can bear. From here on the risk is extrapolated.
    reach_years: float
    n_censored: int
    # By the horizon: Aalen and Johansen's estimate, with any extrapolation.
    incidence: float
    timing: Timing

    @property
    def is_extrapolated(self) -> bool:
        """By enough to show in years to one decimal."""
        return self.reach_years < 0.99 * self.horizon_years


class Assessment(Record):
    """How one set of risks fared on patients whom its fit had not seen."""

    # With `is_corrected`, its AUC, log loss and Brier score allow for the model's having been
    # picked from the suite. The default learner is not picked.
    performance: Performance
    is_corrected: bool = False
    prevalence_log_loss: float
    subgroups: tuple[Group, ...]
    # Empty with one centre. In cross-validation, each is scored by a refit on the others.
    centres: tuple[Group, ...]
    # Scored by a refit on the rest. None where nothing tells who is newest, or there was no refit.
    newest_fifth: Performance | None = None
    clinical: ClinicalComparison | None
    curves: Curves
    # None for a plain yes or no.
    follow_up: FollowUpSummary | None = None
    sensitivities: tuple[Sensitivities, ...] = ()


class Evidence(Assessment):
    """Every number that a report or a model card shows of a champion. It is cross-validated."""

    # Of the stored JSON. Raise it with any change that a migration must bring old JSON through.
    version: Literal[2] = 2
    learner: str
    smote: bool
    n_folds: int
    # It corrects a starting point, and so may be champion though it has not passed the checks.
    is_unproven: bool = False
    # None where only one learner ran.
    selection: Selection | None
    sample_size: SampleSize
    # What the model multiplies every patient's odds by, to follow the newest patients' rate.
    recent_odds_ratio: float = 1
    # Of the fit on all the rows, unlike the rest.
    dependence: tuple[Dependence, ...] = ()
