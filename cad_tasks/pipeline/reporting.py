"""Writes what a night leaves for people: reports, model cards, worklists and the index."""

import contextlib
from datetime import timedelta
from pathlib import Path

from cad_tasks.core.errors import describe
from cad_tasks.monitor.verdict import Verdict
from cad_tasks.pipeline.briefing import gather_facts, is_synthetic, model_behind, nights_of
from cad_tasks.pipeline.findings import has_verdict_changed, record_verdict, update_findings
from cad_tasks.pipeline.monitoring import record_observed
from cad_tasks.pipeline.run import Run
from cad_tasks.report import worklist, write
from cad_tasks.report.facts import Facts
from cad_tasks.report.render import FORMATS, NoPdfError
from cad_tasks.report.write import Report
from cad_tasks.warehouse import definitions, files, models, runs, summaries


def report(run: Run, study: str) -> Report:
    """Whatever goes wrong, a report that says so must replace yesterday's."""
    try:
        if run.failures_of(study):
            update_findings(run, study)
        definition = definitions.newest_definition(run.db, study)
        observed = run.ledger.observed.get(study)
        return _write(
            run, gather_facts(run, study, definition.study if definition else None, observed)
        )
    except Exception as error:
        run.fail(study, "run", describe(error), doing="write the report")
        return notice(run, study)


def notice(run: Run, study: str) -> Report:
    """A page with the verdict and what failed, and nothing that could fail too."""
    update_findings(run, study)
    started_at = run.settings.schedule.local(run.started_at)
    return _write(run, Facts(study, run.run_id, started_at, failures=run.failures_of(study)))


def report_again(run: Run, changed: list[str], stopped: list[str]) -> None:
    """For the studies whose verdict has changed since their report, or whose night was stopped."""
    for study in stopped:
        notice(run, study)
    for study in sorted(set(changed) - set(stopped)):
        if study not in run.ledger.observed and (
            version := definitions.newest_definition(run.db, study)
        ):
            record_observed(run, study, version.definition_id)
            update_findings(run, study)
        write_worklists(run, study)
        report(run, study)
    write_index(run)


def _write(run: Run, facts: Facts) -> Report:
    study, reports = facts.study_name, run.workspace.reports
    verdict = record_verdict(run, study)
    try:
        write_documents(run, facts, verdict)
    except NoPdfError as error:
        run.add_problem(study, str(error))
    pdf = write.report_path(reports, study, run.run_id).with_suffix(".pdf")
    return Report(study, verdict, facts.counts, reports / study / "latest.html", pdf)


def mark_delivered(run: Run, reports: list[Report]) -> None:
    """If a study's report or worklist failed, the next night takes up all that this one owed."""
    whole = [
        report.study
        for report in reports
        if all(failure.stage != "run" for failure in run.failures_of(report.study))
    ]
    runs.mark_delivered(run.db, run.run_id, whole)


def write_documents(run: Run, facts: Facts, verdict: Verdict) -> None:
    run.progress(f"{facts.study_name}: writing the report")
    try:
        write.write_report(facts, verdict, run.workspace.reports)
    finally:
        # Without Pango the report raises once its HTML is out, and the card's must follow it.
        if facts.champion:
            write.write_model_card(facts.champion, run.workspace.reports)


def write_worklists(run: Run, study: str) -> list[Path]:
    """Tonight's, and the newest one again if outcomes or findings may have changed it."""
    nights = {run.run_id} if run.is_night else set()
    if run.ledger.observed.get(study) or has_verdict_changed(run, study):
        scorings = summaries.scorings(run.db, study, run.run_id)
        nights |= set(scorings["night_id"].filter(scorings["night_id"] < run.run_id).top_k(1))
    return [write_worklist(run, study, night) for night in sorted(nights)]


def write_worklist(run: Run, study: str, night_id: int) -> Path:
    """One for each night that scored or quarantined anyone."""
    db, path = run.db, run.workspace.worklist_file(study, night_id)
    scored = summaries.scorings(db, study, night_id).filter(night_id=night_id)
    received = files.files_of_night(db, study, runs.previous_night(db, study, night_id), night_id)
    one_too_many = worklist.MAX_ROWS + 1
    top_band = model_behind(db, scored)[1].risk_bands[-1].name if scored.height else ""
    to_call = summaries.first_to_call(db, study, scored, top_band, one_too_many)
    set_aside = summaries.first_quarantined(db, [file.file_id for file in received], one_too_many)
    if to_call.is_empty() and set_aside.is_empty():
        path.unlink(missing_ok=True)
        return path
    path.parent.mkdir(exist_ok=True)
    patients = ", synthetic patients" if is_synthetic(db, study) else ""
    worklist.write_worklist(to_call, set_aside, path, f"{study}, run {night_id}{patients}")
    return path


def write_index(run: Run) -> None:
    db, reported = run.db, summaries.reported_studies(run.db)
    nights = [
        night
        for study, run_id in reported.items()
        for night in nights_of(run, study, run_id, summaries.scorings(db, study, run_id))
    ]
    champions = [found for study in reported if (found := models.champion_of(db, study))]
    write.write_index(
        nights,
        run.workspace.reports,
        champion_ids={champion.model_id for champion in champions},
        retired=runs.retired_studies(db),
        is_synthetic=any(is_synthetic(db, study) for study in reported),
    )


def prune_documents(run: Run) -> int:
    """Delete old reports and worklists, but each study's newest. Returns how many files."""
    if not (days := run.settings.schedule.keep_documents_days):
        return 0
    workspace, n_deleted = run.workspace, 0
    starts = runs.start_times(run.db)
    for study in summaries.reported_studies(run.db):
        pages = {each: write.report_path(workspace.reports, study, each) for each in starts}
        kinds = [{each: page.with_suffix(form) for each, page in pages.items()} for form in FORMATS]
        for paths in (*kinds, {each: workspace.worklist_file(study, each) for each in starts}):
            for run_id in [each for each in starts if paths[each].exists()][:-1]:
                if run.started_at - starts[run_id] > timedelta(days):
                    paths[run_id].unlink()
                    n_deleted += 1
                    # Once it is empty, and so not while it holds a file of someone's own.
                    with contextlib.suppress(OSError):
                        pages[run_id].parent.rmdir()
    return n_deleted
