"""Exports a model, and imports one from another workspace."""

import dataclasses
import json
from pathlib import Path
from typing import Literal

import tomli_w
from pydantic import NaiveDatetime, ValidationError

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.core.settings import Training
from cad_tasks.core.toml_files import as_declared
from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.groups import CENTRE
from cad_tasks.evaluate.records import Evidence, Record
from cad_tasks.models.exchange import HOLDS_PATIENTS, Export, read_export, write_export
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.model import Model
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.models.store import save_model
from cad_tasks.pipeline.briefing import model_facts
from cad_tasks.pipeline.champions import add_rowless_model, new_model
from cad_tasks.pipeline.reporting import write_index
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import load_champion
from cad_tasks.pipeline.studies import define
from cad_tasks.report.render import NoPdfError
from cad_tasks.report.write import card_path, write_model_card
from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.checks import find_mistakes
from cad_tasks.study.compatibility import incompatibility
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import doubts, files, models, runs
from cad_tasks.warehouse.database import now
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.models import ModelRecord

NEXT_STEPS = """It scores nobody yet. Its card is {card}. Next:
  cadrisk validate FILE --study {study} --model {id}   judges it on your own outcomes
  cadrisk models shadow {id}   runs it beside the champion
  cadrisk models start {id}   lets your outcomes correct it
  cadrisk models promote {id} --study {study}   puts it to use as it is"""


class About(Record):
    """All that travels beside the model. Analysts' reasons and files' names stay behind."""

    format: Literal[1] = 1
    fitted_at: NaiveDatetime
    smote: bool
    is_public: bool
    is_synthetic: bool
    evidence: Evidence | None
    description: CohortDescription | None
    settings: Training
    libraries: dict[str, str]


def export_model(run: Run, record: ModelRecord, out: Path) -> str:
    model_id = record.model_id
    if not out.parent.is_dir():
        raise UsageError(f"There is no folder {out.parent} for the model.")
    try:
        if record.holds_patients:
            raise CadriskError(HOLDS_PATIENTS)
        if model_id in doubts.tainted_models(run.db, record.study):
            raise CadriskError("it learnt from a file since withdrawn")
        model = load_champion(run.db, run.workspace, record).model
        write_export(model, _about(run, record, model.study).model_dump_json(), out)
    except CadriskError as why:
        raise CadriskError(
            f"Model {model_id} cannot be exported: {str(why).rstrip('.')}."
        ) from None
    runs.audit(run.db, "export", record.study, f"Model {model_id} was exported.")
    return f"Model {model_id} is in {out}, with its definition and evidence, and no patient."


def _about(run: Run, record: ModelRecord, study: Study) -> About:
    evidence = Evidence.model_validate_json(record.evidence) if record.evidence else None
    private = "study = $study AND role = 'training' AND NOT name_may_travel"
    has_private_names = bool(files.select_files(run.db, private, study=study.name))
    # A centre that is named for its file would carry that name along.
    if evidence and study.identity.centre_from_file_name and has_private_names:
        others = tuple(each for each in evidence.sensitivities if each.grouping != CENTRE)
        evidence = evidence.model_copy(update={"centres": (), "sensitivities": others})
    return About(
        fitted_at=record.fitted_at,
        smote=record.smote,
        is_public=record.is_public,
        is_synthetic=record.is_synthetic,
        evidence=evidence,
        description=json.loads(record.description or "null"),
        settings=json.loads(record.settings),
        libraries=json.loads(record.libraries),
    )


def import_model(run: Run, path: Path, study: str | None) -> str:
    """Into `study`, or the study of its own name, which is made if there is none."""
    export, about = _unpacked(path)
    definition = _definition_for(run, export.model.study, study or export.model.study.name)
    model = export.model.model_copy(update={"study": definition.study})
    if known := models.imported_as(run.db, definition.definition_id, export.digest):
        sha256 = save_model(model, run.workspace.model_file(known.model_id))
        models.record_sha256(run.db, known.model_id, sha256)
        return f"It is here already, as model {known.model_id}, whose file is now written afresh."
    record = _record(run, definition, model, about, export.digest)
    account = f"Model {record.model_id} (`{record.learner}`) was imported into `{record.study}`."
    with run.db.transaction():
        add_rowless_model(run.db, record)
        runs.audit(run.db, "import", record.study, account)
    try:
        write_model_card(model_facts(run, record), run.workspace.reports)
    except NoPdfError as error:
        run.progress(str(error))
    write_index(run)
    card = card_path(run.workspace.reports, record.study, record.model_id).with_suffix(".html")
    return f"{account} {NEXT_STEPS.format(card=card, study=record.study, id=record.model_id)}"


def _unpacked(path: Path) -> tuple[Export, About]:
    try:
        export = read_export(path)
        about, learner = About.model_validate_json(export.about), export.model.learner
        if learner != EQUATION and not (learner in LEARNERS and about.evidence):
            raise CadriskError("its learner is unknown here, or its evidence is missing")
    except ValidationError:
        why = "its evidence is damaged, or from a newer cadrisk"
    except CadriskError as error:
        why = str(error)
    else:
        return export, about
    raise CadriskError(f"The model cannot be imported: {why}.")


def _definition_for(run: Run, theirs: Study, name: str) -> Definition:
    """The hospital's own, since it knows how to read the hospital's files."""
    folder = run.workspace.studies
    if name not in definition_paths(folder):
        _write_definition(theirs, folder / f"{name}.toml", name)
        run.workspace.make_inbox(name)
        run.progress(f"{name}: its definition is now in studies/{name}.toml")
    elif why := incompatibility(theirs, load_study(name, folder)):
        raise CadriskError(
            f"The model does not fit this workspace’s `{name}`: {why}. To import it with its own "
            "definition, give `--study` a new name."
        )
    return define(run, name)


def _write_definition(study: Study, path: Path, name: str) -> None:
    table = study.model_dump(exclude_defaults=True, exclude={"name"})
    if mistakes := find_mistakes(as_declared(table | {"name": name}, Study, "--study")):
        raise UsageError(" ".join(mistakes))
    with replacing(path) as partial:
        heading = "# This definition came with an imported model.\n\n"
        partial.write_text(heading + tomli_w.dumps(table), "utf-8")


def _record(
    run: Run, definition: Definition, model: Model, about: About, digest: str
) -> ModelRecord:
    found, decision = about.evidence, "It was imported from another workspace."
    return dataclasses.replace(
        new_model(run, definition, model, decision, found, about.description),
        fitted_at=about.fitted_at,
        smote=about.smote,
        is_public=about.is_public,
        is_synthetic=about.is_synthetic,
        n_rows=found.performance.n_rows if found else 0,
        n_events=found.performance.n_events or 0 if found else 0,
        settings=about.settings.model_dump_json(),
        libraries=json.dumps(about.libraries),
        rows_digest=digest,
        imported_at=now(),
    )
