"""Measures how earlier scores have turned out."""

import polars as pl

from cad_tasks.evaluate.follow_up import STEADY
from cad_tasks.evaluate.records import Evidence, Timing
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.monitor.observed import observe
from cad_tasks.monitor.outcomes import FollowUp
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.training_rows import follow_up
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import definitions, doubts, models, monitoring
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord


def record_observed(run: Run, name: str, definition_id: int) -> list[int]:
    """Returns the models that have known outcomes."""
    study = definitions.definition_by_id(run.db, definition_id).study
    patients = scores_to_judge(run, study)
    champion = models.champion_of(run.db, name)
    observed = None
    if patients:
        inputs = monitoring.inputs_of(run.db, study, patients.patients.drop_nulls("outcome"))
        observed = observe(study, patients, event_timing_of(champion), inputs).model_copy(
            update={"same_equation_ids": _same_equation_ids(run, champion)}
        )
    monitoring.replace_observed(run.db, name, observed)
    run.ledger.observed[name] = observed
    return [model.model_id for model in observed.models] if observed else []


def _same_equation_ids(run: Run, champion: ModelRecord | None) -> tuple[int, ...]:
    """An equation is stored anew under each definition, which does not make its risks new."""
    if champion is None or champion.learner != EQUATION:
        return ()
    formulas = {
        model["model_id"]: _formula(definitions.definition_by_id(run.db, model["definition_id"]))
        for model in doubts.model_summaries(run.db, champion.study)
        if model["learner"] == EQUATION
    }
    return tuple(each for each in formulas if formulas[each] == formulas[champion.model_id])


def _formula(definition: Definition) -> object:
    """A derived input, such as SCORE2's region, is part of it."""
    study = definition.study
    derived = {name: column.derive for name, column in study.predictors.items() if column.derive}
    return study.clinical_score, derived


def scores_to_judge(run: Run, study: Study) -> FollowUp | None:
    """Outcomes are cut at today's horizon, so they say nothing of a risk for another."""
    alike = [
        version.definition_id
        for version in definitions.all_definitions(run.db)[study.name]
        if version.study.outcome.horizon_years == study.outcome.horizon_years
    ]
    return follow_up(run, study, among=pl.col("definition_id").is_in(alike))


def event_timing_of(model: ModelRecord | None) -> Timing:
    """When its training patients had their events, if it had any that were timed."""
    if model is None or model.evidence is None:
        return STEADY
    summary = Evidence.model_validate_json(model.evidence).follow_up
    return summary.timing if summary else STEADY
