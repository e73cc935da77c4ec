"""The steps of one study's night, up to its scores. They take and return ids, and no patient.

Each is given the run and the study. It can be run again after a failure, and does what is left.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from cad_tasks.core.errors import (
    CadriskError,
    TransientError,
    UsageError,
    describe,
    may_pass,
    panics_as_errors,
)
from cad_tasks.core.settings import Settings, read_settings
from cad_tasks.core.workspace import Role, Workspace
from cad_tasks.pipeline import inboxes, loading, scoring, studies, training
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, doubts, expectations, files, models, runs, trainings
from cad_tasks.warehouse.files import FileRecord

MAX_PROBLEMS_TOLD = 3


@dataclass(frozen=True)
class Version:
    """A version of the study, and the champion if it is the version that one scores under."""

    definition_id: int
    model_id: int | None = None


def settings_or_defaults(workspace: Workspace) -> tuple[Settings, str | None]:
    """The defaults, with the mistake, where the workspace's own cannot be read."""
    try:
        return read_settings(workspace.settings), None
    except CadriskError as mistake:
        return Settings(), str(mistake)


def begin(run: Run, only_study: str | None, settings_mistake: str | None) -> list[str]:
    """The studies that tonight covers."""
    if only_study in (retired := runs.retired_studies(run.db)):
        run.progress(f"`{only_study}` is retired. `cadrisk study resume {only_study}` undoes that.")
    wanted = [only_study] if only_study else studies.active_studies(run)
    run.ledger.studies = [study for study in wanted if study not in retired]
    if settings_mistake:
        run.fail(None, "run", settings_mistake, doing="read the settings")
    return run.ledger.studies


def define(run: Run, study: str) -> Version:
    try:
        return Version(studies.define(run, study).definition_id)
    except UsageError as unknown:
        remedy = f"If it was renamed or deleted, `cadrisk study retire {study}` stops its nights."
        raise CadriskError(f"{unknown} {remedy}") from None


def load(run: Run, study: str, version: Version, role: Role) -> list[int]:
    """Load what is new in an inbox, and type again what an older version had typed."""
    definition, loaded = definitions.definition_by_id(run.db, version.definition_id), []

    def retype(file: FileRecord) -> None:
        loading.announce(run, loading.retype(run, definition, file))
        loaded.append(file.file_id)

    def receive(arrival: Arrival) -> None:
        if file := loading.receive(run, definition, role, arrival):
            loading.announce(run, file)
            loaded.append(file.file_id)
        inboxes.note_received(run, study, role, arrival)

    outdated = files.files_to_retype(run.db, study, role, version.definition_id)
    outdated += expectations.held_files_to_judge(run.db, definition, role)
    arrivals = inboxes.new_arrivals(run, definition, role)
    _try_each([*(partial(retype, f) for f in outdated), *(partial(receive, a) for a in arrivals)])
    return loaded


def retrain(
    run: Run, study: str, version: Version, learners: Sequence[str], is_forced: bool
) -> Version:
    definition = definitions.definition_by_id(run.db, version.definition_id)
    training.retrain(run, definition, learners, is_forced)
    return Version(version.definition_id)


def check_champion(run: Run, study: str) -> Version | None:
    if champion := scoring.ready_champion(run, study):
        return Version(champion.definition.definition_id, champion.record.model_id)
    if tainted := models.champion_record(run.db, study):
        reason = f"Model {tainted.model_id} stops scoring, as it learnt from a withdrawn file."
        with run.db.transaction():
            models.remove_champion(run.db, study)
            trainings.reopen_decision(run.db, study)
            runs.audit(run.db, "champion", study, reason, by_gate=True)
    return None


def score(run: Run, study: str) -> list[int]:
    """Score the files that wait for it, whichever night loaded them, and replace tainted scores."""
    waiting, tainted = files.files_to_score(run.db, study), doubts.tainted_models(run.db, study)
    if (waiting or tainted) and (champion := scoring.ready_champion(run, study)):
        scoring.score_small_files(run, champion, waiting)
        left = files.files_to_score(run.db, study)
        works = [partial(scoring.score_new_rows, run, champion, file) for file in left]
        _try_each(
            [*works, partial(scoring.rescore, run, champion, [*tainted])] if tainted else works
        )
    return [file.file_id for file in waiting]


def run_expectations(run: Run, study: str) -> list[int]:
    """Have the study's generated expectations judge the files that wait for it."""
    waiting = expectations.files_to_judge(run.db, study)
    for definition_id in sorted({file.definition_id for file in waiting}):
        # Imported late, as a night with no new file should not wait for Great Expectations.
        from cad_tasks.pipeline.expectations import judge

        alike = [file for file in waiting if file.definition_id == definition_id]
        with run.db.transaction():
            judge(run, definitions.definition_by_id(run.db, definition_id), (), alike)
    return [file.file_id for file in waiting]


def _try_each(works: Iterable[Callable[[], object]]) -> None:
    """One file's failure does not stop the next. They are raised together at the end."""
    errors = []
    for work in works:
        try:
            with panics_as_errors():
                work()
        except Exception as error:
            errors.append((describe(error), may_pass(error)))
    if errors:
        told = [problem for problem, _ in errors[:MAX_PROBLEMS_TOLD]]
        if n_untold := len(errors) - len(told):
            told.append(f"and {n_untold:,} more")
        kind = TransientError if any(passes for _, passes in errors) else CadriskError
        raise kind("; ".join(told))
