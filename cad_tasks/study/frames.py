"""The shape of a study's typed rows, and the feature matrix that learners see."""

import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.study.definition import Column, Study

# What typed rows carry beside the study's columns. `outcome` is null where it is not known.
ROW_SCHEMA = pl.Schema(
    {
        "row_number": pl.Int64,
        "patient_id": pl.String,
        "examined_on": pl.Date,
        "centre": pl.String,
        "outcome": pl.Boolean,
        "outcome_on": pl.Date,
        "follow_up_days": pl.Float64,
        "died": pl.Boolean,
        "at_limit": pl.String,  # the columns that were given as a limit, such as `>500`
        "digest": pl.UInt64,
    }
)


def column_dtype(column: Column) -> pl.DataType:
    if column.type == "category":
        return pl.Enum(column.levels)
    return {"number": pl.Float64(), "flag": pl.Boolean(), "date": pl.Date()}[column.type]


def input_schema(study: Study) -> pl.Schema:
    return pl.Schema({name: column_dtype(column) for name, column in study.columns.items()})


def feature_matrix(study: Study, rows: pl.DataFrame) -> Floats:
    """One column per predictor: a number, 0 or 1, or a level's position. NaN is missing."""
    return rows.select(
        pl.col(name).cast(column_dtype(column)).to_physical().cast(pl.Float64)
        for name, column in study.predictors.items()
    ).to_numpy()


def rows_of_matrix(study: Study, matrix: Floats) -> pl.DataFrame:
    """The predictors that `feature_matrix` would turn into this matrix."""
    columns = []
    for (name, column), numbers in zip(study.predictors.items(), matrix.T, strict=True):
        values, dtype = pl.Series(name, numbers, nan_to_null=True), column_dtype(column)
        if column.type == "category":
            values = pl.Series(name, column.levels, dtype).gather(values.cast(pl.UInt32))
        columns.append(values.cast(dtype))
    return pl.DataFrame(columns)


def risk_band(study: Study, risk: pl.Expr) -> pl.Expr:
    """The band that each risk falls in, as an ordered Enum."""
    *bounded, _ = study.risk_bands
    edges_passed = [
        risk >= band.below if band.below is not None else risk > band.up_to for band in bounded
    ]
    names = [band.name for band in study.risk_bands]
    position = sum((passed.cast(pl.UInt8) for passed in edges_passed), start=pl.lit(0, pl.UInt8))
    return pl.lit(pl.Series(names, dtype=pl.Enum(names))).gather(position).alias("band")
