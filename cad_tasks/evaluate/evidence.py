"""Gathers what is known of a champion, all of it from patients that the fit had not seen."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.core.settings import Training
from cad_tasks.core.workers.pool import Workers
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.cross_validation.trials import CrossValidation, Trial
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.decisions import band_moves, sensitivities
from cad_tasks.evaluate.dependence import partial_dependence
from cad_tasks.evaluate.follow_up import STEADY, summarise_follow_up
from cad_tasks.evaluate.gate.checks import failed_check
from cad_tasks.evaluate.groups import subgroups
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import (
    ClinicalComparison,
    Estimate,
    Evidence,
    Performance,
    Selection,
)
from cad_tasks.evaluate.sample_size import sample_size
from cad_tasks.evaluate.selection import bootstrap_draws, corrected_figures
from cad_tasks.evaluate.transport import transport
from cad_tasks.models.learners.registry import BLEND, is_correction
from cad_tasks.models.model import Model
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import clinical_risk, predicts_same_outcome, score_label
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes


def gather_evidence(
    study: Study,
    training: pl.DataFrame,
    results: CrossValidation,
    trial: Trial,
    workers: Workers,
    settings: Training,
    model: Model | None = None,
) -> Evidence:
    """`trial` is the champion's, and must have run. `model` is its fit on all the rows."""
    outcomes, risks = results.outcomes, trial.calibrated
    assert risks is not None
    follow_up = summarise_follow_up(study, outcomes)
    timing = follow_up.timing if follow_up else STEADY
    performance = assess(study, outcomes, risks)
    selection, optimism = _select(training, results, settings.seed)
    # The default is champion without having been picked.
    is_corrected = selection is not None and trial.learner != BLEND
    optimism = optimism if is_corrected else {}
    centres, newest_fifth = transport(study, training, trial, timing, workers, settings)
    matrix = feature_matrix(study, training)
    lacking = failed_check(study, outcomes, risks)
    return Evidence(
        learner=trial.learner,
        smote=trial.smote,
        n_folds=len(np.unique(results.folds)),
        is_unproven=is_correction(study, trial.learner) and lacking is not None,
        performance=_less_optimism(performance, optimism),
        is_corrected=is_corrected,
        prevalence_log_loss=metrics.prevalence_log_loss(outcomes),
        selection=selection,
        subgroups=subgroups(study, training, risks, timing),
        centres=centres,
        newest_fifth=newest_fifth,
        clinical=beside_clinical_score(study, training, risks, optimism),
        sample_size=sample_size(study, outcomes, risks, model.n_parameters if model else None),
        recent_odds_ratio=np.exp(model.recent_shift) if model else 1,
        curves=trace_curves(study, outcomes, risks),
        follow_up=follow_up,
        sensitivities=sensitivities(study, training, risks),
        dependence=partial_dependence(model, matrix, settings.seed) if model else (),
    )


def _select(
    training: pl.DataFrame, results: CrossValidation, seed: int
) -> tuple[Selection | None, dict[str, float]]:
    """The best trial, and by how much picking it moved each of its figures."""
    ran = [(trial, trial.calibrated) for trial in results.trials if trial.calibrated is not None]
    if len(ran) < 2:
        return None, {}
    outcomes = results.outcomes
    draws = bootstrap_draws(training["digest"].to_numpy(), seed)
    corrected = corrected_figures(outcomes, np.array([risks for _, risks in ran]), draws)
    winner, risks = min(ran, key=lambda pair: metrics.log_loss(outcomes, pair[1]).value)
    apparent = metrics.measure(outcomes, risks)
    return (
        Selection(n_tried=len(ran), learner=winner.learner, smote=winner.smote, **corrected),
        {name: apparent[name].value - estimate.value for name, estimate in corrected.items()},
    )


def _less_optimism(performance: Performance, optimism: dict[str, float]) -> Performance:
    """Quoting the winner's corrected figures would flatter a champion that was not the winner."""
    corrected = {}
    for name, excess in optimism.items():
        if estimate := getattr(performance, name):
            # A correction never improves a figure.
            shift = -max(excess, 0) if name == "auc" else max(-excess, 0)
            corrected[name] = Estimate(**{end: max(at + shift, 0) for end, at in estimate})
    return performance.model_copy(update=corrected)


def beside_clinical_score(
    study: Study, training: pl.DataFrame, risks: Floats, optimism: dict[str, float]
) -> ClinicalComparison | None:
    if study.clinical_score is None:
        return None
    published = clinical_risk(study, training)["clinical_risk"].to_numpy()
    applies = ~np.isnan(published)
    outcomes = Outcomes.of(study, training)[applies]
    risks, published = risks[applies], published[applies]

    clinical = assess(study, outcomes, published)
    is_same_outcome = predicts_same_outcome(study)
    if clinical.auc and not is_same_outcome:
        clinical = Performance(
            n_rows=clinical.n_rows,
            n_events=clinical.n_events,
            auc=clinical.auc,
            note="it predicts another outcome, so only its AUC is compared",
        )
    excess = max(optimism.get("auc", 0), 0)
    apparent = metrics.auc_difference(outcomes, risks, published)
    difference = metrics.Interval(*(end - excess for end in apparent))
    curves = trace_curves(study, outcomes, risks)
    return ClinicalComparison(
        label=score_label(study),
        predicts_same_outcome=is_same_outcome,
        clinical=clinical,
        champion=_less_optimism(assess(study, outcomes, risks), optimism),
        auc_difference=Estimate.of(difference) if clinical.auc else None,
        # Flagging by a score has a net benefit, whichever outcome the score was made for.
        clinical_curves=trace_curves(study, outcomes, published),
        champion_curves=curves,
        moves=band_moves(study, outcomes, published, risks) if curves.points else (),
    )
