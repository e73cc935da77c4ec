"""Puts the documents in a workspace's `reports` folder.

index.html
STUDY/latest.{html,pdf}
STUDY/run-ID/report.{html,pdf}
STUDY/models/model-ID.{html,pdf}
STUDY/validations/validation-ID.{html,pdf}
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from markupsafe import escape

from cad_tasks.core.escaping import replace_names
from cad_tasks.monitor.verdict import Verdict
from cad_tasks.report.facts import Champion, Counts, Facts, Night
from cad_tasks.report.pages import card_page, edition, night_page
from cad_tasks.report.render import (
    FORMATS,
    NoPdfError,
    render_html,
    render_pdf,
    write_document,
    write_file,
)


@dataclass(frozen=True)
class Report:
    """What one study's night came to."""

    study: str
    verdict: Verdict
    counts: Counts
    latest_html: Path
    pdf: Path

    @property
    def row(self) -> dict[str, object]:
        """For Prefect's summary."""
        verdict = {"verdict": self.verdict.words, "reasons": self.verdict.summary}
        counts = asdict(self.counts)
        return {"study": self.study, **verdict, **counts, "report": str(self.latest_html)}

    @property
    def line(self) -> str:
        """For the terminal."""
        return (
            "{study}: {verdict}. {scored:,} scored, {quarantined:,} quarantined, "
            "{duplicate:,} duplicate, {excluded:,} excluded, {waiting:,} waiting. {report}".format(
                **self.row
            )
        )


def report_path(reports: Path, study: str, run_id: int) -> Path:
    """A run's own report, without its suffix."""
    return reports / study / f"run-{run_id}" / "report"


def card_path(reports: Path, study: str, model_id: int) -> Path:
    """A model's card, without its suffix."""
    return reports / study / "models" / f"model-{model_id}"


def write_report(facts: Facts, verdict: Verdict, reports: Path) -> None:
    """The run's own report and `latest`. Without a PDF, raises after writing the HTML."""
    own = report_path(reports, facts.study_name, facts.run_id)
    latest = reports / facts.study_name / "latest"
    try:
        write_document("night.html", night_page(facts, verdict), [own, latest], reports)
    finally:
        # Whatever went wrong, an earlier night must not stand in for this one.
        for suffix in FORMATS:
            if not own.with_suffix(suffix).exists():
                latest.with_suffix(suffix).unlink(missing_ok=True)


def write_model_card(champion: Champion, reports: Path) -> None:
    """Call it every night: a whole card is left alone until the study words it otherwise."""
    stem = card_path(reports, champion.study.name, champion.model_id)
    is_whole = all(stem.with_suffix(suffix).exists() for suffix in FORMATS)
    if not (is_whole and edition(champion) in stem.with_suffix(".html").read_text("utf-8")):
        context = card_page(champion)
        fitted = "imported_card.html" if champion.imported_at else "card.html"
        write_document(
            "starting_card.html" if context["sheet"] else fitted, context, [stem], reports
        )


def write_index(
    nights: Sequence[Night],
    reports: Path,
    champion_ids: Collection[int] = (),
    retired: Collection[str] = (),
    is_synthetic: bool = False,
) -> None:
    """The page over all studies and nights, given in any order. Call it after the reports."""

    def links(stem: Path) -> dict[str, str]:
        paths = {suffix[1:].upper(): stem.with_suffix(suffix) for suffix in FORMATS}
        return {kind: p.relative_to(reports).as_posix() for kind, p in paths.items() if p.exists()}

    def numbered(study: str, kind: str) -> dict[int, dict[str, str]]:
        """Its models' cards or its validations, the newest first."""
        paths = (reports / study / f"{kind}s").glob(f"{kind}-*.html")
        stems = {path.stem.removeprefix(f"{kind}-"): path for path in paths}
        numbers = sorted(filter(str.isdecimal, stems), key=int, reverse=True)
        return {int(number): links(stems[number]) for number in numbers}

    ordered = sorted(nights, key=lambda night: (night.study, -night.run_id))
    studies = {name: list(runs) for name, runs in groupby(ordered, lambda night: night.study)}
    # A model may be imported, or a score validated, before a study has had a night.
    documents = (path for kind in ("models", "validations") for path in reports.glob(f"*/{kind}"))
    names = sorted({*studies, *(path.parent.name for path in documents)})
    context = {
        "studies": studies,
        "synthetic": is_synthetic,
        "champion_ids": champion_ids,
        "retired": retired,
        "cards": {study: numbered(study, "model") for study in names},
        "validations": {study: numbered(study, "validation") for study in names},
        "links_to": lambda night: links(report_path(reports, night.study, night.run_id)),
        "replication": links(reports / "replication" / "latest"),
    }
    write_file(reports / "index.html", render_html("index.html", context).encode())


def rename_in_documents(reports: Path, names: Mapping[str, str]) -> None:
    """Replace files' names in every page that has one, and print its PDF again."""
    escaped = {str(escape(old)): str(escape(new)) for old, new in names.items()}
    for path in reports.rglob("*.html") if names else ():
        before = path.read_text("utf-8")
        html = replace_names(before, escaped)
        if html != before:
            pdf = path.with_suffix(".pdf")
            if pdf.exists():
                pdf.unlink()
                with contextlib.suppress(NoPdfError):
                    write_file(pdf, render_pdf(html))
            write_file(path, html.encode())
