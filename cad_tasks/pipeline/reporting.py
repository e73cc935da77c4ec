"""Writes what a night leaves for people: reports, model cards, worklists and the index."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from cad_tasks.core.errors import describe
from cad_tasks.monitor.records import Observed
from cad_tasks.pipeline.briefing import failures_of, gather_facts, nights_of
from cad_tasks.pipeline.run import Run
from cad_tasks.report import worklist, write
from cad_tasks.report.facts import Counts, Facts
from cad_tasks.report.render import NoPdfError
from cad_tasks.report.verdict import Verdict, judge
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import definitions, files, models, runs, summaries


@dataclass(frozen=True)
class Report:
    """What one study's night came to."""

    study: str
    verdict: Verdict
    counts: Counts
    latest_html: Path
    pdf: Path

    @property
    def row(self) -> dict[str, object]:
        """For Prefect's summary."""
        verdict = {"verdict": self.verdict.words, "reasons": self.verdict.summary}
        counts = dataclasses.asdict(self.counts)
        return {"study": self.study, **verdict, **counts, "report": str(self.latest_html)}

    @property
    def line(self) -> str:
        """For the terminal."""
        return (
            "{study}: {verdict}. {scored:,} scored, {quarantined:,} quarantined, "
            "{duplicate:,} duplicate, {waiting:,} waiting. {report}".format(**self.row)
        )


def report(run: Run, study: str) -> Report:
    """Whatever goes wrong, a report that says so must replace yesterday's."""
    try:
        return _write(run, gather_facts(run, study, *_versions(run, study)))
    except Exception as error:
        run.fail(study, "run", describe(error), doing="write the report")
        started_at = summaries.local(run.started_at)
        return _write(run, Facts(study, run.run_id, started_at, None, failures_of(run, study)))


def _versions(run: Run, study: str) -> tuple[Study | None, Observed | None]:
    if any(failure.stage == "definition" for failure in failures_of(run, study)):
        return None, None
    definition = definitions.newest_definition(run.db, study)
    return definition.study if definition else None, run.ledger.observed.get(study)


def _write(run: Run, facts: Facts) -> Report:
    study, reports, verdict = facts.study_name, run.workspace.reports, judge(facts)
    runs.record_verdict(run.db, study, run.run_id, verdict.level, verdict.summary)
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
        if all(failure.stage != "run" for failure in failures_of(run, report.study))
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
    """Tonight's, and the newest one again if outcomes may have taken patients off it."""
    nights = summaries.scorings(run.db, study, run.run_id)["night_id"].sort().tail(1).to_list()
    revised = nights if run.ledger.observed.get(study) else []
    return [write_worklist(run, study, night) for night in sorted({*revised, run.run_id})]


def write_worklist(run: Run, study: str, night_id: int) -> Path:
    """One for each night that scored or quarantined anyone."""
    db, path = run.db, run.workspace.worklist_file(study, night_id)
    scored = summaries.scorings(db, study, night_id).filter(night_id=night_id)
    received = files.files_of_night(db, study, runs.previous_night(db, study, night_id), night_id)
    one_too_many = worklist.MAX_ROWS + 1
    highest = summaries.highest_risks(db, study, scored, one_too_many)
    set_aside = summaries.first_quarantined(db, [file.file_id for file in received], one_too_many)
    if highest.is_empty() and set_aside.is_empty():
        path.unlink(missing_ok=True)
        return path
    path.parent.mkdir(exist_ok=True)
    champion = models.champion_of(db, study)
    patients = ", synthetic patients" if champion and champion.is_synthetic else ""
    worklist.write_worklist(highest, set_aside, path, f"{study}, run {night_id}{patients}")
    return path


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
