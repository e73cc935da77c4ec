"""The replication report: every number and chart is made here, and the template lays them out."""

from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from cad_tasks.replicate import tables
from cad_tasks.replicate.charts import headline_chart, loadings_chart, roc_panels
from cad_tasks.replicate.exhibits import Exhibit, Finding
from cad_tasks.replicate.method import Protocol
from cad_tasks.replicate.paper import Experiment
from cad_tasks.replicate.results import PROTOCOL_WORDS, PaperResult
from cad_tasks.replicate.run import Replication
from cad_tasks.report.charts import cohort
from cad_tasks.report.charts.canvas import shortened
from cad_tasks.report.render import write_document

# A chart, its title and its note.
Picture = tuple[Markup, str, str]


@dataclass(frozen=True)
class ExperimentSection:
    experiment: Experiment
    protocols: list[Protocol]
    tables: list[tables.Table]
    roc: Markup | None
    confusions: dict[str, list[tuple[int, ...]]]


@dataclass(frozen=True)
class PaperSection:
    result: PaperResult
    tally: tables.Tally
    experiments: list[ExperimentSection]
    pictures: list[Picture]


def write_replication_report(replication: Replication, folder: Path) -> None:
    """Put latest.html and latest.pdf in `folder`."""
    headlines = [line for result in replication.results for line in tables.headlines(result)]
    context = {
        "replication": replication,
        "headline_chart": headline_chart(headlines) if headlines else None,
        "sections": [_paper_section(result) for result in replication.results],
        "protocol_words": PROTOCOL_WORDS,
        "near": tables.NEAR,
    }
    write_document("replication.html", context, [folder / "latest"])


def _paper_section(result: PaperResult) -> PaperSection:
    experiments = [
        _experiment_section(result, experiment)
        for experiment in result.paper.experiments
        if result.protocols(experiment)
    ]
    pictures = [each for found in result.findings.items() for each in _exhibit_pictures(*found)]
    return PaperSection(result, tables.tally(result), experiments, pictures + _views(result))


def _experiment_section(result: PaperResult, experiment: Experiment) -> ExperimentSection:
    protocols, roc = tables.distinct_protocols(result, experiment), None
    if {"roc", "fold_roc"} & set(experiment.pictures):
        curves = {
            tables.label(result.paper, learner): {
                protocol: result.over_seeds(experiment, protocol, learner) for protocol in protocols
            }
            for learner in experiment.learners
        }
        roc = roc_panels(curves, each_fold="fold_roc" in experiment.pictures)
    confusions = tables.confusions(result, experiment) if "confusion" in experiment.pictures else {}
    return ExperimentSection(
        experiment, protocols, tables.tables(result, experiment), roc, confusions
    )


def _exhibit_pictures(exhibit: Exhibit, finding: Finding) -> list[Picture]:
    if finding.loadings:
        return [(loadings_chart(finding.loadings), exhibit.title, "On columns scaled to 0–1.")]
    if finding.effects:
        note = "Median and quartiles at each level, or in each third of a number or product."
        labels = [effect.label for effect in finding.effects[: cohort.MAX_ROWS]]
        if cut := [label for label in labels if shortened(label) != label]:
            note += f" The names that are cut short, in order: {'; '.join(cut)}."
        return [(cohort.shap_summary(finding.effects), exhibit.title, note)]
    gains = [(entry.label, entry.gain_ratio) for entry in finding.ranking]
    shares = [(entry.label, entry.forest) for entry in finding.ranking]
    return [
        (cohort.ranking_bars(gains, "Gain ratio"), exhibit.title, "By gain ratio."),
        (
            cohort.ranking_bars(shares, "Share of the decrease in impurity"),
            exhibit.title,
            "By a forest.",
        ),
    ]


def _views(result: PaperResult) -> list[Picture]:
    """The views of the cohort that the paper itself has."""
    if not result.description:
        return []
    charts = cohort.cohort_charts(result.description)
    captions = {
        "boxes": ("Measurements by outcome", "Median, quartiles, and 5th and 95th percentiles."),
        "prevalence": ("The outcome by category", ""),
        "correlations": ("Correlations", "Pearson’s. Columns are numbered as the rows are."),
    }
    return [(charts[name], *captions[name]) for name in result.paper.views if name in charts]
