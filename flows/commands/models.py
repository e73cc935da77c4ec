"""`cadrisk models`."""

from typing import Annotated

import typer

from cad_tasks.core.progress import to_standard_error

from .options import HERE, Folder, Reason, StudyName, workspace_with
from .printing import print_table

app = typer.Typer(help="Show the models, or pin a champion.", no_args_is_help=True)

MODELS = """SELECT model_id, study, learner, smote, is_champion, is_pinned, n_rows, n_events, auc,
    log_loss, fitted_at::DATE AS fitted_on, decision
FROM models WHERE study = coalesce($study, study) ORDER BY model_id"""


@app.command("list")
def list_models(
    study: Annotated[str | None, typer.Option(metavar="S", help="One study alone.")] = None,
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
    from cad_tasks.pipeline.writer import open_run

    with open_run(workspace_with(workspace, study), "models promote", to_standard_error) as run:
        print(models.promote(run, study, choice, smote, reason))


@app.command()
def rollback(study: StudyName, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Bring back the previous champion, until `models release`."""
    from cad_tasks.admin import models
    from cad_tasks.pipeline.writer import open_run

    with open_run(workspace_with(workspace, study), "models rollback", to_standard_error) as run:
        print(models.roll_back(run, study, reason))


@app.command()
def release(study: StudyName, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Hand the choice of champion back to the gate."""
    from cad_tasks.admin import models
    from cad_tasks.pipeline.writer import open_run

    with open_run(workspace_with(workspace, study), "models release", to_standard_error) as run:
        print(models.release(run, study, reason))
