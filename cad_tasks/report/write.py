"""Puts the documents in a workspace's `reports` folder.

index.html
STUDY/latest.{html,pdf}
STUDY/run-ID/report.{html,pdf}
STUDY/models/model-ID.{html,pdf}
"""

from collections.abc import Sequence
from pathlib import Path

from cad_tasks.report.facts import Champion, Facts, Night
from cad_tasks.report.render import render_html, write_document, write_file
from cad_tasks.report.verdict import WORDS, Verdict


def report_path(reports: Path, study: str, run_id: int) -> Path:
    """A run's own report, without its suffix."""
    return reports / study / f"run-{run_id}" / "report"


def write_report(facts: Facts, verdict: Verdict, reports: Path) -> None:
    """The run's own report and `latest`. Without a PDF, raises after writing the HTML."""
    stems = [
        report_path(reports, facts.study_name, facts.run_id),
        reports / facts.study_name / "latest",
    ]
    write_document("night.html", {"facts": facts, "verdict": verdict}, stems)


def write_model_card(champion: Champion, reports: Path) -> None:
    """Call it every night: a model never changes, so a card that is whole is left alone."""
    stem = reports / champion.study.name / "models" / f"model-{champion.model_id}"
    if not all(Path(f"{stem}.{suffix}").exists() for suffix in ("html", "pdf")):
        write_document("card.html", {"champion": champion}, [stem])


def write_index(nights: Sequence[Night], reports: Path, is_synthetic: bool = False) -> None:
    """The page over all studies and nights, given in any order. Call it after the reports."""
    context = {"nights": nights, "words": WORDS, "synthetic": is_synthetic}
    write_file(reports / "index.html", render_html("index.html", context).encode())
