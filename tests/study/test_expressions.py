import polars as pl
import pytest

from cad_tasks.study.expressions import evaluate

ROWS = pl.DataFrame(
    {"a": [2.0, None, 2.0, None], "b": [1.0, 1.0, None, None], "kind": ["(x", None, "end", "y"]}
)


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("100 * POWER(LEAST(a / 4, 1), 2) * greatest (a, 1)", [50, None, 50, None]),
        ("GREATEST(a, LEAST(b, 3))", [2, None, None, None]),
        ("CASE WHEN a > 5 THEN 1 ELSE 0 END", [0, None, 0, None]),
        ("CASE WHEN a > 5 THEN 1 WHEN (b > 0) THEN 2 ELSE 0 END", [2, None, None, None]),
        ("CASE kind WHEN '(x' THEN 1 WHEN 'end' THEN 2 ELSE 0 END", [1, None, 2, 0]),
        ("ABS(CASE WHEN b > 0 THEN CASE WHEN a > 0 THEN -1 ELSE 0 END END)", [1, None, None, None]),
        ("IF(a > 5, 1, 0)", [0, None, 0, None]),
    ],
)
def test_a_blank_operand_gives_a_blank(sql, values):
    assert evaluate(sql, ROWS).to_list() == values


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("COALESCE(a, LEAST(b, 5))", [2, 1, 2, None]),
        ("LEAST(COALESCE(a, 0), 5)", [2, 0, 2, 0]),
        ("CASE WHEN a IS NULL THEN GREATEST(b, 0) ELSE a END", [2, 1, 2, None]),
        ("CASE WHEN a > 1 THEN 1 WHEN a IS NULL THEN 9 ELSE 0 END", [1, 9, 1, 9]),
        ("CASE WHEN a IS NULL THEN 9 WHEN b > 5 THEN 1 ELSE 0 END", [0, 9, None, 9]),
        ("a > 1 OR b > 5", [True, None, True, None]),
    ],
)
def test_unless_it_asks_about_the_blank_or_the_answer_does_not_depend_on_it(sql, values):
    assert evaluate(sql, ROWS).to_list() == values
