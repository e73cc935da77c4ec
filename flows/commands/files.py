"""`cadrisk files`."""

from typing import Annotated

import typer

from cad_tasks.core.escaping import printable
from cad_tasks.core.progress import to_standard_error
from cad_tasks.core.workspace import Workspace

from .options import HERE, Folder, Reason

app = typer.Typer(help="Withdraw a file, or accept one.", no_args_is_help=True)

FileId = Annotated[int, typer.Argument(help="As in the `files` view.")]


@app.command()
def withdraw(file_id: FileId, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Take a file out of training, monitoring and latest_scores."""
    from cad_tasks.admin import files
    from cad_tasks.pipeline.writer import open_run

    with open_run(Workspace.existing(workspace), "files withdraw", to_standard_error) as run:
        print(printable(files.withdraw(run, file_id, reason)))


@app.command()
def accept(file_id: FileId, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Restore a withdrawn file, or overrule a refusal for its outcomes or an expectation."""
    from cad_tasks.admin import files
    from cad_tasks.pipeline.writer import open_run

    with open_run(Workspace.existing(workspace), "files accept", to_standard_error) as run:
        print(printable(files.accept(run, file_id, reason)))
