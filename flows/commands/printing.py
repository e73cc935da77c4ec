"""Results on standard output, as a table for a person or as CSV or JSON for a program."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice

from cad_tasks.core.escaping import FORMULA, printable
from cad_tasks.core.progress import to_standard_error

Rows = Iterable[Sequence[object]]

MAX_TABLE_ROWS = 1000
# Wide enough that nothing is folded when the output goes to a file or a program.
UNFOLDED = 100_000


def print_table(columns: Sequence[str], rows: Rows) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    shown = list(islice(rows, MAX_TABLE_ROWS + 1))
    headers = [
        Column(
            Text(printable(name)),
            justify="right" if any(_is_number(row[place]) for row in shown) else "left",
            overflow="fold",
        )
        for place, name in enumerate(columns)
    ]
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in shown[:MAX_TABLE_ROWS]:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else UNFOLDED).print(table)
    if len(shown) > MAX_TABLE_ROWS:
        to_standard_error(f"Only the first {MAX_TABLE_ROWS:,} rows are shown. CSV has them all.")


def print_csv(columns: Sequence[str], rows: Rows) -> None:
    is_formula = re.compile(FORMULA).match
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(
        [f"'{value}" if isinstance(value, str) and is_formula(value) else value for value in row]
        for row in rows
    )


def print_json(columns: Sequence[str], rows: Rows) -> None:
    """An array of objects, one to a line, written as they come."""
    encode = json.JSONEncoder(default=_as_json, ensure_ascii=False).encode
    sys.stdout.write("[")
    for number, row in enumerate(rows):
        record = dict(zip(columns, map(_finite, row), strict=True))
        sys.stdout.write(f"{',' if number else ''}\n{encode(record)}")
    sys.stdout.write("\n]\n")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{round(value, 3):.12g}"
    return "" if value is None else str(value)


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_json(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)
