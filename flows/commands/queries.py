"""Commands that read the snapshot, and so never wait for a run."""

from typing import Annotated, Literal

import typer

from cad_tasks.core.escaping import printable
from cad_tasks.core.workspace import Workspace

from .options import HERE, Folder
from .printing import print_csv, print_json, print_table

PRINTERS = {"table": print_table, "csv": print_csv, "json": print_json}


def sql(
    query: Annotated[str, typer.Argument(help="DuckDB SQL. `SHOW TABLES` lists the views.")],
    format: Annotated[
        Literal["table", "csv", "json"], typer.Option(help="How to print.")
    ] = "table",
    workspace: Folder = HERE,
) -> None:
    """Query the snapshot."""
    from cad_tasks.warehouse.snapshot import query_snapshot

    with query_snapshot(Workspace.existing(workspace).snapshot, query) as (columns, rows):
        PRINTERS[format](columns, rows)


def status(workspace: Folder = HERE) -> None:
    """Show the last run, each champion, and what is waiting, refused or overdue."""
    from cad_tasks.admin.status import status_lines

    for line in status_lines(Workspace.existing(workspace)):
        print(printable(line))
