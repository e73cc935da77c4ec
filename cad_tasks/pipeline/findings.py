"""Brings a study's findings up to date with what is stored. Every writer does so as it ends."""

import functools
from collections.abc import Iterator

from cad_tasks.ingest.inbox import stray_files
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.monitor import file_findings, model_findings, night_findings
from cad_tasks.monitor.file_findings import MAX_BAD_SHARE, MIN_BAD_ROWS, FaultyFile, SentFile
from cad_tasks.monitor.model_findings import ModelFacts
from cad_tasks.monitor.night_findings import FAILURE_KINDS, SLIP, STRAYS
from cad_tasks.monitor.verdict import Finding, Verdict
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import (
    definitions,
    doubts,
    drift,
    extracts,
    files,
    findings,
    models,
    runs,
    summaries,
    trainings,
)
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.doubts import Unmended
from cad_tasks.warehouse.files import FileRecord

MAX_GIVEAWAYS = 5


def update_findings(run: Run, study: str) -> list[int]:
    """Returns the ids of what it found."""
    found: list[Finding] = []
    db, unchecked = run.db, {*FAILURE_KINDS, STRAYS, SLIP}
    champion = models.champion_record(db, study)
    if study in run.ledger.studies:
        unchecked, failures = {SLIP}, run.failures_of(study)
        has_scored = bool(failures) and doubts.has_scored(db, study, run.run_id)
        found += night_findings.failed_stages(failures, run.run_id, has_scored)
        found += night_findings.unread_files(_folders_of_strays(run, study))
    if study in run.ledger.observed:
        unchecked -= {SLIP}
        observed = run.ledger.observed[study]
        found += night_findings.slipped_calibration(
            observed, champion.model_id if champion else None
        )
    found += night_findings.unmatched_codes(_unmatched_columns(run, study))
    if definition := definitions.newest_definition(db, study):
        found += _about_files(run, definition.study)
        found += _about_models(db, definition.study)
    return findings.reconcile(db, study, run.run_id, found, lambda kind: kind not in unchecked)


def record_verdict(run: Run, study: str) -> Verdict:
    verdict = findings.verdict_of(run.db, study)
    runs.record_verdict(run.db, study, run.run_id, verdict.level, verdict.summary)
    return verdict


def has_verdict_changed(run: Run, study: str) -> bool:
    """Since it was last reported, if it ever was."""
    verdict = findings.verdict_of(run.db, study)
    return runs.last_verdict(run.db, study) not in (None, (verdict.level, verdict.summary))


def note_killed_night(run: Run, study: str) -> None:
    problem = night_findings.Failure("run", "it was killed before it finished")
    found = night_findings.failed_stages([problem], run.run_id, has_scored=False)
    findings.reconcile(run.db, study, run.run_id, found, lambda kind: kind == "run_failed")


def _unmatched_columns(run: Run, study: str) -> list[str]:
    keys = [source.key for source in run.settings.sources if source.study == study]
    last = filter(None, (extracts.last_extract(run.db, key) for key in keys))
    return sorted({column for extract in last for column in extract.unmatched})


def _folders_of_strays(run: Run, study: str) -> list[str]:
    inbox = run.workspace.inbox
    return [
        "/".join(path.parent.relative_to(run.workspace.root).parts[:3])
        for path in stray_files(inbox)
        if path.is_relative_to(inbox / study)
    ]


def _about_files(run: Run, study: Study) -> Iterator[Finding]:
    db = run.db
    every = {f.file_id: f for f in files.select_files(db, "study = $study", study=study.name)}
    yield from _drift(db, study, every)

    refused = [file_id for file_id, file in every.items() if file.status == "refused"]
    for faulty in _faulty(every, doubts.unmended_rows(db, study.name, refused)):
        yield from file_findings.refused(faulty, every[faulty.file.file_id].refusal)

    spoilt = [file_id for file_id, file in every.items() if _has_many_bad_rows(file)]
    for faulty in _faulty(every, doubts.unmended_bad_rows(db, study.name, spoilt)):
        yield from file_findings.quarantined(faulty, every[faulty.file.file_id].rows_accepted)

    failed = doubts.failed_expectations(db, study.name)
    for faulty in _faulty(every, doubts.unmended_rows(db, study.name, list(failed))):
        refilled = functools.partial(doubts.refilled_share, db, every[faulty.file.file_id])
        yield from file_findings.failed_expectations(faulty, failed[faulty.file.file_id], refilled)

    newest_data_at, is_overdue = summaries.feed(db, study.name)
    if newest_data_at and is_overdue:
        yield file_findings.overdue(study.name, run.settings.schedule.local(newest_data_at))


