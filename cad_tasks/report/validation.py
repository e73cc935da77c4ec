"""The report of a validation: `STUDY/validations/validation-ID.{html,pdf}`."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import polars as pl

from cad_tasks.core.formats import count, counted, decimal, interval, percent
from cad_tasks.evaluate.records import Assessment, Estimate, Performance
from cad_tasks.models.starting_score import EQUATION
from cad_tasks.report.charts.performance import performance_charts
from cad_tasks.report.render import write_document
from cad_tasks.report.wording import Wording, learner_label, wording
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import predicts_same_outcome, score_label

# The usual minimum for an external validation (Collins, Ogundimu and Altman, Stat Med 2016).
ENOUGH_EVENTS = 100


@dataclass(frozen=True)
class Validation:
    """What the report is told. Aggregates only."""

    validation_id: int
    validated_at: datetime
    study: Study
    # None for a clinical score that is not a stored model.
    model_id: int | None
    learner: str
    smote: bool
    is_imported: bool
    # What cross-validation promised.
    expected: Performance | None
    # None where it may be a patient's name or id.
    file_name: str | None
    sha256: str
    # Why a night would have refused the file.
    objection: str | None
    notes: tuple[str, ...]
    # What became of each row: `pipeline.training_rows.FLOW_SCHEMA`.
    flow: pl.DataFrame
    is_synthetic: bool
    assessment: Assessment

    @property
    def subject(self) -> str:
        if self.learner == EQUATION:
            return score_label(self.study)
        return f"model {self.model_id} ({learner_label(self.learner, self.smote)})"

    @property
    def left_out(self) -> dict[str, int]:
        unused = self.flow.filter(~pl.col("is_used")).sort("n_rows", "reason", descending=True)
        return {
            reason.removeprefix("left out: "): n_rows
            for reason, n_rows in unused.select("reason", "n_rows").rows()
        }

    @property
    def n_left_out(self) -> int:
        return sum(self.left_out.values())


def validation_path(reports: Path, validation: Validation) -> Path:
    """Without its suffix."""
    name = f"validation-{validation.validation_id}"
    return reports / validation.study.name / "validations" / name


def write_validation(validation: Validation, reports: Path) -> None:
    assessment, words = validation.assessment, wording(validation.study)
    context = {
        "validation": validation,
        "study": validation.study,
        "words": words,
        "is_external": True,
        "synthetic": validation.is_synthetic,
        "conclusions": conclusions(validation),
        "doubts": doubts(validation),
        "charts": performance_charts(
            assessment.curves, assessment.performance, words, assessment.clinical
        ),
    }
    write_document("validation.html", context, [validation_path(reports, validation)], reports)


def conclusions(validation: Validation) -> list[str]:
    """In plain words, for the page and the terminal."""
    found, words = validation.assessment.performance, wording(validation.study)
    sentences = [
        _ranking(found, validation.expected, words),
        _level(found, words),
        _spread(found, words),
        _beside_score(validation.assessment),
    ]
    return [sentence for sentence in sentences if sentence]


def doubts(validation: Validation) -> list[str]:
    """Why the figures may mislead."""
    found, words = validation.assessment.performance, wording(validation.study)
    n_events = found.n_events or 0
    is_other_outcome = validation.learner == EQUATION and not predicts_same_outcome(
        validation.study
    )
    candidates = (
        (found.note, f"The figures are incomplete: {found.note}."),
        (
            min(n_events, found.n_rows - n_events) < ENOUGH_EVENTS,
            f"A validation should have {ENOUGH_EVENTS} {words.events} and {ENOUGH_EVENTS} other "
            "patients. With fewer, go by the intervals.",
        ),
        (
            is_other_outcome,
            "The score was made for another outcome than this study’s, so its calibration here "
            "says little of it.",
        ),
        (
            validation.is_imported and validation.learner != EQUATION,
            "The model was imported, so its training patients are unknown here. If any is in this "
            "file, the figures flatter it.",
        ),
        (validation.objection, f"A night would have refused this file: {validation.objection}"),
    )
    return [sentence for applies, sentence in candidates if applies]


def _ranking(found: Performance, expected: Performance | None, words: Wording) -> str | None:
    if found.auc is None:
        return None
    promised = expected and expected.auc
    return (
        f"Of two patients, one with the outcome and one without, it gives the first the higher "
        f"{words.risk} {percent(found.auc.value)} of the time: an AUC of {_quoted(found.auc)}"
        + (f", against {decimal(promised.value)} in cross-validation." if promised else ".")
    )


def _level(found: Performance, words: Wording) -> str | None:
    if (ratio := found.observed_over_expected) is None:
        return None
    judgement = "are within chance of its estimates"
    if ratio.low > 1:
        judgement = f"are more than it estimates, so it understates the {words.risk}"
    elif ratio.high < 1:
        judgement = f"are fewer than it estimates, so it overstates the {words.risk}"
    return (
        f"The {count(found.n_events)} {words.events} among {counted(found.n_rows, 'patient')} "
        f"{judgement}: observed ÷ expected is {_quoted(ratio)}."
    )


def _spread(found: Performance, words: Wording) -> str | None:
    if (slope := found.calibration_slope) is None:
        return None
    judgement = "is within chance of what the outcomes show"
    if slope.high < 1:
        judgement = "is wider than the outcomes bear out"
    elif slope.low > 1:
        judgement = "is narrower than the outcomes show"
    return (
        f"Its spread from low to high {words.risk} {judgement}: the calibration slope is "
        f"{_quoted(slope)}."
    )


def _beside_score(assessment: Assessment) -> str | None:
    if not (clinical := assessment.clinical) or not (gap := clinical.auc_difference):
        return None
    judgement = (
        "better than"
        if gap.low > 0
        else "worse than"
        if gap.high < 0
        else "neither clearly better nor worse than"
    )
    return (
        f"It ranks patients {judgement} {clinical.label}: on the "
        f"{count(clinical.clinical.n_rows)} whom both cover, the difference in AUC is "
        f"{_quoted(gap, 3)}."
    )


def _quoted(found: Estimate, places: int = 2) -> str:
    return f"{decimal(found.value, places)} (95% CI {interval(found.low, found.high, places)})"
