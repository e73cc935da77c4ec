"""How a learner does elsewhere and later: refitted without a centre, or the newest fifth."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Training
from cad_tasks.core.workers.pool import Failure, Workers
from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.evaluate.cross_validation.limits import too_few_patients
from cad_tasks.evaluate.cross_validation.trials import Trial
from cad_tasks.evaluate.groups import CENTRE, centre_members, withheld
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import Group, Performance, Timing
from cad_tasks.models.calibration import fit_calibration
from cad_tasks.models.learners.registry import LEARNERS, is_correction
from cad_tasks.models.logistic import log_odds_of, risk_of
from cad_tasks.models.recent_level import recent_shift
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes

CALIBRATION_FOLDS = 3


@dataclass(frozen=True)
class _Refit:
    study: Study
    learner: str
    smote: bool
    seed: int
    training: pl.DataFrame
    held_out: pl.DataFrame


def transport(
    study: Study,
    training: pl.DataFrame,
    trial: Trial,
    timing: Timing,
    workers: Workers,
    settings: Training,
) -> tuple[tuple[Group, ...], Performance | None]:
    """The largest centres by name, and the newest fifth."""
    centres, outcomes = centre_members(training), Outcomes.of(study, training)
    hidden = withheld({name: int(who.sum()) for name, who in centres.items()}, training.height)
    # None stands for the newest fifth, as no centre can have that name.
    parts: dict[str | None, Flags] = {n: who for n, who in centres.items() if n not in hidden}
    if (newest := _newest_fifth(training, outcomes)) is not None:
        parts[None] = newest

    digests = training["digest"].to_numpy()
    refits = (
        _Refit(
            study,
            trial.learner,
            trial.smote,
            settings.seed,
            training=training.filter(~np.isin(digests, digests[who])),
            held_out=training.filter(who),
        )
        for who in parts.values()
    )
    n_fits = 1 + CALIBRATION_FOLDS * LEARNERS[trial.learner].needs_calibration
    results = workers.run(_held_out_risks, refits, n_fits * settings.fit_timeout_seconds)
    found = {
        name: _judge(study, outcomes[who], risks, timing)
        for (name, who), risks in zip(parts.items(), results, strict=True)
    }
    groups = (
        Group(grouping=CENTRE, name=name, performance=hidden.get(name) or found[name])
        for name in centres
    )
    return tuple(groups), found.get(None)


def _newest_fifth(training: pl.DataFrame, outcomes: Outcomes) -> Flags | None:
    """A fifth of the time at risk, as nearly as a split between days allows, or else between files.

    A fifth of the patients would hold few events, as the newest have been followed the least.
    """
    for order in ("examined_on", "file_id"):
        times = training.select(order, time=outcomes.time).drop_nulls()
        shares = times.group_by(order).sum().sort(order, descending=True)
        if shares.height > 1:
            nearest = (shares["time"].cum_sum().head(-1) - times["time"].sum() / 5).abs().arg_min()
            is_newest: pl.Series = training[order] >= shares.item(nearest, order)
            return is_newest.fill_null(False).to_numpy()
    return None


def _held_out_risks(refit: _Refit) -> Floats:
    """Calibration and level are refitted too, since the folds had seen the held-out patients."""
    training, outcomes = refit.training, Outcomes.of(refit.study, refit.training)
    if too_few_patients(training, CALIBRATION_FOLDS, is_correction(refit.study, refit.learner)):
        raise CadriskError("the other patients hold too few of one outcome")
    everyone = _fit_and_predict(refit, training, pl.concat([training, refit.held_out]))
    own, held_out = np.split(everyone, [training.height])
    if LEARNERS[refit.learner].needs_calibration:
        out_of_fold = _out_of_fold_risks(refit)
        calibration = fit_calibration(out_of_fold, outcomes)
        own, held_out = calibration.apply(out_of_fold), calibration.apply(held_out)
    shift, _ = recent_shift(own, outcomes, training)
    return risk_of(log_odds_of(held_out) + shift)


def _out_of_fold_risks(refit: _Refit) -> Floats:
    training = refit.training
    folds, risks = assign_folds(training, CALIBRATION_FOLDS, refit.seed), np.empty(training.height)
    for fold in range(CALIBRATION_FOLDS):
        inside = folds == fold
        risks[inside] = _fit_and_predict(refit, training.filter(~inside), training.filter(inside))
    return risks


def _fit_and_predict(refit: _Refit, training: pl.DataFrame, held_out: pl.DataFrame) -> Floats:
    matrix, outcomes = feature_matrix(refit.study, training), Outcomes.of(refit.study, training)
    scorer = LEARNERS[refit.learner].fit(refit.study, matrix, outcomes, refit.seed, refit.smote)
    return risk_of(scorer.log_odds(feature_matrix(refit.study, held_out)))


def _judge(
    study: Study, outcomes: Outcomes, risks: Floats | Failure, timing: Timing
) -> Performance:
    if isinstance(risks, Failure):
        return Performance(n_rows=len(outcomes), note=f"the refit failed: {risks.problem}")
    return assess(study, outcomes, risks, timing)
