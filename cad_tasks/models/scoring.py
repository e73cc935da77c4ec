"""Scores a batch of typed rows: the model's risk and reasons, beside the clinical score."""

import polars as pl

from cad_tasks.models.model import Model
from cad_tasks.models.reasons import REASONS
from cad_tasks.study.definition import Column, Study
from cad_tasks.study.equations import clinical_risk

_REASONS = [f"reason_{rank}" for rank in range(1, REASONS + 1)]


def score_batch(model: Model, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The scores, and the distinct wordings of their reasons. A reason is a wording's position."""
    scores = model.score(rows)
    quoted = [
        scores.select(code=f"{reason}_code", value=as_quoted(pl.col(f"{reason}_value")))
        for reason in _REASONS
    ]
    distinct = pl.concat(quoted).unique().drop_nulls().sort("code", "value")
    scored = rows.select(
        "file_id", "row_number", "patient_id", "examined_on", "centre"
    ).with_columns(
        *scores.select(pl.exclude("^reason_.*$")),
        *clinical_risk(model.study, rows),
        **{name: _positions(own, distinct) for name, own in zip(_REASONS, quoted, strict=True)},
    )
    if "at_limit" in rows and rows["at_limit"].count():
        scored = scored.with_columns(unusual_inputs=_with_limits(rows["at_limit"]))
    return scored, _spelt_out(model.study, distinct)


def _positions(rows: pl.DataFrame, among: pl.DataFrame) -> pl.Series:
    return rows.join(among.with_row_index(), rows.columns, "left", maintain_order="left")["index"]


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
    names, words = [], []
    for (code,), own in reasons.group_by("code", maintain_order=True):
        name, column = predictors[abs(code) - 1]
        bearing = _bearing(column, raises=code > 0)
        names += [name] * own.height
        words += [f"{_finding(column, value)} {bearing}" for value in own["value"]]
    return reasons.with_columns(
        column_name=pl.Series(names, dtype=pl.String),
        raises=pl.col("code") > 0,
        words=pl.Series(words, dtype=pl.String),
    )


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
