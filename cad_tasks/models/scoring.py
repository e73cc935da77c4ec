"""Scores a batch of typed rows: the model's risk and reasons, beside the clinical score."""

import polars as pl

from cad_tasks.models.model import Model
from cad_tasks.models.reasons import REASONS
from cad_tasks.study.definition import Column, Study
from cad_tasks.study.equations import clinical_risk

_RANKS = range(1, REASONS + 1)


def score_batch(model: Model, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The scores, with each reason as a code and a value, and the words for each such pair."""
    values = pl.col(f"reason_{rank}_value" for rank in _RANKS)
    scored = rows.select(
        "file_id", "row_number", "patient_id", "examined_on", "centre"
    ).with_columns(
        *model.score(rows).with_columns(as_quoted(values)),
        *clinical_risk(model.study, rows),
    )
    if "at_limit" in rows and rows["at_limit"].count():
        scored = scored.with_columns(unusual_inputs=_with_limits(rows["at_limit"]))
    reasons = pl.concat(
        scored.select(code=f"reason_{rank}_code", value=f"reason_{rank}_value") for rank in _RANKS
    )
    return scored, _spelt_out(model.study, reasons.unique().drop_nulls())


def _with_limits(at_limit: pl.Series) -> pl.Expr:
    """The true value lies somewhere beyond a limit, so the model is guessing there too."""
    names = pl.concat_str("unusual_inputs", at_limit, separator=", ", ignore_nulls=True)
    return names.str.split(", ").list.unique(maintain_order=True).list.join(", ").replace("", None)


def as_quoted(value: pl.Expr) -> pl.Expr:
    """To the decimals that a clinician would read, which also keeps the wordings few."""
    return pl.when(value.abs() < 1).then(value.round(4)).otherwise(value.round(2))


def _spelt_out(study: Study, reasons: pl.DataFrame) -> pl.DataFrame:
    """A code is one more than its predictor's position, and negative where it lowers the risk."""
    predictors = list(study.predictors.items())
    wordings = []
    for code, value in reasons.iter_rows():
        name, column = predictors[abs(code) - 1]
        words = f"{_finding(column, value)} {_bearing(column, raises=code > 0)}"
        wordings.append((name, code > 0, words))
    schema = {"column_name": pl.String, "raises": pl.Boolean, "words": pl.String}
    return reasons.hstack(pl.DataFrame(wordings, schema, orient="row"))


def _bearing(column: Column, raises: bool) -> str:
    """The ill are the ones who get treated, so "treatment raises risk" would invite stopping it."""
    if column.is_treatment:
        return f"is a marker of {'higher' if raises else 'lower'} risk, not a treatment effect"
    return "raises risk" if raises else "lowers risk"


def _finding(column: Column, value: float) -> str:
    if column.type == "flag":
        return column.label if value else f"no {column.label}"
    if column.type == "category":
        return f"{column.label} ({column.levels[int(value)]})"
    return f"{column.label} {value:.12g} {column.unit}".rstrip().replace(" %", "%")
