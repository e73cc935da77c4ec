"""The tasks of a night. `after` names what a task waits for, which draws the graph in Prefect."""

from functools import partial

from cad_tasks.core.workspace import Role
from cad_tasks.pipeline import drift, findings, monitoring, night, pruning, reporting, shadow
from cad_tasks.pipeline.night import Version
from cad_tasks.report.write import Report

from .steps import as_task, current_run, study_step


@study_step("definition", "read the definition")
def define(study: str) -> Version:
    return night.define(current_run(), study)


@study_step("load", "load the {role} files")
def load(study: str, version: Version, *, role: Role) -> list[int]:
    return night.load(current_run(), study, version, role)


@study_step("train", "retrain")
def retrain(
    study: str, version: Version, learners: list[str], is_forced: bool, after: object
) -> Version:
    return night.retrain(current_run(), version, learners, is_forced)


@study_step("score", "check the champion")
def check_champion(study: str, after: object) -> Version | None:
    return night.check_champion(current_run(), study)


@study_step("score", "score")
def score(study: str, after: object) -> list[int]:
    return night.score(current_run(), study)


@partial(as_task, run_name="{study}: score with any shadow")
def score_in_shadow(study: str, after: object) -> int | None:
    """Not a step of the study, since its failure casts no doubt on the champion's scores."""
    return shadow.score_in_shadow(current_run(), study)


@study_step("monitor", "run the expectations")
def run_expectations(study: str, after: object) -> list[int]:
    return night.run_expectations(current_run(), study)


@study_step("monitor", "measure drift")
def measure_drift(study: str, after: object) -> list[int]:
    return drift.record_drift(current_run(), study)


@study_step("monitor", "join outcomes")
def join_outcomes(study: str, version: Version, after: object) -> list[int]:
    return monitoring.record_observed(current_run(), version.definition_id)


@study_step("run", "update the findings")
def update_findings(study: str, after: object) -> list[int]:
    return findings.update_findings(current_run(), study)


@study_step("run", "write the worklist")
def write_worklist(study: str, after: object) -> list[str]:
    return [path.name for path in reporting.write_worklists(current_run(), study)]


@study_step("run", "write the report")
def write_report(study: str, after: object) -> Report:
    return reporting.report(current_run(), study)


@as_task
def write_index(after: object) -> None:
    reporting.write_index(current_run())


@as_task
def prune_documents(after: object) -> int:
    return pruning.prune_documents(current_run())
