"""Chooses the learner that is to be champion, from out-of-fold risks alone."""

import math
from typing import Literal

import numpy as np
from scipy import stats

from cad_tasks.core.arrays import Floats
from cad_tasks.core.formats import capital
from cad_tasks.evaluate.cross_validation.trials import CrossValidation
from cad_tasks.evaluate.gate.checks import failed_check, objection, too_little_known
from cad_tasks.evaluate.metrics import log_loss, log_losses
from cad_tasks.evaluate.records import Record
from cad_tasks.models.learners.registry import BLEND
from cad_tasks.models.starts import start_of
from cad_tasks.study.definition import Study

# A learner's name, and whether it runs with SMOTE.
Candidate = tuple[str, bool]

DEFAULT: Candidate = (BLEND, False)
# The family-wise error rate: how often any challenger at all takes over without being better.
ALPHA = 0.05

Ground = Literal[
    # A learner is named, and is to be fitted on the training rows and made champion:
    "default",  # there was no champion, or it failed its checks, and `blend` passed
    "refitted",  # the champion's learner passed again
    "better",  # another learner is better beyond chance, or passed where the default could not
    # No learner is named:
    "pinned",  # an analyst chose the champion, and it stays
    "failed_to_run",  # nothing was learnt about the rows, so any champion goes on scoring
    "failed_checks",  # the rows support no model
]


class Decision(Record):
    ground: Ground
    # One sentence for the report and the audit. It says what is lacking, if anything is.
    reason: str
    learner: str | None = None
    smote: bool = False


def decide(
    study: Study, results: CrossValidation, incumbent: Candidate | None, pinned: bool = False
) -> Decision:
    """`results` should hold the incumbent's learner, or else its refit counts as not having run."""
    if incumbent and pinned:
        reason = f"An analyst chose {_name(incumbent)}, which stays until `models release`."
        return Decision(ground="pinned", reason=reason)
    if shortage := too_little_known(study, results.outcomes):
        lack = (
            "It is too early to learn a correction"
            if start_of(study)
            else "No model can be trusted"
        )
        return Decision(ground="failed_checks", reason=f"{lack}, as {shortage}.")

    comparison = _Comparison(study, results)
    holder = incumbent or DEFAULT
    if incumbent and incumbent not in comparison.risks:
        reason = f"Retraining {_name(holder)} failed to run ({comparison.problem(holder)})"
        return Decision(ground="failed_to_run", reason=f"{reason}, so the same model stays.")
    for standing in (holder, DEFAULT):
        if comparison.passes(standing):
            return comparison.challenge(standing, incumbent)
    return comparison.replace(holder)


def corrected_t(differences: Floats, test_to_train: float) -> tuple[float, float]:
    """Nadeau and Bengio's t for paired folds, and its one-sided p-value."""
    mean, n = float(differences.mean()), len(differences)
    error = math.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    t = mean / error if error else math.inf if mean > 0 else -math.inf
    return t, float(stats.t.sf(t, n - 1))


class _Comparison:
    """The candidates that were cross-validated, set against one another."""

    def __init__(self, study: Study, results: CrossValidation) -> None:
        self._study, self._outcomes, self._folds = study, results.outcomes, results.folds
        trials = {(trial.learner, trial.smote): trial for trial in results.trials}
        self._problems = {candidate: trial.problem for candidate, trial in trials.items()}
        self.risks = {
            candidate: trial.calibrated
            for candidate, trial in trials.items()
            if trial.calibrated is not None
        }

    def problem(self, candidate: Candidate) -> str:
        return self._problems.get(candidate) or "it was not among the learners cross-validated"

    def passes(self, candidate: Candidate, n_tried: int = 1) -> bool:
        return candidate in self.risks and not self._objection(candidate, n_tried)

    def challenge(self, standing: Candidate, incumbent: Candidate | None) -> Decision:
        """`standing` has passed its checks, and is champion unless it is beaten."""
        others = [candidate for candidate in self.risks if candidate != standing]
        # Bonferroni's correction, which holds however alike the learners are.
        better = [each for each in others if self._p_value(each, standing) * len(others) < ALPHA]
        if winner := min(filter(self.passes, better), key=self._loss, default=None):
            return _named(
                "better",
                winner,
                f"takes over, as it predicted better than {_name(standing)} beyond chance, "
                f"allowing for {len(others)} tried (cross-validated log loss "
                f"{self._loss(winner):.3f} against {self._loss(standing):.3f}).",
            )
        # Only a correction to a starting point can stand with a check failed.
        is_unproven = failed_check(self._study, self._outcomes, self.risks[standing])
        passed = "corrects the starting point" if is_unproven else "passed its checks"
        if others:
            passed += f", and no other of the {len(self.risks)} tried did clearly better"
        if standing == incumbent:
            return _named("refitted", standing, f"was retrained on the latest data and {passed}.")
        if incumbent:
            passed = f"{passed}. It replaces {_name(incumbent)}, which failed on retraining"
        return _named("default", standing, f"{passed}.")

    def replace(self, holder: Candidate) -> Decision:
        """Neither `holder` nor the default will do, so the best of the rest is considered."""
        risks = self.risks.get(holder)
        fault = (
            f"failed to run ({self.problem(holder)})"
            if risks is None
            else f"failed its checks: {self._objection(holder)}"
        )
        best = min(self.risks, key=self._loss, default=None)
        if best and self.passes(best, n_tried=len(self.risks)):
            lapse = "failed to run" if risks is None else "failed its checks"
            return _named(
                "better",
                best,
                f"takes over, as it passed its checks, allowing for {len(self.risks)} tried, "
                f"while {_name(holder)} {lapse}.",
            )
        return Decision(
            ground="failed_to_run" if risks is None else "failed_checks",
            reason=f"No new model is fit to score, as {_name(holder)} {fault}.",
        )

    def _objection(self, candidate: Candidate, n_tried: int = 1) -> str | None:
        learner, _ = candidate
        return objection(self._study, learner, self._outcomes, self.risks[candidate], n_tried)

    def _loss(self, candidate: Candidate) -> float:
        return log_loss(self._outcomes, self.risks[candidate]).value

    def _p_value(self, challenger: Candidate, standing: Candidate) -> float:
        """One-sided, for the challenger's having the lower log loss."""
        event, weights, folds = self._outcomes.event, self._outcomes.weights, self._folds
        theirs, ours = (log_losses(event, self.risks[each]) for each in (challenger, standing))
        leads = np.bincount(folds, weights * (ours - theirs)) / np.bincount(folds)
        return corrected_t(leads, test_to_train=1 / (len(leads) - 1))[1]


def _name(candidate: Candidate) -> str:
    learner, smote = candidate
    if candidate == DEFAULT:
        return "the standard method"
    return f"the `{learner}` method" + " with SMOTE" * smote


def _named(ground: Ground, candidate: Candidate, predicate: str) -> Decision:
    learner, smote = candidate
    reason = capital(f"{_name(candidate)} {predicate}")
    return Decision(ground=ground, reason=reason, learner=learner, smote=smote)
