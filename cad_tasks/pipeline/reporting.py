"""Writes what a night leaves for people: reports, model cards, worklists and the index."""

import contextlib
import dataclasses

from cad_tasks.core.errors import describe
from cad_tasks.monitor.records import Observed
from cad_tasks.pipeline.briefing import failures_of, gather_facts, nights_of
from cad_tasks.pipeline.run import Run
from cad_tasks.report import worklist, write
from cad_tasks.report.facts import Facts
from cad_tasks.report.mail import StudyReport
from cad_tasks.report.verdict import Verdict, judge
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import files, models, runs, summaries


def reach_verdict(
    run: Run, name: str, study: Study | None, observed: Observed | None
) -> tuple[Facts, Verdict]:
    """Never fails: a report that says what went wrong must replace yesterday's."""
    try:
        facts = gather_facts(run, name, study, observed)
        verdict = judge(facts)
        runs.record_verdict(run.db, name, run.run_id, verdict.level, verdict.summary)
    except Exception as error:
        run.fail(name, "run", describe(error), doing="gather the report's figures")
        return _failure_alone(run, name, study)
    return facts, verdict


def _failure_alone(run: Run, name: str, study: Study | None) -> tuple[Facts, Verdict]:
    facts = Facts(name, run.run_id, summaries.local(run.started_at), study, failures_of(run, name))
    verdict = judge(facts)
    # Or SQL would go on showing yesterday's verdict. If this fails too, the run has failed anyway.
    with contextlib.suppress(Exception):
        runs.record_verdict(run.db, name, run.run_id, verdict.level, verdict.summary)
    return facts, verdict


def write_failure_notice(run: Run, facts: Facts) -> tuple[Facts, Verdict]:
    """Stands in for a report that could not be drawn at all."""
    notice = _failure_alone(run, facts.study_name, facts.study)
    write.write_report(*notice, run.workspace.reports)
    return notice


def mark_delivered(run: Run, told: list[Facts]) -> None:
    """A notice of failure covers no night, so the next report takes up all that this one owed."""
    runs.mark_delivered(run.db, run.run_id, [facts.study_name for facts in told if facts.nights])


def is_written(run: Run, study: str) -> bool:
    return write.report_path(run.workspace.reports, study, run.run_id).with_suffix(".html").exists()


def write_documents(run: Run, facts: Facts, verdict: Verdict) -> None:
    run.progress(f"{facts.study_name}: writing the report")
    try:
        write.write_report(facts, verdict, run.workspace.reports)
    finally:
        # Without Pango the report raises once its HTML is out, and the card's must follow it.
        if facts.champion:
            write.write_model_card(facts.champion, run.workspace.reports)


def write_worklist(run: Run, study: str, night_id: int) -> None:
    """One for each night that scored or quarantined anyone."""
    db, path = run.db, run.workspace.worklist_file(study, night_id)
    scored = summaries.scorings(db, study, night_id).filter(night_id=night_id)
    received = files.files_of_night(db, study, runs.previous_night(db, study, night_id), night_id)
    one_too_many = worklist.MAX_ROWS + 1
    highest = summaries.highest_risks(db, scored, one_too_many)
    set_aside = summaries.first_quarantined(db, [file.file_id for file in received], one_too_many)
    if highest.is_empty() and set_aside.is_empty():
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
    champion = models.champion_of(db, study)
    patients = ", synthetic patients" if champion and champion.is_synthetic else ""
    worklist.write_worklist(highest, set_aside, path, f"{study}, run {night_id}{patients}")


def write_index(run: Run) -> None:
    db, reported = run.db, summaries.reported_studies(run.db)
    nights = [
        night
        for study, run_id in reported.items()
        for night in nights_of(db, study, run_id, summaries.scorings(db, study, run_id))
    ]
    champions = [models.champion_of(db, study) for study in reported]
    is_synthetic = any(champion.is_synthetic for champion in champions if champion)
    write.write_index(nights, run.workspace.reports, is_synthetic)


def for_mail(run: Run, name: str, verdict: Verdict) -> StudyReport:
    pdf = write.report_path(run.workspace.reports, name, run.run_id).with_suffix(".pdf")
    return StudyReport(name, verdict.level, verdict.summary, pdf)


def summary(run: Run, facts: Facts, verdict: Verdict) -> dict[str, object]:
    """One study's night in one row, for the terminal and for Prefect."""
    return {
        "study": facts.study_name,
        "verdict": verdict.words,
        **dataclasses.asdict(facts.counts),
        "report": str(run.workspace.reports / facts.study_name / "latest.html"),
    }
