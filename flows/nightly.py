"""One night: load, validate, cross-validate, gate, score, monitor, report, e-mail."""

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from cad_tasks.core.errors import CadriskError, redacted_errors
from cad_tasks.pipeline import night, reporting, training
from cad_tasks.pipeline.night import Version
from cad_tasks.pipeline.run import Run
from cad_tasks.report.write import Report
from cad_tasks.study.catalogue import definition_path

from . import night_tasks as tasks
from .missed_nights import is_superseded
from .steps import failure_recorded, open_flow_run, summarise, workspace_of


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
        names = training.learners_listed(learners)
        settings, mistake = night.settings_or_defaults(place)
        with open_flow_run(place, "run", settings) as run:
            studies = night.begin(run, study, mistake)
            tasks.read_sources(studies)
            # No work is done under settings that nobody chose, but the reports must say so.
            versions = {} if mistake else {each: tasks.define(each) for each in studies}
            scored = {each: _score(each, versions[each], names, retrain) for each in versions}
            found = {each: _monitor(each, versions.get(each), scored.get(each)) for each in studies}
            reports = [_report(each, found[each]) for each in studies]
            # Destinations get the final verdicts, and the reports must tell of one that failed.
            if studies and not tasks.write_destinations(after=reports):
                reports = [tasks.write_report(each, after=reports) for each in studies]
            _deliver(run, reports)
        if run.ledger.problems:
            raise CadriskError("\n".join(run.ledger.problems))
    return None


def _score(
    study: str, version: Version | None, learners: list[str], is_forced: bool
) -> list[int] | None:
    """Outcomes are loaded before tonight's patients are scored, so no score can have seen one."""
    trained = None
    if version:
        loaded = [tasks.load(study, version, role) for role in ("training", "outcomes")]
        trained = tasks.retrain(study, version, learners, is_forced, after=loaded)
    champion = tasks.check_champion(study, after=trained)
    # A model scores under the version of the study that it was fitted under.
    version = champion or version
    to_score = version and tasks.load(study, version, "scoring")
    return tasks.score(study, after=[champion, to_score]) if champion else None


def _monitor(study: str, version: Version | None, scored: list[int] | None) -> list[int] | None:
    judged = version and tasks.run_expectations(study, after=scored)
    drift = version and tasks.measure_drift(study, after=scored)
    outcomes = version and tasks.join_outcomes(study, version.definition_id, after=scored)
    shadow = version and tasks.score_in_shadow(study, after=scored)
    return tasks.update_findings(study, after=[judged, drift, outcomes, shadow])


def _report(study: str, findings: list[int] | None) -> Report | None:
    worklist = tasks.write_worklist(study, after=findings)
    return tasks.write_report(study, after=[findings, worklist])


def _deliver(run: Run, written: list[Report | None]) -> None:
    if not written:
        print(f"No study in use has been sent a file. Put some under {run.workspace.inbox}.")
        return
    reports = [report for report in written if report]
    try:
        pruned = tasks.prune_documents(after=reports)
    except CadriskError as error:
        pruned = 0
        run.add_problem(None, f"could not delete old reports and worklists: {error}")
    with failure_recorded(None, "run", "write the index"):
        tasks.write_index(after=[reports, pruned])
    tasks.send_mail(reports)
    reporting.mark_delivered(run, reports)
    print(*(report.line for report in reports), sep="\n")
    summarise("night", [report.row for report in reports])
