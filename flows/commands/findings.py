"""`cadrisk findings`."""

from typing import Annotated

import typer

from .options import HERE, Folder, OneStudy, workspace_with, writing
from .printing import print_table

app = typer.Typer(help="Show the open findings, or acknowledge one.", no_args_is_help=True)

COLUMNS = ("finding_id", "study", "severity", "opened_on", "message", "advice")
OPEN_FINDINGS = """SELECT finding_id, study, severity, opened_at::DATE, message, advice
FROM findings WHERE is_open AND study = coalesce($study, study)
ORDER BY study, severity DESC, run_id DESC, finding_id"""


@app.command("list")
def list_findings(
    study: OneStudy = None,
    workspace: Folder = HERE,
) -> None:
    """Show the open findings, the gravest first."""
    from cad_tasks.admin.snapshot import current_snapshot

    with current_snapshot(workspace_with(workspace, study)) as db:
        rows = db.rows(OPEN_FINDINGS, study=study)
    print_table(COLUMNS, rows) if rows else print("No finding is open.")


@app.command()
def acknowledge(
    finding_id: Annotated[int, typer.Argument(help="As in `findings list`.")],
    reason: Annotated[str, typer.Option(help="Why the scores can be used all the same.")],
    workspace: Folder = HERE,
) -> None:
    """Close a caution, on record."""
    from cad_tasks.admin import findings

    with writing(workspace, "findings acknowledge") as run:
        print(findings.acknowledge(run, finding_id, reason))
