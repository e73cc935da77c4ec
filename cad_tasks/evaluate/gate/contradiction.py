"""Catches a file whose outcomes are inverted or shuffled, before it can teach a model anything.

Only the ranking of patients is judged, so another centre's prevalence contradicts nothing.
Nor does shorter follow-up: the events so far are ranked against everyone else, which uses far more
of a young file than the few patients who have reached the horizon.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.metrics import auc, expected_auc, has_one_class
from cad_tasks.models.calibration import fit_calibration
from cad_tasks.models.learners.learner import preparation_step
from cad_tasks.models.logistic import fit_logistic
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import ROW_SCHEMA, feature_matrix, input_schema
from cad_tasks.study.outcomes import Outcomes

# This many changed outcomes are corrections, unless they are over a tenth of all that is known.
FEW_CORRECTIONS = 25
# Cohen's kappa between two versions of the same patients: 0 if shuffled, and less if inverted.
MIN_AGREEMENT = 0.5
# An honest centre is expected to keep this much of the expected AUC's lead over one half.
KEPT_ELSEWHERE = 0.8
# In standard errors.
CRITICAL_Z = 2.5
SHORTFALL_Z = 2.0
MAX_OF_EACH_OUTCOME = 3000
N_FOLDS = 5
RIDGE_PENALTY = 50.0
# Scaled up, the known directions escape most of the penalty, and a small cohort leans on them.
BURDEN_WEIGHT = 5

_CHECK_CODING = "Check which value of the outcome means disease."
_CHECK_ORDER = (
    "Check that the outcomes are coded the right way round, and beside the right patients."
)


class _Reference(NamedTuple):
    """The new rows as a model of the known ones ranks them."""

    new_scores: Floats
    # How far above one half their AUC should be, and the standard error of that.
    expected_lead: float
    standard_error: float


def find_contradiction(
    study: Study, new_rows: pl.DataFrame, known_rows: pl.DataFrame
) -> str | None:
    """Why the new rows' outcomes cannot be believed, or None. Both frames are typed rows."""
    new, known = (_labelled(study, rows) for rows in (new_rows, known_rows))
    again = _same_patients(new, known)
    return _changed_outcomes(study, again, known.height) or _unlikely_outcomes(
        study, _sample(new.join(again, on="position", how="anti")), _sample(known)
    )


