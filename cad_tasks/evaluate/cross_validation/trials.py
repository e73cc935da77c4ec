"""Cross-validates the learners on the same folds, each with and without SMOTE."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.core.progress import Progress, silent
from cad_tasks.core.settings import Training
from cad_tasks.core.workers.pool import Failure, Workers
from cad_tasks.evaluate.cross_validation.fold_fits import (
    Fold,
    FoldFit,
    FoldJob,
    fit_family,
    prepare,
)
from cad_tasks.evaluate.cross_validation.folds import Folds, assign_folds
from cad_tasks.evaluate.cross_validation.limits import (
    lacks_times,
    sampling_note,
    too_few_patients,
    too_little_for,
)
from cad_tasks.models.calibration import calibrate_across_folds
from cad_tasks.models.learners.learner import Classifier
from cad_tasks.models.learners.registry import LEARNERS, is_correction
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes


@dataclass(frozen=True)
class Trial:
    """One learner, with or without SMOTE. It has risks or else a problem."""

    learner: str
    smote: bool
    # Out of fold, as the learner gave them.
    risks: Floats | None = None
    # The same, after a calibration fitted on the other folds.
    calibrated: Floats | None = None
    # CPU time of its fits and predictions, over all folds.
    seconds: float = 0.0
    note: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class CrossValidation:
    """The trials of some learners on one set of patients."""

    outcomes: Outcomes
    folds: Folds
    trials: list[Trial]


def cross_validate(
    study: Study,
    training: pl.DataFrame,
    learners: Sequence[str],
    settings: Training,
    workers: Workers,
    progress: Progress = silent,
) -> CrossValidation:
    """One trial for each learner and resampling. A learner's failure is recorded, never raised."""
    scheduler = _Scheduler(study, training, learners, settings, workers)
    reported = 0
    jobs = scheduler.jobs()
    for job, fits in workers.as_finished(fit_family, jobs, settings.fit_timeout_seconds):
        scheduler.record(job, fits)
        done, total = scheduler.count_fits()
        if (tenths := 10 * done // total) > reported:
            progress(f"{study.name}: cross-validated {done} of {total} fits")
            reported = tenths
    return CrossValidation(scheduler.outcomes, scheduler.folds, scheduler.trials())


@dataclass
class _PendingTrial:
    problem: str | None
    fits: dict[int, FoldFit] = field(default_factory=dict)


class _Scheduler:
    """Hands out jobs as workers fall free, so a trial that has failed is given no more folds."""

    def __init__(
        self,
        study: Study,
        training: pl.DataFrame,
        learners: Sequence[str],
        settings: Training,
        workers: Workers,
    ) -> None:
        self._study, self._settings, self._workers = study, settings, workers
        self._matrix = feature_matrix(study, training)
        self.outcomes = Outcomes.of(study, training)
        self.folds = assign_folds(training, settings.folds, settings.seed)
        if set(learners) >= LEARNERS.keys():
            # Nobody asked for it by name, so a learner that does not apply is no failure.
            learners = [name for name in learners if not lacks_times(LEARNERS[name], self.outcomes)]
        self._pending = {
            (name, smote): _PendingTrial(
                too_few_patients(training, settings.folds, is_correction(study, name))
                or too_little_for(LEARNERS[name], self._matrix, self.outcomes, self.folds)
            )
            for name in learners
            for smote in LEARNERS[name].resamplings
        }

    def jobs(self) -> Iterator[FoldJob]:
        # Those that prepare their own rows go first, so no classifier keeps the default waiting.
        for number in range(self._settings.folds):
            for name in self._alive(smote=False, classifiers=False):
                yield FoldJob(self._fold(number, smote=False), {name: LEARNERS[name]})
        for smote in (False, True):
            for fold in self._prepared_folds(smote):
                for names in _families(self._alive(smote)):
                    if alive := [name for name in names if name in self._alive(smote)]:
                        yield FoldJob(fold, {name: LEARNERS[name] for name in alive})

    def record(self, job: FoldJob, fits: dict[str, FoldFit | Failure] | Failure) -> None:
        if isinstance(fits, Failure) and len(job.family) > 1:
            fits = Failure(f"{fits.problem} ({', '.join(job.family)} are fitted as one job)")
        for name in job.family:
            pending = self._pending[name, job.fold.smote]
            fit = fits if isinstance(fits, Failure) else fits[name]
            if isinstance(fit, Failure):
                pending.problem = pending.problem or fit.problem
            else:
                pending.fits[job.fold.number] = fit

    def count_fits(self) -> tuple[int, int]:
        """How many fits are done or given up, and how many there are."""
        each = self._settings.folds
        done = sum(
            each if pending.problem else len(pending.fits) for pending in self._pending.values()
        )
        return done, each * len(self._pending)

    def trials(self) -> list[Trial]:
        return [
            self._trial(name, smote, pending) for (name, smote), pending in self._pending.items()
        ]

    def _alive(self, smote: bool, classifiers: bool = True) -> list[str]:
        return [
            name
            for (name, with_smote), pending in self._pending.items()
            if with_smote == smote
            and isinstance(LEARNERS[name], Classifier) == classifiers
            and not pending.problem
        ]

    def _fold(self, number: int, smote: bool) -> Fold:
        held_out = self.folds == number
        X, outcomes = self._matrix[~held_out], self.outcomes[~held_out]
        seed = self._settings.seed
        return Fold(number, self._study, seed, smote, X, outcomes, self._matrix[held_out])

    def _prepared_folds(self, smote: bool) -> Iterator[Fold]:
        raw = (self._fold(n, smote) for n in range(self._settings.folds) if self._alive(smote))
        for fold in self._workers.run(prepare, raw, self._settings.fit_timeout_seconds):
            if isinstance(fold, Failure):
                for name in self._alive(smote):
                    self._pending[name, smote].problem = f"preparing a fold failed: {fold.problem}"
            else:
                yield fold

    def _trial(self, name: str, smote: bool, pending: _PendingTrial) -> Trial:
        seconds = sum(fit.seconds for fit in pending.fits.values())
        if pending.problem:
            return Trial(name, smote, seconds=seconds, problem=pending.problem)
        risks = np.empty(len(self.folds))
        for number, fit in pending.fits.items():
            risks[self.folds == number] = fit.risks
        learner, calibrated = LEARNERS[name], risks
        if learner.needs_calibration:
            calibrated = calibrate_across_folds(risks, self.outcomes, self.folds)
        note = sampling_note(learner, smote, self.outcomes.event, self.folds)
        return Trial(name, smote, risks, calibrated, seconds, note)


def _families(names: list[str]) -> list[list[str]]:
    """Each ensemble together with its members and their other ensembles; the rest each alone."""
    families = [[name] for name in names if not LEARNERS[name].members]
    for name in names:
        if members := set(LEARNERS[name].members):
            kin = [other for family in families if members & set(family) for other in family]
            # The largest jobs go first, so that the last to finish is a short one.
            families = [[*kin, name], *(family for family in families if family[0] not in kin)]
    return families
