"""The published equations. Each is one folder of `sql/clinical`, and is declared nowhere else.

`equation.toml` gives its names, inputs and limits, and each CSV file is a table of coefficients.
`formula.sql` reads those tables and `patients`, which holds only patients within the limits.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import duckdb
import polars as pl

from cad_tasks import SHIPPED
from cad_tasks.core.toml_files import Declared, read_toml
from cad_tasks.study.definition import Rule
from cad_tasks.study.expressions import expression

_DTYPES = {"number": pl.Float64, "flag": pl.Boolean, "category": pl.String}


class Input(Declared):
    label: str
    type: Literal["number", "flag", "category"] = "number"
    optional: bool = False
    # What a reader must be told where a study says yes to this for all of its patients.
    remark: str | None = None


class Form(Declared):
    """One of the names that a formula goes by. It finds the name in `patients.form`."""

    label: str
    remark: str | None = None
    without: tuple[str, ...] = ()


class Declaration(Declared):
    source: str
    terms_of_use: str | None = None
    forms: dict[str, Form]
    inputs: dict[str, Input]
    # Whom it covers. A blank operand passes.
    limits: tuple[Rule, ...] = ()
    gives: Literal["risk", "measure"] = "risk"
    # With none, a risk is that of a narrowed artery now.
    horizon_years: float | None = None


@dataclass(frozen=True)
class Equation:
    name: str
    folder: Path
    declared: Declaration

    @property
    def form(self) -> Form:
        return self.declared.forms[self.name]

    @property
    def inputs(self) -> dict[str, Input]:
        return {k: v for k, v in self.declared.inputs.items() if k not in self.form.without}

    def patients(self, inputs: dict[str, str], rows: pl.DataFrame) -> pl.DataFrame:
        """The value of each input's expression, and a `note` on each patient who is not covered."""
        # `with_columns`, since `select` would not spread constants over the rows.
        given = rows.with_columns(
            expression(inputs.get(name, "NULL")).cast(_DTYPES[input.type]).alias(name)
            for name, input in self.declared.inputs.items()
        )
        return given.select(*self.declared.inputs, note=self._note)

    def apply(self, inputs: dict[str, str], rows: pl.DataFrame) -> pl.DataFrame:
        """Row for row: the `result`, or null and a `note` that says why."""
        patients = self.patients(inputs, rows).with_row_index("place")
        covered = patients.filter(pl.col("note").is_null()).with_columns(form=pl.lit(self.name))
        with _engine().cursor() as connection:
            for name, table in {"patients": covered, **self._tables}.items():
                connection.register(name, table)
            found = connection.sql((self.folder / "formula.sql").read_text("utf-8")).pl()
        blanks = pl.repeat(None, patients.height, dtype=pl.Float64, eager=True)
        return patients.select(result=blanks.scatter(found["place"], found["result"]), note="note")

    @cached_property
    def _note(self) -> pl.Expr:
        outside = [(~expression(limit.check), limit.message) for limit in self.declared.limits]
        blank = [
            (pl.col(name).is_null(), f"{input.label} is missing")
            for name, input in self.inputs.items()
            if not input.optional
        ]
        checks, notes = zip(*outside, *blank, strict=True)
        first = pl.coalesce(pl.when(holds).then(at) for at, holds in enumerate(checks))
        return pl.lit(pl.Series(notes)).gather(first)

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        return {path.stem: _read_table(path) for path in self.folder.glob("*.csv")}


@cache
def published_equations() -> dict[str, Equation]:
    """Every form of every equation, by its name."""
    equations: dict[str, Equation] = {}
    for path in sorted((SHIPPED / "sql" / "clinical").glob("*/equation.toml")):
        declared = read_toml(path, Declaration)
        equations |= {name: Equation(name, path.parent, declared) for name in declared.forms}
    return equations


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """What a cursor registers is its own. One thread, as callers already run one batch a core."""
    return duckdb.connect(config={"threads": 1, "temp_directory": ""})


def _read_table(path: Path) -> pl.DataFrame:
    """A paper's table has a row for each `term`, and to its right a column for each `stratum`.

    A formula wants that turned, with a column for each term. A term that a model lacks is 0.
    """
    table = pl.read_csv(path.read_bytes())
    if "term" not in table.columns:
        return table
    keys = table.columns[: table.columns.index("term")]
    values = table.unpivot(index=[*keys, "term"], variable_name="stratum")
    return values.pivot("term", index=[*keys, "stratum"], values="value").fill_null(0)