def _labelled(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """What is needed of the rows with an outcome, under names that no predictor can take."""
    if rows.is_empty():
        rows = pl.DataFrame(schema={**ROW_SCHEMA, **input_schema(study)})
    rows = rows.drop_nulls("outcome")
    features = pl.DataFrame(feature_matrix(study, rows), orient="row")
    return rows.select(
        "patient_id",
        "outcome",
        features=features.to_struct(),
        inputs=features.hash_rows(),
    ).with_row_index("position")


def _same_patients(new: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The new rows that were sent before, each with the `outcome_before`."""
    by_id = new.join(known, on=["patient_id", "inputs"], suffix="_before")
    alone = [rows.filter(pl.col("inputs").is_unique()) for rows in (new, known)]
    by_inputs = alone[0].join(alone[1], on="inputs", suffix="_before")
    # Equal inputs mean one patient only where strangers seldom share them.
    n_twins = sum(rows.height - rows["inputs"].n_unique() for rows in (new, known))
    matches = [by_id, by_inputs] if by_inputs.height > 5 * n_twins else [by_id]
    pairs = [rows.select("position", "outcome", "outcome_before") for rows in matches]
    return pl.concat(pairs).unique("position", maintain_order=True)


def _changed_outcomes(study: Study, again: pl.DataFrame, n_known: int) -> str | None:
    now, before = again["outcome"].to_numpy(), again["outcome_before"].to_numpy()
    n_changed = int((now != before).sum())
    is_few = n_changed <= min(FEW_CORRECTIONS, max(n_known / 10, SMALL_GROUP))
    # Longer follow-up only adds events, whereas inverting and shuffling also take some away.
    may_be_follow_up = study.outcome.horizon_years and not (before & ~now).any() and not now.all()
    if is_few or may_be_follow_up:
        return None
    changed_by_chance = now.mean() * (1 - before.mean()) + before.mean() * (1 - now.mean())
    if 1 - n_changed / len(now) / changed_by_chance >= MIN_AGREEMENT:
        return None
    return (
        f"Its outcomes contradict what is known: {n_changed:,} of the {len(now):,} patients who "
        "were sent before now have the opposite outcome, as if inverted or shuffled. "
        f"{_CHECK_ORDER}"
    )


def _unlikely_outcomes(study: Study, new: pl.DataFrame, known: pl.DataFrame) -> str | None:
    outcomes = new["outcome"].to_numpy()
    if len(outcomes) <= SMALL_GROUP or has_one_class(outcomes):
        return None
    if (reference := _fit_reference(study, new, known)) is None:
        return _against_directions(study, new)

    found, error = _auc(outcomes, reference.new_scores), _null_standard_error(outcomes)
    figures = f"(AUC {found:.2f}, where {0.5 + reference.expected_lead:.2f} was expected)"
    if found < 0.5 - CRITICAL_Z * error:
        return (
            "Its outcomes contradict what is known, and look inverted: patients whom earlier rows "
            f"put at high risk are the healthy ones {figures}. {_CHECK_CODING}"
        )
    shortfall = 0.5 + KEPT_ELSEWHERE * reference.expected_lead - found
    # An AUC that rests on a handful of one outcome has long tails, so more is asked of it.
    n_errors = SHORTFALL_Z * (1 + 1 / np.bincount(outcomes).min())
    is_short = shortfall > n_errors * math.hypot(error, KEPT_ELSEWHERE * reference.standard_error)
    if is_short and found < 0.5 + CRITICAL_Z * error:
        return (
            "Its outcomes contradict what is known, and look shuffled or inverted: they do not "
            f"follow the patients’ risk factors {figures}. {_CHECK_ORDER}"
        )
    return None


def _against_directions(study: Study, new: pl.DataFrame) -> str | None:
    outcomes = new["outcome"].to_numpy()
    found = _auc(outcomes, _burden(study, new["features"]))
    if found >= 0.5 - CRITICAL_Z * _null_standard_error(outcomes):
        return None
    return (
        "Its outcomes contradict the study’s known directions of risk, and look inverted: patients "
        f"with more risk factors are the healthy ones (AUC {found:.2f}). {_CHECK_CODING}"
    )


def _burden(study: Study, features: pl.Series) -> Floats:
    """How many of the study's known risk factors each patient has, and how strongly."""
    place = (pl.all().rank() - 0.5) / pl.all().count() - 0.5
    places = features.struct.unnest().fill_nan(None).select(place.fill_null(0))
    signs = [{"raises": 1, "lowers": -1, None: 0}[c.direction] for c in study.predictors.values()]
    return np.asarray(places.to_numpy() @ signs)


def _fit_reference(study: Study, new: pl.DataFrame, known: pl.DataFrame) -> _Reference | None:
    """None if the known rows teach nothing.

    Every row, new or known, is scored by a fit that saw neither its inputs nor its patient.
    """
    outcomes = known["outcome"].to_numpy()
    folds = (known["inputs"] % N_FOLDS).to_numpy()
    if any(has_one_class(outcomes[folds != fold]) for fold in range(N_FOLDS)):
        return None
    namesakes = known.unique("patient_id", keep="first").select("patient_id", earlier="inputs")
    joined = new.join(namesakes, on="patient_id", how="left", maintain_order="left")
    new_folds = joined.select(pl.coalesce("earlier", "inputs") % N_FOLDS).to_series().to_numpy()

    # These terms are blind to the outcomes, so they are prepared once for all folds.
    features = pl.concat([known["features"], new["features"]])
    matrix = features.struct.unnest().to_numpy()
    prepared = preparation_step(study).fit(matrix).transform(matrix)
    terms = np.column_stack([prepared, BURDEN_WEIGHT * _burden(study, features)])
    all_folds, scores = np.concatenate([folds, new_folds]), np.empty(len(terms))
    for fold in np.unique(all_folds):
        slopes = _ridge_slopes(terms[: known.height][folds != fold], outcomes[folds != fold])
        # Without the intercept, which would rank the folds and not the patients.
        scores[all_folds == fold] = terms[all_folds == fold] @ slopes

    return _reference(outcomes, *np.split(scores, [known.height]))


def _ridge_slopes(terms: Floats, outcomes: Flags) -> Floats:
    """Of a logistic regression whose intercept is not penalised."""
    design = np.column_stack([np.ones(len(terms)), terms])
    precision = np.diag([0.0] + [RIDGE_PENALTY] * terms.shape[1])
    return fit_logistic(design, outcomes, precision=precision).coefficients[1:]


def _reference(outcomes: Flags, known_scores: Floats, new_scores: Floats) -> _Reference | None:
    lead, error = _auc(outcomes, known_scores) - 0.5, _null_standard_error(outcomes)
    if lead <= CRITICAL_Z * error:
        return None
    # Patients who are alike, as those sent for angiography are, are hard to rank however honest
    # the file. So the AUC to expect is that of each one having the outcome by their own risk.
    calibration = fit_calibration(expit(known_scores), Outcomes.yes_or_no(outcomes))
    risks = calibration.apply(expit(new_scores))
    # Squared, since more of what little spread is left is this fit's own noise.
    kept = min((expected_auc(risks) - 0.5) / lead, 1) ** 2
    return _Reference(new_scores, kept * lead, kept * error)


def _auc(events: Flags, scores: Floats) -> float:
    return auc(Outcomes.yes_or_no(events), scores).value


def _null_standard_error(outcomes: Flags) -> float:
    """The standard error of the AUC of shuffled outcomes."""
    n, n_events = len(outcomes), int(outcomes.sum())
    return math.sqrt((n + 1) / (12 * n_events * (n - n_events)))


def _sample(rows: pl.DataFrame) -> pl.DataFrame:
    """Each outcome is cut down on its own, which keeps the rare one and leaves the AUC as it is."""
    turn = pl.int_range(pl.len()).shuffle(seed=0).over("outcome")
    return rows.sort("position").filter(turn < MAX_OF_EACH_OUTCOME)
