"""Which studies a run covers, and the version of each that it works under."""

from cad_tasks.core.workspace import ROLES
from cad_tasks.ingest.inbox import role_files, stray_files
from cad_tasks.pipeline.run import Run
from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import definitions, expectations, files, models, runs
from cad_tasks.warehouse.definitions import Definition


def active_studies(run: Run) -> list[str]:
    """Those that have ever been sent a file. Each defined study gets its inbox on the way."""
    workspace = run.workspace
    for name in definition_paths(workspace.studies):
        workspace.make_inbox(name)
    sent = {
        inbox.name
        for inbox in workspace.inbox.glob("[!.]*")
        if any(role_files(inbox, role) for role in ROLES)
    }
    strays = {path.relative_to(workspace.inbox).parts[0] for path in stray_files(workspace.inbox)}
    if strays - (defined := definition_paths(workspace.studies).keys()):
        run.progress("Some files in the inbox belong to no study. `cadrisk status` names them.")
    sent |= strays & defined
    own = {path.stem for path in workspace.studies.glob("[!.]*.toml")}
    sent |= {source.study for source in run.settings.sources}
    return sorted(sent | own | set(files.studies_with_files(run.db)))


def define(run: Run, name: str) -> Definition:
    """Read the study's file, and record a new version if it has changed."""
    study = load_study(name, run.workspace.studies)
    known = definitions.newest_definition(run.db, name)
    if known and known.study.model_dump_json() == study.model_dump_json():
        return known
    if study.expectations:
        # Imported late, as a night with nothing new should not wait for Great Expectations.
        from cad_tasks.ingest.expectations import require_no_mistakes

        require_no_mistakes(study)
    version = known.version + 1 if known else 1
    with run.db.transaction():
        if known and known.study.expectations != study.expectations:
            expectations.reconsider_held_files(run.db, name)
        if known and _is_revision(run, known.study, study):
            runs.audit(run.db, "define", name, f"Version {known.version} was revised in place.")
            return definitions.revise(run.db, known, study, run.run_id)
        runs.audit(run.db, "define", name, f"Version {version} of the definition was first used.")
        return definitions.add_definition(run.db, study, version)


def _is_revision(run: Run, known: Study, study: Study) -> bool:
    """A pinned model is not refitted, so nothing would show that it predicts a renamed outcome."""
    champion = models.champion_record(run.db, study.name)
    is_renamed = known.outcome.label != study.outcome.label
    if not (run.workspace.studies / f"{study.name}.toml").exists():
        known = _with_wider_ranges(known, study)
    return known.meaning == study.meaning and not (is_renamed and champion and champion.is_pinned)


def _with_wider_ranges(known: Study, built_in: Study) -> Study:
    """A release that lets in sicker patients is no reason to replace a model, or to doubt it."""
    columns = dict(known.columns)
    for name in columns.keys() & built_in.columns.keys():
        old, new = columns[name].range, built_in.columns[name].range
        if old and new and new[0] <= old[0] and old[1] <= new[1]:
            columns[name] = columns[name].model_copy(update={"range": new})
    return known.model_copy(update={"columns": columns})
