"""A study's clinical score: a published equation, or a column that its files bring."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.study.definition import ClinicalScore, Column, Study
from cad_tasks.study.expressions import columns_in, evaluate
from cad_tasks.study.frames import column_dtype, feature_matrix, rows_of_matrix
from cad_tasks.study.published import published_equations

# What a certain outcome is, in each unit that a score's column may have.
CERTAINTY = {"%": 100, "fraction": 1}
# A record system prints 0.0% for anything less than this, and log-odds must be finite.
_HALF_THE_LAST_DIGIT = 0.0005


def clinical_risk(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Row for row: `clinical_risk`, or null and a `clinical_note` that says why."""
    score = study.clinical_score
    if score is None:
        return pl.select(
            clinical_risk=pl.repeat(None, rows.height, dtype=pl.Float64),
            clinical_note=pl.repeat("the study names no clinical score", rows.height),
        )
    if score.name:
        return apply_score(score, rows)
    column, value = study.columns[score.column], pl.col(score.column)
    return rows.select(
        # Rounded, so that 15% is the very number at which a band ends.
        clinical_risk=(value / CERTAINTY[column.unit]).round(12),
        clinical_note=pl.when(value.is_null()).then(pl.lit(f"{column.label} is missing")),
    )


def apply_score(score: ClinicalScore, rows: pl.DataFrame) -> pl.DataFrame:
    """The same, for a published equation."""
    found = published_equations()[score.name].apply(score.inputs, rows)
    return found.select(clinical_risk="result", clinical_note="note")


def why_not_covered(study: Study, rows: pl.DataFrame) -> pl.Series:
    """For each row, why the score that the study starts from has no risk for it, or null."""
    score = study.clinical_score
    if not score or not score.start:
        return pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    if score.name:
        return published_equations()[score.name].patients(score.inputs, rows)["note"]
    return clinical_risk(study, rows)["clinical_note"]


def starting_risks(study: Study, matrix: Floats) -> Floats:
    """The score for each row of a feature matrix. NaN where it has none."""
    return np.asarray(clinical_risk(study, rows_of_matrix(study, matrix))["clinical_risk"])


def starting_log_odds(study: Study, matrix: Floats) -> Floats:
    risks = starting_risks(study, matrix)
    is_certain = (risks == 0) | (risks == 1)
    risks = np.where(is_certain, np.abs(risks - _HALF_THE_LAST_DIGIT), risks)
    return np.log(risks / (1 - risks))


def reference_patient(study: Study) -> Floats:
    """The row of the feature matrix from which the score's reasons are measured."""
    score = study.clinical_score
    assert score is not None
    values = {name: _lowest(column) for name, column in study.predictors.items()}
    if score.column:
        band, unit = study.risk_bands[0], study.columns[score.column].unit
        values[score.column] = (band.below or band.up_to or 0) * CERTAINTY[unit]
    values |= score.reference
    # What a study sets once is the same for all of its patients, and so is no one's reason.
    for name, column in study.predictors.items():
        if column.derive and not columns_in(column.derive):
            values[name] = evaluate(column.derive, pl.DataFrame({"row": [0]})).item()
    row = pl.DataFrame(
        pl.Series(name, [values[name]]).cast(column_dtype(column))
        for name, column in study.predictors.items()
    )
    return np.asarray(feature_matrix(study, row)[0])


def estimated(column: Column, rows: pl.DataFrame) -> pl.Series:
    """What the column's `estimate` gives each row, or null."""
    assert column.estimate is not None
    return published_equations()[column.estimate.name].apply(column.estimate.inputs, rows)["result"]


def columns_read(inputs: dict[str, str]) -> list[str]:
    """The study's columns that an equation's inputs are worked out from."""
    return list(dict.fromkeys(name for sql in inputs.values() for name in columns_in(sql)))


def score_columns(study: Study) -> list[str]:
    score = study.clinical_score
    assert score is not None
    return [score.column] if score.column else columns_read(score.inputs)


def score_label(study: Study) -> str:
    score = study.clinical_score
    assert score is not None
    if score.name:
        return published_equations()[score.name].form.label
    return study.columns[score.column].label


def score_remarks(study: Study) -> list[str]:
    """How the study applies its equation, where its name does not say."""
    score = study.clinical_score
    if not score or not score.name:
        return []
    equation = published_equations()[score.name]
    for_all = [name for name, sql in score.inputs.items() if sql.strip().upper() == "TRUE"]
    remarks = [equation.form.remark, *(equation.inputs[name].remark for name in for_all)]
    return [remark for remark in remarks if remark]


def predicts_same_outcome(study: Study) -> bool:
    """An equation with a horizon is taken to have the study's outcome only if the study says so."""
    score = study.clinical_score
    assert score is not None
    if score.start or score.column:
        return True
    horizon = published_equations()[score.name].declared.horizon_years
    return horizon is None and study.outcome.horizon_years is None


def _lowest(column: Column) -> bool | str | float | None:
    """No for a flag, and a category's first level. A number has no such value."""
    if column.type == "category":
        return column.levels[0]
    return False if column.type == "flag" else None
