"""The command that builds a cohort from OMOP or FHIR."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.core.workspace import Role, Workspace

from .options import HERE, Folder, StudyName
from .printing import print_table


def extract(
    format: Annotated[Literal["omop", "fhir"], typer.Argument(help="The records' format.")],
    where: Annotated[
        str,
        typer.Argument(
            help="A folder or, for OMOP, a database's URL. "
            "Its password comes from CADRISK_SOURCE_PASSWORD."
        ),
    ],
    study: StudyName,
    on: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="The index date.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help=".csv or .parquet.")],
    role: Annotated[
        Role, typer.Option(help="Training adds what happened after the index date.")
    ] = "scoring",
    db_schema: Annotated[str | None, typer.Option(help="The schema of the CDM.")] = None,
    id_column: Annotated[
        Literal["person_id", "person_source_value"] | None,
        typer.Option(help="OMOP's column for the ids. By default, the second, if it has any."),
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Build a cohort as of a date, as a file for the inbox."""
    from cad_tasks.admin.extract import extract_cohort
    from cad_tasks.core.systems import Source
    from cad_tasks.core.toml_files import as_declared

    asked = {"format": format, "url": where, "study": study, "role": role, "on": on.date()}
    try:
        source = as_declared(
            asked | {"db_schema": db_schema, "id_column": id_column}, Source, "extract"
        )
    except CadriskError as mistake:
        raise UsageError(str(mistake)) from None
    account = extract_cohort(Workspace(workspace), source, out)
    print_table(["code list", "patients matched"], account.matched.items())
    print("", *account.sentences, sep="\n")
