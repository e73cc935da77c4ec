"""The SQL expressions of a definition: rules, derived columns, subgroups and clinical inputs."""

import re
from functools import cache

import polars as pl

_TEXT = re.compile(r"'(?:[^']|'')*'")
# A bracket, or a CASE, that has no other inside it.
_INNERMOST = re.compile(
    r"(?P<function>\b(?:least|greatest|if)\s*)?\((?P<arguments>(?:(?!\bcase\b)[^()])*)\)"
    r"|\bcase\b(?P<branches>(?:(?!\bcase\b)[^()])*?)\bend\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\bwhen\b(.*?)\bthen\b", re.IGNORECASE | re.DOTALL)
_ASKS_ABOUT_BLANK = re.compile(r'(\w+)"?\s+is\s+(?:not\s+)?null\b', re.IGNORECASE)


@cache
def expression(sql: str) -> pl.Expr:
    """`sql` over one typed row. It is null wherever the answer depends on a blank operand."""
    pl.sql_expr(sql)  # so that a mistake is told in the author's own words
    return pl.sql_expr(_NullPropagation().rewrite(sql))


def columns_in(sql: str) -> list[str]:
    """The columns that `sql` reads, in the order of their first mention."""
    return list(dict.fromkeys(pl.sql_expr(sql).meta.root_names()))


def evaluate(sql: str, rows: pl.DataFrame) -> pl.Series:
    """One value for each row, even where `sql` is a constant."""
    return rows.with_columns(expression(sql).alias("")).get_column("")


class _NullPropagation:
    """SQL's LEAST and GREATEST skip a null, and its CASE and IF take one for false.

    A blank creatinine would so give a healthy eGFR. Each of the four is made to give null
    instead, from the inside out, so that a COALESCE around it still has its say.
    """

    def __init__(self) -> None:
        self._done: list[str] = []

    def rewrite(self, sql: str) -> str:
        sql = _TEXT.sub(lambda text: self._set_aside(text[0]), sql)
        while _INNERMOST.search(sql):
            sql = _INNERMOST.sub(lambda part: self._set_aside(self._guarded(part)), sql)
        return self._restored(sql)

    def _guarded(self, part: re.Match[str]) -> str:
        if part["function"]:
            arguments = part["arguments"].split(",")
            return _unless_null(arguments[:1] if _is_if(part) else arguments, part[0])
        if part["branches"] is None:
            return part[0]
        conditions = self._restored(" ".join(_CONDITION.findall(part[0])))
        asked = set(_ASKS_ABOUT_BLANK.findall(conditions))
        if subject := re.split(r"(?i)\bwhen\b", part["branches"])[0].strip():
            return _unless_null([subject], part[0])

        def guard(when: re.Match[str]) -> str:
            if asked.intersection(columns_in(self._restored(when[1]))):
                return when[0]
            return f"WHEN ({when[1]}) IS NULL THEN NULL {when[0]}"

        return _CONDITION.sub(guard, part[0])

    def _set_aside(self, sql: str) -> str:
        self._done.append(self._restored(sql))
        return f"\0{len(self._done) - 1}\0"

    def _restored(self, sql: str) -> str:
        return re.sub(r"\0(\d+)\0", lambda mark: self._done[int(mark[1])], sql)


def _is_if(call: re.Match[str]) -> bool:
    return call["function"].strip().lower() == "if"


def _unless_null(operands: list[str], sql: str) -> str:
    is_null = " OR ".join(f"({operand}) IS NULL" for operand in operands)
    return f"(CASE WHEN {is_null} THEN NULL ELSE {sql} END)"
