"""`cadrisk files`."""

from typing import Annotated

import typer

from cad_tasks.core.escaping import printable

from .options import HERE, Folder, Reason, writing

app = typer.Typer(help="Withdraw a file, or accept one.", no_args_is_help=True)

FileId = Annotated[int, typer.Argument(help="As in the `files` view.")]


@app.command()
def withdraw(file_id: FileId, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Take a file out of training, monitoring and latest_scores."""
    from cad_tasks.admin import files

    with writing(workspace, "files withdraw") as run:
        print(printable(files.withdraw(run, file_id, reason)))


@app.command()
def accept(file_id: FileId, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Restore a withdrawn file, or overrule a refusal for its outcomes or an expectation."""
    from cad_tasks.admin import files

    with writing(workspace, "files accept") as run:
        print(printable(files.accept(run, file_id, reason)))