def _has_many_bad_rows(file: FileRecord) -> bool:
    enough = max(MIN_BAD_ROWS, MAX_BAD_SHARE * (file.rows_accepted + file.rows_quarantined))
    return file.status == "loaded" and file.rows_quarantined >= enough


def _faulty(every: dict[int, FileRecord], unmended: list[Unmended]) -> Iterator[FaultyFile]:
    with_fault = {each.file_id for each in unmended}
    good = [
        _sent(f) for f in every.values() if f.status == "loaded" and f.file_id not in with_fault
    ]
    for each in unmended:
        file = _sent(every[each.file_id])
        is_followed = not each.has_ids and file_findings.is_followed(file, good)
        yield FaultyFile(
            file, each.n_rows, each.n_left, each.has_ids, is_followed, each.share_of_new_left
        )


def _sent(file: FileRecord) -> SentFile:
    return SentFile(
        file.file_id, file.label, file.role, file.file_name, file.is_from_inbox, file.run_id
    )


def _drift(db: Database, study: Study, every: dict[int, FileRecord]) -> Iterator[Finding]:
    """A row with no id is never superseded, so there its feed's next steady file ends the doubt."""
    if not (alerts := drift.alerts_of(db, study.name)):
        return
    steady = [_sent(every[file_id]) for file_id in drift.steady_files(db, study.name)]
    alerted = [file_id for alert in alerts for file_id in alert.file_ids]
    unnamed = doubts.files_without_ids(db, alerted)
    uncorrected = doubts.uncorrected_scores(db, study.name, alerted)
    for alert in alerts:
        touched = [
            _sent(every[file_id])
            for file_id in alert.file_ids
            if (file_id, alert.model_id) in uncorrected
            and not (
                file_id in unnamed and file_findings.is_followed(_sent(every[file_id]), steady)
            )
        ]
        if touched:
            labels = [study.label_of(column) for column in alert.columns]
            yield file_findings.drifted(
                touched,
                labels,
                alert.model_id,
                alert.run_id,
                alert.is_pooled,
                alert.is_against_baseline,
            )


def _about_models(db: Database, study: Study) -> Iterator[Finding]:
    champion = models.champion_of(db, study.name)
    trained = trainings.latest_training(db, study.name)
    if champion is None:
        lacking = trained.decision if trained and trained.ground == "failed_checks" else None
        yield model_findings.no_champion(study.name, lacking)
    elif trained and trained.ground == "failed_checks" and champion.has_rows_here:
        yield model_findings.unsupported_champion(champion.model_id)
    # It reads every score, so it is asked only of an earlier model with a doubt.
    in_force = functools.cache(lambda: doubts.models_in_force(db, study.name))
    found = {
        model.model_id: doubted
        for model in _models(db, study.name)
        if (doubted := model_findings.doubts_about(model, study))
        and (model.is_champion or model.model_id in in_force())
    }
    yield from model_findings.model_findings(found)


def _models(db: Database, study: str) -> Iterator[ModelFacts]:
    tainted = doubts.tainted_models(db, study)
    study_of = functools.cache(lambda version: definitions.definition_by_id(db, version).study)
    for model in doubts.model_summaries(db, study):
        model_id, own_study = model["model_id"], study_of(model.pop("definition_id"))
        yield ModelFacts(
            study=own_study,
            is_equation=model.pop("learner") == EQUATION,
            withdrawn_file_ids=tainted.get(model_id, ()),
            leading_predictors=functools.partial(_leading_predictors, db, model_id, own_study),
            **model,
        )


def _leading_predictors(db: Database, model_id: int, study: Study) -> list[str]:
    """Those with a quarter or more of the greatest importance, in the cohort's description."""
    ranking = doubts.importance_of(db, model_id)
    leading = [label for label, share in ranking if 4 * share >= ranking[0][1]]
    names = {column.label: name for name, column in study.predictors.items()}
    return [names.get(label, label) for label in leading[:MAX_GIVEAWAYS]]
