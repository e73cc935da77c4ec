"""`cadrisk models`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from .options import HERE, Folder, OneStudy, Reason, StudyName, workspace_with, writing
from .printing import print_table

app = typer.Typer(help="Show, pin, shadow, export or import models.", no_args_is_help=True)

ModelId = Annotated[int, typer.Argument(metavar="ID", help="As in `models list`.")]
OfStudy = Annotated[str | None, typer.Option("--study", metavar="S", help="The model's study.")]
Stop = Annotated[bool, typer.Option("--stop", help="End this.")]

MODELS = """SELECT model_id, study, learner, smote, is_champion, is_pinned, n_rows, n_events, auc,
    log_loss, fitted_at::DATE AS fitted_on, is_shadow, is_start, decision
FROM models WHERE study = coalesce($study, study) ORDER BY model_id"""


@app.command("list")
def list_models(
    study: OneStudy = None,
    workspace: Folder = HERE,
) -> None:
    """Show the models, oldest first."""
    from cad_tasks.warehouse.snapshot import query_snapshot

    snapshot = workspace_with(workspace, study).snapshot
    with query_snapshot(snapshot, MODELS, study=study) as (columns, rows):
        print_table(columns, rows)


@app.command()
def promote(
    choice: Annotated[
        str, typer.Argument(metavar="MODEL_ID|LEARNER", help="A stored model, or a learner to fit.")
    ],
    study: StudyName,
    smote: Annotated[bool, typer.Option("--smote", help="Fit the learner with SMOTE.")] = False,
    reason: Reason = "",
    workspace: Folder = HERE,
) -> None:
    """Make a model or a learner champion, until `models release`."""
    from cad_tasks.admin import models

    with writing(workspace, "models promote", study) as run:
        print(models.promote(run, study, choice, smote, reason))


@app.command()
def rollback(study: StudyName, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Bring back the previous champion, until `models release`."""
    from cad_tasks.admin import models

    with writing(workspace, "models rollback", study) as run:
        print(models.roll_back(run, study, reason))


@app.command()
def release(study: StudyName, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Hand the choice of champion back to the gate."""
    from cad_tasks.admin import models

    with writing(workspace, "models release", study) as run:
        print(models.release(run, study, reason))


@app.command()
def shadow(
    model_id: ModelId,
    stop: Stop = False,
    study: OfStudy = None,
    reason: Reason = "",
    workspace: Folder = HERE,
) -> None:
    """Score with a model beside the champion, out of sight, and compare them in each report."""
    from cad_tasks.admin.models import start_shadow, stop_shadow

    _act_on(workspace, study, model_id, "shadow", stop_shadow if stop else start_shadow, reason)


@app.command()
def start(
    model_id: ModelId,
    stop: Stop = False,
    study: OfStudy = None,
    reason: Reason = "",
    workspace: Folder = HERE,
) -> None:
    """Make an imported model the starting point that local outcomes correct."""
    from cad_tasks.admin.models import start_from, stop_starting_from

    _act_on(workspace, study, model_id, "start", stop_starting_from if stop else start_from, reason)


@app.command()
def export(
    model_id: ModelId,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="A zip to write.")],
    study: OfStudy = None,
    workspace: Folder = HERE,
) -> None:
    """Write a model, with its definition and evidence and no patient, for another workspace."""
    from cad_tasks.admin.exchange import export_model

    _act_on(workspace, study, model_id, "export", export_model, out)


@app.command("import")
def import_(
    file: Annotated[
        Path,
        typer.Argument(exists=True, dir_okay=False, metavar="FILE", help="From `models export`."),
    ],
    study: Annotated[
        str | None, typer.Option(metavar="S", help="The study to put it in. By default, its own.")
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Take in a model from another workspace. It scores nobody until you say so."""
    from cad_tasks.admin.exchange import import_model

    with writing(workspace, "models import") as run:
        print(import_model(run, file, study))


def _act_on(
    workspace: Path,
    study: str | None,
    model_id: int,
    command: str,
    act: Callable[..., str],
    argument: object,
) -> None:
    from cad_tasks.warehouse.models import model_named

    with writing(workspace, f"models {command}", study) as run:
        print(act(run, model_named(run.db, model_id, study), argument))
    if run.ledger.problems:
        raise typer.Exit(1)
