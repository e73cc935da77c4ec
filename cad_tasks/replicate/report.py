"""The replication report, as HTML and PDF."""

from pathlib import Path

from cad_tasks.replicate.run import Replication
from cad_tasks.report.render import write_document


def write_replication_report(replication: Replication, folder: Path) -> None:
    """Put latest.html and latest.pdf in `folder`."""
    write_document("replication.html", {"replication": replication}, [folder / "latest"])
