"""Gathers from the warehouse what one study's report is told."""

import dataclasses
import json
import math
from dataclasses import replace
from itertools import starmap

import numpy as np
import polars as pl

from cad_tasks.core.settings import Training
from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.records import Evidence
from cad_tasks.monitor.observed import forecast
from cad_tasks.monitor.records import Forecast, Observed
from cad_tasks.pipeline.fitting import SYNTHETIC_ID_PREFIX
from cad_tasks.pipeline.monitoring import event_timing_of
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.shadow import shadow_comparison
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
    summaries,
    trainings,
)
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord


def gather_facts(
    run: Run, name: str, study: Study | None, observed: Observed | None
) -> facts.Facts:
    db, local = run.db, run.settings.schedule.local
    since = runs.previous_night(db, name, run.run_id)
    scorings = summaries.scorings(db, name, run.run_id)
    newest, previous = _two_newest_cohorts(run, scorings)
    received = files.files_of_night(db, name, since, run.run_id)
    champion = _champion(run, name, since, study)
    trained = trainings.latest_training(db, name)
    broken_rules = summaries.broken_rules(db, [file.file_id for file in received])
    labels = {file.file_id: file.label for file in received}
    n_met, failed = expectations.results_of(db, list(labels))
    newest_data_at, is_overdue = summaries.feed(db, name)
    return facts.Facts(
        study_name=name,
        run_id=run.run_id,
        started_at=local(run.started_at),
        study=study,
        failures=run.failures_of(name),
        command=None if run.is_night else run.command,
        is_synthetic=is_synthetic(db, name),
        counts=_counts(db, name, since, scorings.filter(night_id=run.run_id)),
        files=tuple(map(_file, received)),
        broken_rules=tuple(facts.BrokenRule(labels[rule[0]], *rule[1:]) for rule in broken_rules),
        exclusions=rows.exclusion_counts(db, [f.file_id for f in received if not f.problem]),
        n_expectations_met=n_met,
        failed_expectations=tuple(
            facts.FailedExpectation(labels[of], *rest) for of, *rest in failed
        ),
        worklist=_worklist(run, name, run.run_id),
        newest_data_at=local(newest_data_at) if newest_data_at else None,
        is_overdue=is_overdue,
        cohort=newest,
        previous_cohort=previous,
        nights=tuple(nights_of(run, name, run.run_id, scorings)),
        champion=champion,
        gate=trained.decision if trained and trained.ground != "pinned" else None,
        results_reused=bool(trained and trained.recipe and trained.run_id <= since),
        leaderboard=trainings.leaderboard_of(db, trained.training_id)
        if trained and trained.run_id > since
        else None,
        observed=observed,
        shadow=shadow_comparison(run, study) if study else None,
    )


def is_synthetic(db: Database, study: str) -> bool:
    """Whether the demo's patients trained its champion, or, if none did, were scored."""
    champion = models.champion_of(db, study)
    if champion and champion.n_rows:
        return champion.is_synthetic
    return summaries.has_scored_ids(db, study, starting_with=SYNTHETIC_ID_PREFIX)


def nights_of(run: Run, name: str, run_id: int, scorings: pl.DataFrame) -> list[facts.Night]:
    return [
        facts.Night(name, night_id, run.settings.schedule.local(started_at), *figures)
        for night_id, started_at, *figures in summaries.nights(run.db, name, run_id, scorings)
    ]


def model_behind(db: Database, scored: pl.DataFrame) -> tuple[ModelRecord, Study]:
    """Of the last of one night's scorings, with its study as that stood then."""
    last = scored.sort("run_id").row(-1, named=True)
    model = models.model_named(db, last["model_id"])
    return model, definitions.definition_by_id(db, model.definition_id, last["run_id"]).study


def _two_newest_cohorts(run: Run, scorings: pl.DataFrame) -> list[facts.Cohort | None]:
    night_ids = scorings["night_id"].unique().sort(descending=True).head(2)
    scored = [scorings.filter(night_id=night) for night in night_ids]
    cohorts = [_cohort(run, each) for each in scored]
    if cohorts:
        cohorts[0] = replace(cohorts[0], top=_top_of_list(run, cohorts[0].study, scored[0]))
    return [*cohorts, None, None][:2]


def _top_of_list(run: Run, study: Study, scored: pl.DataFrame) -> facts.TopOfList | None:
    highest, mean = summaries.highest_risks(run.db, study.name, scored, run.settings.report.calls)
    if not highest or mean is None:
        return None
    events = forecast(study, np.array(highest), np.ones(len(highest))).events
    return facts.TopOfList(len(highest), events, mean * len(highest))


