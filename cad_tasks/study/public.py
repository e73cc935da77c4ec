"""Knows a public cohort by a sketch of its rows, however it was cut, extended or saved."""

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.digest import row_digests
from cad_tasks.study.frames import column_dtype

N_MARKS = 126
# One patient of a hospital's own might equal a public one by chance.
_MARKS_NEEDED = 2


def is_public_cohort(study: Study, training: pl.DataFrame) -> bool:
    """Whether these rows include patients of the study's public cohort."""
    if not study.public_cohort:
        return False
    marks = pl.Series([int(mark, 16) for mark in study.public_cohort.marks], dtype=pl.UInt64)
    return marks.is_in(_digests(study, training).implode()).sum() >= _MARKS_NEEDED


def marks_of(study: Study, cohort: pl.DataFrame) -> tuple[str, ...]:
    """The smallest digests, which are a random sample that every copy agrees on."""
    return tuple(f"{digest:x}" for digest in _digests(study, cohort).unique().sort().head(N_MARKS))


def _digests(study: Study, rows: pl.DataFrame) -> pl.Series:
    """Of what every copy has. Some drop an optional column, and some recode the outcome."""
    inputs = rows.select(
        pl.col(name).cast(column_dtype(column))
        for name, column in study.columns.items()
        if not column.may_be_absent and not column.derive
    )
    return pl.Series(row_digests(inputs) >> 16)
