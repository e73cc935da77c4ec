"""Chooses the learner that is to be champion, from out-of-fold risks alone."""

import math

import numpy as np
import polars as pl
from scipy import stats

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.evaluate.cross_validation.folds import Folds
from cad_tasks.evaluate.cross_validation.suite import Suite, Trial
from cad_tasks.evaluate.gate.checks import failed_check, too_few_outcomes
from cad_tasks.evaluate.gate.decision import Decision, Ground
from cad_tasks.evaluate.metrics import log_loss, log_losses
from cad_tasks.models.learners.registry import BLEND

# A learner's name, and whether it runs with SMOTE.
Entrant = tuple[str, bool]

DEFAULT: Entrant = (BLEND, False)
# The chance that any challenger at all takes over by luck.
FALSE_TAKEOVERS = 0.05


def decide(
    suite: Suite, training: pl.DataFrame, incumbent: Entrant | None, pinned: bool = False
) -> Decision:
    """The suite should hold the incumbent's learner, or else its refit counts as not having run."""
    if incumbent and pinned:
        reason = f"{_name(incumbent)} was chosen by an analyst, and holds until `models release`."
        return Decision(ground="pinned", reason=reason)
    outcomes = training["outcome"].to_numpy()
    if shortage := too_few_outcomes(outcomes):
        return Decision(ground="failed_checks", reason=f"No model can be trusted, as {shortage}.")

    contest = _Contest(suite, outcomes)
    holder = incumbent or DEFAULT
    if incumbent and incumbent not in contest.risks:
        reason = f"The refit of {_name(holder)} failed to run ({contest.problem(holder)})"
        return Decision(ground="failed_to_run", reason=f"{reason}, so the champion stays.")
    for standing in (holder, DEFAULT):
        if contest.passes(standing):
            return contest.challenge(standing, incumbent)
    return contest.replace(holder)


def corrected_t(differences: Floats, test_to_train: float) -> tuple[float, float]:
    """Nadeau and Bengio's t for paired folds, and the one-sided chance of so high a one."""
    mean, n = float(differences.mean()), len(differences)
    error = math.sqrt((1 / n + test_to_train) * differences.var(ddof=1))
    t = mean / error if error else math.inf if mean > 0 else -math.inf
    return t, float(stats.t.sf(t, n - 1))


class _Contest:
    def __init__(self, suite: Suite, outcomes: Flags) -> None:
        self._outcomes, self._folds = outcomes, suite.folds
        self._problems = {_entrant(trial): trial.problem for trial in suite.trials}
        self.risks = {
            _entrant(trial): trial.calibrated
            for trial in suite.trials
            if trial.calibrated is not None
        }

    def problem(self, entrant: Entrant) -> str:
        return self._problems.get(entrant) or "it was not among the learners cross-validated"

    def passes(self, entrant: Entrant, n_tried: int = 1) -> bool:
        risks = self.risks.get(entrant)
        return risks is not None and not failed_check(self._outcomes, risks, n_tried)

    def challenge(self, standing: Entrant, incumbent: Entrant | None) -> Decision:
        """`standing` has passed its checks, and is champion unless it is beaten."""
        others = [entrant for entrant in self.risks if entrant != standing]
        # Bonferroni's correction, which holds however alike the learners are.
        better = [e for e in others if self._luck(e, standing) * len(others) < FALSE_TAKEOVERS]
        if winner := min(filter(self.passes, better), key=self._loss, default=None):
            return _named(
                "better",
                winner,
                f"takes over, as it beat {_name(standing)} beyond chance, allowing for "
                f"{len(others)} tried (cross-validated log loss {self._loss(winner):.3f} against "
                f"{self._loss(standing):.3f}).",
            )
        passed = "passed its checks"
        if others:
            passed += f", and no other of the {len(self.risks)} tried was better beyond chance"
        if standing == incumbent:
            return _named("refitted", standing, f"was refitted on the changed rows and {passed}.")
        if incumbent:
            passed = f"replaces {_name(incumbent)}, whose refit failed its checks: it {passed}"
        return _named("default", standing, f"is the default learner and {passed}.")

    def replace(self, holder: Entrant) -> Decision:
        """Neither `holder` nor the default will do, so the best of the rest is considered."""
        risks = self.risks.get(holder)
        fault = (
            f"failed to run ({self.problem(holder)})"
            if risks is None
            else f"failed its checks: {failed_check(self._outcomes, risks)}"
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

    def _loss(self, entrant: Entrant) -> float:
        return log_loss(self._outcomes, self.risks[entrant]).value

    def _luck(self, challenger: Entrant, standing: Entrant) -> float:
        """The chance of the challenger's lead, were it really no better."""
        theirs, ours = (log_losses(self._outcomes, self.risks[e]) for e in (challenger, standing))
        leads = _fold_means(ours - theirs, self._folds)
        return corrected_t(leads, test_to_train=1 / (len(leads) - 1))[1]


def _fold_means(values: Floats, folds: Folds) -> Floats:
    return np.bincount(folds, weights=values) / np.bincount(folds)


def _entrant(trial: Trial) -> Entrant:
    return trial.learner, trial.smote


def _name(entrant: Entrant) -> str:
    learner, smote = entrant
    return f"`{learner}` with SMOTE" if smote else f"`{learner}`"


def _named(ground: Ground, entrant: Entrant, predicate: str) -> Decision:
    learner, smote = entrant
    reason = f"{_name(entrant)} {predicate}"
    return Decision(ground=ground, reason=reason, learner=learner, smote=smote)
