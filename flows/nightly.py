"""One night: load, validate, cross-validate, gate, score, monitor, report, e-mail."""

from collections.abc import Sequence
from dataclasses import dataclass

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from cad_tasks.core.errors import CadriskError, redacted_errors
from cad_tasks.core.settings import Settings, read_settings
from cad_tasks.core.workspace import Role
from cad_tasks.pipeline import inboxes, loading, monitoring, reporting, scoring, studies, training
from cad_tasks.pipeline.run import Run
from cad_tasks.report.facts import Facts
from cad_tasks.report.verdict import Verdict
from cad_tasks.study.catalogue import definition_path
from cad_tasks.warehouse import files
from cad_tasks.warehouse.definitions import Definition

from .delivery import send_mail
from .missed_nights import is_superseded
from .steps import Steps, as_task, open_flow_run, summarise, workspace_of


@dataclass(frozen=True)
class Request:
    learners: Sequence[str]
    retrain: bool


@flow(name="cad-nightly", persist_result=False)
def nightly(
    workspace: str | None = None,
    study: str | None = None,
    learners: str = "",
    retrain: bool = False,
) -> State[None] | None:
    """Load, validate, retrain, score, monitor, report and e-mail.

    Args:
        workspace: The workspace's folder. By default, the worker's CADRISK_WORKSPACE.
        study: One study alone. By default, every study that has been sent a file.
        learners: Names with commas between them. By default, those of cadrisk.toml.
        retrain: Cross-validate and refit even if nothing has changed.
    """
    with redacted_errors():
        if is_superseded():
            return Completed(name="Skipped", message="A later night is due, and does its work.")
        place = workspace_of(workspace)
        if study:
            definition_path(study, place.studies)
        request = Request(training.learners_listed(learners), retrain)
        try:
            settings, mistake = read_settings(place.settings), None
        except CadriskError as error:
            # No work is done under settings that nobody chose, but the reports must say so.
            settings, mistake = Settings(), str(error)
        with open_flow_run(place, "run", settings) as run:
            names = [study] if study else studies.active_studies(run)
            if mistake:
                run.fail(None, "run", mistake, doing="read the settings")
            versions = {name: None if mistake else _work(run, name, request) for name in names}
            Steps(run, None).attempt("run", "publish the scores", run.publish)
            _conclude(run, [_report(run, name, version) for name, version in versions.items()])
        if run.ledger.problems:
            raise CadriskError("\n".join(run.ledger.problems))
    return None


def _work(run: Run, name: str, request: Request) -> Definition | None:
    """Outcomes are loaded before tonight's patients are scored, so no score can have seen one."""
    steps = Steps(run, name)
    definition = steps.attempt("definition", "read the definition", studies.define, run, name)
    if definition:
        _load(steps, definition, "training")
        _load(steps, definition, "outcomes")
        retrain = training.retrain
        steps.attempt(
            "train", "retrain", retrain, run, definition, request.learners, request.retrain
        )
    champion = steps.attempt("score", "check the champion", scoring.ready_champion, run, name)
    # A model scores under the version of the study that it was fitted under.
    if scoring_version := champion.definition if champion else definition:
        _load(steps, scoring_version, "scoring")
    if champion:
        for file in files.files_to_score(run.db, name):
            title = f"score {file.file_name}"
            steps.attempt("score", title, scoring.score_new_rows, run, champion, file)
    return definition


def _load(steps: Steps, definition: Definition, role: Role) -> None:
    run, name = steps.run, definition.study.name
    for file in files.files_to_retype(run.db, name, role, definition.definition_id):
        title = f"validate {file.file_name} again"
        if retyped := steps.attempt("load", title, loading.retype, run, definition, file):
            loading.announce(run, retyped)
    new = steps.attempt("load", f"look in {role}", inboxes.new_arrivals, run, definition, role)
    for arrival in new or []:
        title = f"load and validate {arrival.name}"
        if loaded := steps.attempt(
            "load", title, loading.load_arrival, run, definition, role, arrival
        ):
            loading.announce(run, loaded)


def _report(run: Run, name: str, definition: Definition | None) -> tuple[Facts, Verdict]:
    steps = Steps(run, name)
    study, observed = None, None
    if definition:
        study = definition.study
        steps.attempt("monitor", "measure drift", monitoring.record_drift, run, name)
        observed = steps.attempt("monitor", "join outcomes", monitoring.record_observed, run, study)
    facts, verdict = as_task(
        f"{name}: reach a verdict", lambda: reporting.reach_verdict(run, name, study, observed)
    )
    problems_before = len(run.ledger.problems)
    steps.attempt("run", "write the report", reporting.write_documents, run, facts, verdict)
    if len(run.ledger.problems) > problems_before and not reporting.is_written(run, name):
        notice = steps.attempt("run", "say so instead", reporting.write_failure_notice, run, facts)
        facts, verdict = notice or (facts, verdict)
    steps.attempt("run", "write the worklist", reporting.write_worklist, run, name, run.run_id)
    return facts, verdict


def _conclude(run: Run, reports: list[tuple[Facts, Verdict]]) -> None:
    if not reports:
        print(f"No study has been sent a file. Put some under {run.workspace.inbox}.")
        return
    Steps(run, None).attempt("run", "write the index", reporting.write_index, run)
    send_mail(
        run, [reporting.for_mail(run, facts.study_name, verdict) for facts, verdict in reports]
    )
    reporting.mark_delivered(run, [facts for facts, _ in reports])
    rows = [reporting.summary(run, facts, verdict) for facts, verdict in reports]
    for row in rows:
        print(
            "{study}: {verdict}. {scored:,} scored, {quarantined:,} quarantined, "
            "{duplicate:,} duplicate, {waiting:,} waiting. {report}".format(**row)
        )
    summarise("night", rows)