def _worklist(run: Run, study: str, night_id: int) -> str | None:
    path = run.workspace.worklist_file(study, night_id)
    return path.relative_to(run.workspace.root).as_posix() if path.exists() else None


def _cohort(run: Run, scored: pl.DataFrame) -> facts.Cohort:
    db, last = run.db, scored.sort("run_id").row(-1, named=True)
    model, study = model_behind(db, scored)
    counts = summaries.count_scores(db, study, scored, facts.RISK_BINS)
    shifts = drift.drift_of_files(db, scored["file_id"].to_list())
    return facts.Cohort(
        run_id=last["night_id"],
        scored_at=run.settings.schedule.local(last["scored_at"]),
        model_id=last["model_id"],
        study=study,
        bands=counts.bands,
        histogram=counts.histogram,
        drivers=tuple(starmap(facts.Driver, counts.reasons)),
        n_with_missing_inputs=counts.n_with_missing_inputs,
        n_unusual=counts.n_unusual,
        newest_visit=counts.newest_visit,
        worklist=_worklist(run, study.name, last["night_id"]),
        forecast=_forecast(study, model, counts.risks) if counts.risks.height else None,
        drift=None if shifts.is_empty() else shifts,
        is_against_baseline=not model.has_rows_here,
    )


def _forecast(study: Study, model: ModelRecord, risks: pl.DataFrame) -> Forecast:
    return forecast(study, risks["risk"].to_numpy(), risks["n"].to_numpy(), event_timing_of(model))


def _counts(db: Database, name: str, since: int, scored_tonight: pl.DataFrame) -> facts.Counts:
    concerned = files.select_files(
        db,
        "study = $study AND role = 'scoring' AND status = 'loaded' "
        "AND (run_id > $since OR NOT is_scored OR file_id IN $scored)",
        study=name,
        since=since,
        scored=scored_tonight["file_id"].to_list(),
    )
    n_scored = dict(scored_tonight.select("file_id", "n_rows").rows())
    # Of an older file, only the patients' latest visits are scored again.
    in_part = {
        file.file_id: n_scored[file.file_id]
        for file in concerned
        if file.run_id <= since and n_scored.get(file.file_id, math.inf) < file.rows_accepted
    }
    tonights = [file for file in concerned if file.file_id not in in_part]
    n_again = sum(in_part.values())
    return facts.Counts(
        received=n_again + sum(file.rows_received for file in tonights),
        scored=n_again + sum(file.rows_accepted for file in tonights if file.is_scored),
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


def _champion(run: Run, name: str, since: int, today: Study | None) -> facts.Champion | None:
    db = run.db
    model, current = models.champion_of(db, name), models.champion_record(db, name)
    if model is None or current is None:
        return None
    return dataclasses.replace(
        model_facts(run, model, today),
        is_pinned=current.is_pinned,
        was_rebuilt=model.is_rebuilt and model.run_id > since,
    )


def model_facts(run: Run, model: ModelRecord, today: Study | None = None) -> facts.Champion:
    """For its card. `today` is the study as it now stands, which has the hospital's answers."""
    db, local = run.db, run.settings.schedule.local
    study = definitions.definition_by_id(db, model.definition_id).study
    dated = summaries.dated_rows(db, model.training_id)
    return facts.Champion(
        model_id=model.model_id,
        study=study,
        learner=model.learner,
        smote=model.smote,
        trained_at=local(model.fitted_at),
        n_rows=model.n_rows,
        n_events=model.n_events,
        decision=model.decision,
        evidence=Evidence.model_validate_json(model.evidence) if model.evidence else None,
        description=CohortDescription.model_validate_json(model.description)
        if model.description
        else None,
        imported_at=local(model.imported_at) if model.imported_at else None,
        start_model_id=model.start_model_id,
        is_public=model.is_public,
        is_synthetic=model.is_synthetic,
        dated=facts.Dated(*dated) if dated else None,
        answers=(today or study).card,
        cohort_flow=trainings.cohort_flow_of(db, model.training_id),
        sources=tuple(
            facts.TrainingFile(file.label, file.sha256, file.role)
            for file in files.training_files(db, model.training_id, model.run_id)
        ),
        settings=Training.model_validate_json(model.settings),
        library_versions=json.loads(model.libraries),
    )
