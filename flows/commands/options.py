"""The options that several commands share, and the workspace that they name."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cad_tasks.core.progress import to_standard_error
from cad_tasks.core.workspace import Workspace

if TYPE_CHECKING:
    from cad_tasks.pipeline.run import Run

HERE = Path()

Folder = Annotated[
    Path,
    typer.Option(
        "--workspace",
        envvar="CADRISK_WORKSPACE",
        metavar="DIR",
        show_default=False,
        help="The workspace. By default, the current folder.",
    ),
]
StudyName = Annotated[str, typer.Option("--study", metavar="S", help="The study.")]
OneStudy = Annotated[str | None, typer.Option("--study", metavar="S", help="One study alone.")]
Reason = Annotated[str, typer.Option(show_default=False, help="Why, for the audit.")]
InputFile = Annotated[
    Path,
    typer.Argument(
        exists=True, dir_okay=False, metavar="FILE", help="CSV, TSV, gzip, xlsx or Parquet."
    ),
]


def workspace_with(folder: Path, study: str | None) -> Workspace:
    """The workspace, once it is known to have this study."""
    from cad_tasks.study.catalogue import definition_path

    workspace = Workspace.existing(folder)
    if study is not None:
        definition_path(study, workspace.studies)
    return workspace


def writing(folder: Path, command: str, study: str | None = None) -> AbstractContextManager["Run"]:
    """A command's turn as the workspace's one writer."""
    from cad_tasks.pipeline.writer import open_run

    return open_run(workspace_with(folder, study), command, to_standard_error)
