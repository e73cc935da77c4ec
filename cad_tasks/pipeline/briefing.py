"""Gathers from the warehouse what one study's report is told."""

import json
from itertools import starmap

import polars as pl

from cad_tasks.core.settings import Training
from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.records import Evidence
from cad_tasks.monitor.observed import forecast
from cad_tasks.monitor.records import Forecast, Observed
from cad_tasks.pipeline.monitoring import event_timing_of
from cad_tasks.pipeline.run import Run
from cad_tasks.report import facts
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import (
    definitions,
    drift,
    expectations,
    files,
    models,
    rows,
    runs,
    suites,
    summaries,
)
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord


def gather_facts(
    run: Run, name: str, study: Study | None, observed: Observed | None
) -> facts.Facts:
    db = run.db
    since = runs.previous_night(db, name, run.run_id)
    scorings = summaries.scorings(db, name, run.run_id)
    newest, previous = _two_newest_cohorts(db, scorings)
    received = files.files_of_night(db, name, since, run.run_id)
    champion = _champion(db, name, since)
    suite = suites.latest_suite(db, name)
    broken_rules = summaries.broken_rules(db, [file.file_id for file in received])
    labels = {file.file_id: file.label for file in received}
    n_met, failed = expectations.results_of(db, list(labels))
    newest_data_at, is_overdue = summaries.feed(db, name)
    return facts.Facts(
        study_name=name,
        run_id=run.run_id,
        started_at=summaries.local(run.started_at),
        study=study,
        failures=run.failures_of(name),
        command=None if run.is_night else run.command,
        is_synthetic=bool(champion and champion.is_synthetic),
        counts=_counts(db, name, since, scorings.filter(night_id=run.run_id)),
        files=tuple(map(_file, received)),
        broken_rules=tuple(starmap(facts.BrokenRule, broken_rules)),
        exclusions=rows.exclusion_counts(db, [f.file_id for f in received if not f.problem]),
        n_expectations_met=n_met,
        failed_expectations=tuple(
            facts.FailedExpectation(labels[of], *rest) for of, *rest in failed
        ),
        newest_data_at=newest_data_at,
        is_overdue=is_overdue,
        cohort=newest,
        previous_cohort=previous,
        nights=tuple(nights_of(db, name, run.run_id, scorings)),
        champion=champion,
        gate=suite.decision if suite else None,
        results_reused=bool(suite and suite.recipe and suite.run_id <= since),
        leaderboard=suites.leaderboard_of(db, suite.suite_id) if suite else None,
        observed=observed,
    )


def nights_of(db: Database, name: str, run_id: int, scorings: pl.DataFrame) -> list[facts.Night]:
    return [
        facts.Night(name, night_id, summaries.local(started_at), *figures)
        for night_id, started_at, *figures in summaries.nights(db, name, run_id, scorings)
    ]


def _two_newest_cohorts(db: Database, scorings: pl.DataFrame) -> list[facts.Cohort | None]:
    night_ids = scorings["night_id"].unique().sort(descending=True).head(2)
    cohorts = [_cohort(db, scorings.filter(night_id=night)) for night in night_ids]
    return [*cohorts, None, None][:2]


def _cohort(db: Database, scored: pl.DataFrame) -> facts.Cohort:
    last = scored.sort("run_id").row(-1, named=True)
    model = models.model_by_id(db, last["model_id"])
    assert model
    study = definitions.definition_by_id(db, model.definition_id, as_of_run=last["run_id"]).study
    counts = summaries.count_scores(db, study, scored, facts.RISK_BINS)
    shifts = drift.drift_of_files(db, scored["file_id"].to_list())
    return facts.Cohort(
        run_id=last["night_id"],
        scored_at=summaries.local(last["scored_at"]),
        model_id=last["model_id"],
        study=study,
        bands=counts.bands,
        histogram=counts.histogram,
        drivers=tuple(starmap(facts.Driver, counts.reasons)),
        n_with_missing_inputs=counts.n_with_missing_inputs,
        n_unusual=counts.n_unusual,
        forecast=_forecast(study, model, counts.risks) if counts.risks.height else None,
        drift=None if shifts.is_empty() else shifts,
    )


def _forecast(study: Study, model: ModelRecord, risks: pl.DataFrame) -> Forecast:
    return forecast(study, risks["risk"].to_numpy(), risks["n"].to_numpy(), event_timing_of(model))


def _counts(db: Database, name: str, since: int, scored_tonight: pl.DataFrame) -> facts.Counts:
    tonights = files.select_files(
        db,
        "study = $study AND role = 'scoring' AND status = 'loaded' "
        "AND (run_id > $since OR NOT is_scored OR file_id IN $scored)",
        study=name,
        since=since,
        scored=scored_tonight["file_id"].to_list(),
    )
    return facts.Counts(
        received=sum(file.rows_received for file in tonights),
        scored=sum(file.rows_accepted for file in tonights if file.is_scored),
        quarantined=sum(file.rows_quarantined for file in tonights),
        duplicate=sum(file.rows_duplicate for file in tonights),
        excluded=sum(file.rows_excluded for file in tonights),
        waiting=sum(file.rows_accepted for file in tonights if not file.is_scored),
    )


def _file(file: FileRecord) -> facts.File:
    if file.status == "refused":
        return facts.File(file.label, file.role, problem=file.problem)
    return facts.File(
        name=file.label,
        role=file.role,
        received=file.rows_received,
        accepted=file.rows_accepted,
        quarantined=file.rows_quarantined,
        duplicate=file.rows_duplicate,
        excluded=file.rows_excluded,
        extra_columns=tuple(file.extra_columns),
        notes=tuple(file.notes),
    )


def _champion(db: Database, name: str, since: int) -> facts.Champion | None:
    model, current = models.champion_of(db, name), models.champion_record(db, name)
    if model is None or current is None:
        return None
    return facts.Champion(
        model_id=model.model_id,
        study=definitions.definition_by_id(db, model.definition_id).study,
        learner=model.learner,
        smote=model.smote,
        trained_at=summaries.local(model.fitted_at),
        n_rows=model.n_rows,
        n_events=model.n_events,
        decision=model.decision,
        evidence=Evidence.model_validate_json(model.evidence) if model.evidence else None,
        description=CohortDescription.model_validate_json(model.description)
        if model.description
        else None,
        is_pinned=current.is_pinned,
        was_rebuilt=model.is_rebuilt and model.run_id > since,
        is_public=model.is_public,
        is_synthetic=model.is_synthetic,
        examined=summaries.examined_between(db, model.suite_id),
        cohort_flow=suites.cohort_flow_of(db, model.suite_id),
        sources=tuple(
            facts.TrainingFile(file.label, file.sha256)
            for file in files.training_files(db, model.suite_id)
        ),
        settings=Training.model_validate_json(model.settings),
        library_versions=json.loads(model.libraries),
    )
