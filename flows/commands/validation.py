"""`cadrisk validate`."""

from typing import Annotated

import typer

from cad_tasks.core.escaping import printable
from cad_tasks.core.formats import capital, counted
from cad_tasks.core.progress import to_standard_error

from .options import HERE, Folder, InputFile, StudyName, workspace_with


def validate(
    file: InputFile,
    study: StudyName,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A model, or `equation`. By default, the champion."),
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Judge a model on a file with outcomes. Learns nothing from it, and stores no patient."""
    from cad_tasks.admin.validate import validate_file
    from cad_tasks.pipeline.writer import open_run
    from cad_tasks.report.validation import conclusions, doubts

    with open_run(workspace_with(workspace, study), "validate", to_standard_error) as run:
        validation, report = validate_file(run, study, file, model)
    lines = (
        f"{capital(validation.subject)}, on "
        f"{counted(validation.assessment.performance.n_rows, 'patient')}:",
        *conclusions(validation),
        *doubts(validation),
        *(f"Left out, {counted(n, 'row')}: {why}." for why, n in validation.left_out.items()),
        f"Report: {report}",
    )
    print(*map(printable, lines), sep="\n")
    if run.ledger.problems:
        raise typer.Exit(1)
