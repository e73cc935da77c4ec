"""The SQL expressions of a definition: rules, derived columns, subgroups and clinical inputs."""

import polars as pl


def expression(sql: str) -> pl.Expr:
    """`sql` over one typed row. A blank operand makes it null."""
    return pl.sql_expr(sql)


def columns_in(sql: str) -> list[str]:
    """The columns that `sql` reads, in the order of their first mention."""
    return list(dict.fromkeys(expression(sql).meta.root_names()))


def evaluate(sql: str, rows: pl.DataFrame) -> pl.Series:
    """One value for each row, even where `sql` is a constant."""
    return rows.with_columns(expression(sql).alias("")).get_column("")
