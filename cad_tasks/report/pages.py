"""Works out everything that a template shows, so that templates only lay it out."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from markupsafe import Markup

from cad_tasks.evaluate.performance import band_edges
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.monitor.verdict import Verdict
from cad_tasks.report import disclosure, files
from cad_tasks.report.charts import scores
from cad_tasks.report.charts.cohort import cohort_charts
from cad_tasks.report.charts.dependence import dependence_charts
from cad_tasks.report.charts.leaderboard import Entry, entries, smote_dumbbells
from cad_tasks.report.charts.performance import calibration_plot, performance_charts
from cad_tasks.report.facts import Champion, Cohort, Facts, Night
from cad_tasks.report.score_sheet import score_sheet
from cad_tasks.report.wording import band_ranges, learner_label, wording
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import score_label, score_remarks

Context = dict[str, Any]

MAX_NIGHTS_DRAWN = 60
MAX_DRIFT_DRAWN = 8
# Fewer bars than this show no shape, and the table of bands says more.
MIN_BARS = 3


def night_page(facts: Facts, verdict: Verdict) -> Context:
    champion, cohort = facts.champion, facts.cohort
    # Headings and bands follow the model that made the scores, whatever the study says today.
    study = cohort.study if cohort else champion.study if champion else facts.study
    board = [] if facts.leaderboard is None else entries(facts.leaderboard)
    context: Context = {
        "facts": facts,
        "verdict": verdict,
        "study": study,
        "champion": champion,
        "cohort": cohort,
        "synthetic": facts.is_synthetic or bool(champion and champion.is_synthetic),
        "board": board,
        "file_lines": files.file_lines(facts),
        "broken_rules": files.rules_by_file(facts),
        "file_notes": files.notes_on(facts.files),
        "top": None,
        "bands": [],
        "alerts": [],
        "charts": _leaderboard_charts(board),
    }
    if champion:
        context |= _score_words(champion)
        context["card"] = f"{facts.study_name}/models/model-{champion.model_id}"
        context["edges"] = band_edges(champion.study)
    if study:
        context["words"] = wording(study)
        context["charts"] |= _night_charts(study, facts)
    if study and cohort and disclosure.may_break_down(cohort):
        context["top"] = disclosure.top_of_list(cohort)
        context["bands"] = disclosure.band_rows(cohort, facts.previous_cohort)
        context["alerts"] = [] if cohort.drift is None else _alerts(study, cohort.drift)
    if facts.observed:
        context["observed_models"] = disclosure.newest_models(facts.observed)
    context["spacing"] = _spacing(facts, verdict, len(context["bands"]))
    context["sections"] = _sections(facts, context["charts"], has_study=study is not None)
    return context


def _score_words(champion: Champion) -> Context:
    study = champion.study
    return {
        "is_equation": champion.learner == EQUATION,
        "score_label": score_label(study) if study.clinical_score else None,
        "remarks": score_remarks(study),
    }


def _spacing(facts: Facts, verdict: Verdict, n_bands: int) -> str:
    """How page one is set to fill one page and no more, by a rough count of its lines."""
    text = verdict.summary + (facts.gate or "")
    n_lines = len(text) / 80 + len(verdict.reasons) + n_bands + bool(facts.observed)
    if n_lines <= 11:
        return "roomy"
    return "usual" if n_lines <= 14 else "crowded"


def _sections(facts: Facts, charts: Mapping[str, Markup], has_study: bool) -> dict[str, str]:
    """The templates after page one that have something to say, each with its heading."""
    champion, observed, board = facts.champion, facts.observed, facts.leaderboard
    is_equation = champion and champion.learner == EQUATION
    is_imported = champion and champion.imported_at
    candidates = (
        ("scores", "The scores", "histogram" in charts or "drivers" in charts),
        ("quality", "The files", True),
        ("drift", "Drift", has_study and facts.cohort and ("drift" in charts or not is_equation)),
        ("trends", "Over the nights", "rows" in charts),
        ("outcomes", "Outcomes", has_study and observed and observed.n_reported),
        ("shadow", "A model on trial", has_study and facts.shadow),
        ("equation", "The model", is_equation),
        ("model", "The model in brief", champion and champion.evidence and not is_imported),
        # Where no learner could run, page one says why.
        ("leaderboard", "Tonight’s training", board is not None and board["log_loss"].count()),
    )
    return {name: heading for name, heading, is_wanted in candidates if is_wanted}


def _night_charts(study: Study, facts: Facts) -> dict[str, Markup]:
    cohort = facts.cohort
    charts = _trend_charts(study, facts.nights)
    if cohort and disclosure.may_break_down(cohort):
        charts |= _score_charts(study, cohort)
    if facts.observed and (bins := facts.observed.curves.calibration):
        charts["observed"] = calibration_plot(bins, wording(study))
    return charts


def card_page(champion: Champion) -> Context:
    curves = champion.evidence.dependence if champion.evidence else ()
    return {
        "champion": champion,
        "study": champion.study,
        "words": wording(champion.study),
        "band_ranges": band_ranges(champion.study),
        "synthetic": champion.is_synthetic,
        "learner_label": learner_label,
        "charts": _champion_charts(champion),
        "curves": dependence_charts(champion.study, curves),
        "answers": champion.answers.model_dump(),
        "edition": edition(champion),
        "sheet": score_sheet(champion.study) if champion.learner == EQUATION else None,
        **_score_words(champion),
    }


def edition(champion: Champion) -> str:
    """A digest of all that can change on a card, since the model cannot."""
    text = champion.study.digest + champion.answers.model_dump_json()
    return hashlib.sha256(text.encode()).hexdigest()


def _champion_charts(champion: Champion) -> dict[str, Markup]:
    charts = dict(cohort_charts(champion.description)) if champion.description else {}
    if found := champion.evidence:
        words = wording(champion.study)
        charts |= performance_charts(found.curves, found.performance, words, found.clinical)
    return charts


def _score_charts(study: Study, cohort: Cohort) -> dict[str, Markup]:
    charts = {}
    if len(bins := disclosure.risk_bins(cohort)) >= MIN_BARS:
        charts["histogram"] = scores.risk_histogram(study, bins)
    if drivers := disclosure.common_drivers(cohort):
        charts["drivers"] = scores.driver_bars(study, drivers, cohort.n_rows)
    if cohort.drift is not None and (farthest := _farthest(cohort.drift)):
        charts["drift"] = scores.drift_dots(
            {study.label_of(column): distance for column, distance, _ in farthest},
            {study.label_of(column) for column, _, is_alert in farthest if is_alert},
            cohort.reference,
        )
    return charts


def _farthest(drift: pl.DataFrame) -> list[tuple[str, float, bool]]:
    """Each column in the file where it alerts, or else where it is farthest off. Alerts first."""
    return (
        drift.drop_nulls("distance")
        .sort("is_alert", "distance", descending=True, maintain_order=True)
        .unique("column_name", keep="first", maintain_order=True)
        .select("column_name", "distance", "is_alert")
        .head(MAX_DRIFT_DRAWN)
        .rows()
    )


def _alerts(study: Study, drift: pl.DataFrame) -> list[Context]:
    alerts = drift.filter("is_alert").sort("distance", descending=True, maintain_order=True)
    return [row | {"label": study.label_of(row["column_name"])} for row in alerts.to_dicts()]


def _trend_charts(study: Study, nights: Sequence[Night]) -> dict[str, Markup]:
    shown = disclosure.trend(nights[-MAX_NIGHTS_DRAWN:])
    if len(shown) < 2 or not any(night.scored or night.quarantined for night in shown):
        return {}
    charts = {"rows": scores.rows_by_night(shown)}
    if any(night.mean_risk is not None for night in shown):
        charts["mean_risk"] = scores.mean_risk_by_night(study, shown)
    return charts


def _leaderboard_charts(board: Sequence[Entry]) -> dict[str, Markup]:
    ran = [entry for entry in board if entry.plain or entry.smote]
    if sum(bool(entry.plain) + bool(entry.smote) for entry in ran) < 2:
        return {}
    return {
        "log_loss": smote_dumbbells(ran, "log_loss", "Log loss"),
        "recall": smote_dumbbells(ran, "recall", "Recall"),
    }
