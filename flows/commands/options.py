"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from cad_tasks.core.workspace import Workspace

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
