"""Says what loading a file would do, by loading it into a sandbox."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cad_tasks.admin.snapshot import catch_up
from cad_tasks.core.errors import RefusalError
from cad_tasks.core.progress import Progress
from cad_tasks.core.workspace import ROLES, Role, Workspace
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.inbox import role_of_folder
from cad_tasks.ingest.validation.columns import match_columns
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.rehearsal import rehearse
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.studies import define
from cad_tasks.pipeline.training_rows import cohort_of_file
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.fields import Vocabulary
from cad_tasks.warehouse import definitions, files, models, rows
from cad_tasks.warehouse.files import FileRecord

MAX_PROBLEMS = 1000


@dataclass(frozen=True)
class Check:
    file: FileRecord
    # The same content, if the workspace has it and a run would therefore pass over this file.
    known: FileRecord | None
    # The first `MAX_PROBLEMS`.
    problems: pl.DataFrame
    # How many rows each reason excludes.
    exclusions: dict[str, int]
    # For a training file, what training would make of each of its rows.
    flow: pl.DataFrame | None


def check_file(
    workspace: Workspace, study: str, role: Role | None, path: Path, progress: Progress
) -> Check:
    definition = load_study(study, workspace.studies)
    role = role or _likely_role(definition, path)
    if workspace.snapshot.exists():
        catch_up(workspace)
    with rehearse(workspace, definition, role, path, progress) as run:
        return _check(run, study, role, Arrival.at(path))


def _check(run: Run, study: str, role: Role, arrival: Arrival) -> Check:
    known = files.file_by_content(run.db, study, role, arrival.sha256)
    # As in a run, a file to score is typed under the champion's version of the study, unless
    # the run would first replace that champion.
    current, definition = models.champion_record(run.db, study), define(run, study)
    champion = models.champion_of(run.db, study)
    if role == "scoring" and current and current.is_pinned and champion:
        definition = definitions.definition_by_id(run.db, champion.definition_id)
    if known and (
        known.status == "refused"
        or known.may_admit_more(definition.definition_id)
        or files.has_been_superseded(run.db, known)
    ):
        known = None
    file = loading.load_arrival(run, definition, role, arrival, keeps_cells=False)
    problems = rows.problems_of(run.db, file.file_id, MAX_PROBLEMS)
    exclusions = rows.exclusion_counts(run.db, [file.file_id])
    is_trained_on = role == "training" and file.status == "loaded"
    flow = cohort_of_file(run, definition, file.file_id).flow if is_trained_on else None
    return Check(file, known, problems, exclusions, flow)


def _likely_role(study: Study, path: Path) -> Role:
    """That of the inbox that it lies in, or else the first role whose columns it has."""
    if role := role_of_folder(path.absolute().parent.name):
        return role
    for role in ROLES:
        try:
            match_columns(
                Vocabulary(study, role), role, read_table(path, study, role).layout.labels
            )
        except RefusalError:
            continue
        return role
    return "scoring"
