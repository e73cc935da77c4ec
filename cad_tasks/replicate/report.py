"""The replication report: every number and chart is made here, and the template lays them out."""

from pathlib import Path

from markupsafe import Markup

from cad_tasks.replicate import tables
from cad_tasks.replicate.charts import headline_chart, loadings_chart, roc_panels
from cad_tasks.replicate.exhibits import Exhibit, Summary
from cad_tasks.replicate.paper import Experiment
from cad_tasks.replicate.results import PROTOCOL_WORDS, PaperResult
from cad_tasks.replicate.run import Replication
from cad_tasks.report.charts import cohort
from cad_tasks.report.charts.canvas import shortened
from cad_tasks.report.pages import Context
from cad_tasks.report.render import write_document

# A chart, its title and its note.
Picture = tuple[Markup, str, str]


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


def _paper_section(result: PaperResult) -> Context:
    experiments = [
        _experiment_section(result, experiment)
        for experiment in result.paper.experiments
        if result.protocols(experiment)
    ]
    pictures = [each for found in result.summaries.items() for each in _exhibit_pictures(*found)]
    views = cohort.cohort_charts(result.description) if result.description else {}
    return {
        "result": result,
        "figures": tables.count_reached(result),
        "experiments": experiments,
        "pictures": pictures,
        "views": {name: views[name] for name in views.keys() & result.paper.views},
    }


def _experiment_section(result: PaperResult, experiment: Experiment) -> Context:
    protocols, roc = tables.distinct_protocols(result, experiment), None
    if {"roc", "fold_roc"} & set(experiment.pictures):
        curves = {
            tables.label(result.paper, learner): {
                protocol: result.over_seeds(experiment, protocol, learner) for protocol in protocols
            }
            for learner in experiment.learners
        }
        roc = roc_panels(curves, each_fold="fold_roc" in experiment.pictures)
    return {
        "experiment": experiment,
        "protocols": protocols,
        "tables": tables.tables(result, experiment),
        "roc": roc,
        "confusions": "confusion" in experiment.pictures and tables.confusions(result, experiment),
    }


def _exhibit_pictures(exhibit: Exhibit, summary: Summary) -> list[Picture]:
    if summary.loadings:
        return [(loadings_chart(summary.loadings), exhibit.title, "On columns scaled to 0–1.")]
    if summary.effects:
        note = "Median and quartiles at each level, or in each third of a number or product."
        labels = [effect.label for effect in summary.effects[: cohort.MAX_ROWS]]
        if cut := [label for label in labels if shortened(label) != label]:
            note += f" The names that are cut short, in order: {'; '.join(cut)}."
        return [(cohort.shap_summary(summary.effects), exhibit.title, note)]
    by_gain, by_forest = cohort.rankings(summary.ranking)
    return [(by_gain, exhibit.title, "By gain ratio."), (by_forest, exhibit.title, "By a forest.")]
