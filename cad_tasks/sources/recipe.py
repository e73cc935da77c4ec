"""Runs the SQL recipe on the common tables, and writes a study's rows as of the index date."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Role
from cad_tasks.sources.codes import Codes, ColumnRecipe
from cad_tasks.sources.staging import Staging
from cad_tasks.study.definition import Study
from cad_tasks.study.spelling import header_key
from cad_tasks.study.units import Unit, find_unit, units_of

_RULES = pl.Schema(
    {
        **dict.fromkeys(("column_name", "take", "list_name"), pl.String),
        **dict.fromkeys(("means", "within_days"), pl.Int32),
    }
)
_UNITS = pl.Schema(
    {"column_name": pl.String, "unit": pl.String, "factor": pl.Float64, "shift": pl.Float64}
)
_FLAG = "CASE {} WHEN 1 THEN 'yes' WHEN 0 THEN 'no' END"
# A column's cell, from its value. With no record of a condition or a drug, the answer is no.
_CELLS = {
    "sex": "sex",
    "age": "age",
    "latest": "round({}, 6)",
    "age_at_first": "{}::INTEGER",
    "status": _FLAG,
    "any": _FLAG.format("coalesce({}, 0)"),
}


@dataclass(frozen=True)
class Request:
    study: Study
    role: Role
    index_on: date
    today: date

    def columns(self, codes: Codes) -> dict[str, ColumnRecipe]:
        """The study's columns that can be built."""
        return {
            name: codes.columns[name]
            for name, column in self.study.columns.items()
            if name in codes.columns and not column.derive and self.role != "outcomes"
        }


def build(staging: Staging, request: Request) -> None:
    columns = request.columns(staging.codes)
    ages = [request.study.columns[name].range for name in columns if columns[name].take == "age"]
    youngest, oldest = next(filter(None, ages), (0, 150))
    dates = {"index_on": request.index_on, "today": request.today}
    staging.put("request", pl.DataFrame([dates | {"youngest": youngest, "oldest": oldest}]))
    staging.put("rules", _rules(request, staging.codes))
    staging.run("listed")
    staging.put("units", _conversions(staging, request))
    staging.run("cohort")


def write_rows(staging: Staging, request: Request, path: Path) -> int:
    """As Parquet or CSV, by its name. A cohort of nobody is an error, not an empty file."""
    columns = request.columns(staging.codes)
    values = "".join(f", max(value) FILTER (column_name = '{c}') AS \"{c}_\"" for c in columns)
    cells = ["patient_id", "index_on AS examined_on"]
    cells += [_CELLS[one.take].format(f'"{c}_"') + f' AS "{c}"' for c, one in columns.items()]
    joined = f"cohort LEFT JOIN (SELECT person{values} FROM predictors GROUP BY 1) USING (person)"
    kept = "left_out IS NULL"
    if request.role != "scoring":
        cells += [f"{_FLAG.format(c)} AS {c}" for c in ("outcome", "died")] + ["follow_up_days"]
        joined += " JOIN follow_up USING (person)"
        kept += " AND follow_up_days > 0"
    if not (n_rows := staging.count(f"{joined} WHERE {kept}")):
        raise CadriskError(f"No patient was in the cohort on {request.index_on}.")
    rows = staging.db.sql(f"SELECT {', '.join(cells)} FROM {joined} WHERE {kept} ORDER BY 1")
    with replacing(path) as partial:
        if path.suffix.lower() == ".parquet":
            rows.write_parquet(str(partial))
        else:
            rows.write_csv(str(partial), header=True)
    return n_rows


def check_request(request: Request, codes: Codes) -> None:
    """Before any record is read."""
    study = request.study
    if request.index_on > request.today:
        raise CadriskError(f"The index date, {request.index_on}, has not come yet.")
    if request.role == "scoring":
        return
    if not study.outcome.horizon_years:
        raise CadriskError(f"`{study.name}` has no horizon, so records cannot give its outcome.")
    if study.name not in codes.outcomes:
        raise CadriskError(f"Give the lists of `[outcomes.{study.name}]` in codes.toml.")


def _rules(request: Request, codes: Codes) -> pl.DataFrame:
    """One row for each column and each list that feeds it."""
    rules: list[tuple[object, ...]] = [
        (name, recipe.take, list_name, means, recipe.within_days)
        for name, recipe in request.columns(codes).items()
        for means, lists in ((1, recipe.lists), (0, recipe.no))
        for list_name in lists
    ]
    if request.role != "scoring":
        outcome = codes.outcomes[request.study.name]
        rules += [("outcome", "event", name, 1, None) for name in outcome.lists]
        rules += [("outcome", "death", name, 1, None) for name in outcome.deaths]
    return pl.DataFrame(rules, _RULES, orient="row")


def _conversions(staging: Staging, request: Request) -> pl.DataFrame:
    """One row for each spelling of a unit that the records use, if it is known."""
    conversions = []
    found = staging.db.sql("SELECT DISTINCT column_name, unit FROM used WHERE take = 'latest'")
    for name, spelling in found.fetchall():
        column = request.study.columns[name]
        own = {header_key(k): Unit(k, v) for k, v in staging.codes.columns[name].units.items()}
        unit = own.get(header_key(spelling)) or find_unit(spelling, units_of(name, column))
        if unit:
            conversions.append((name, spelling, unit.factor, unit.offset))
        elif not column.unit:
            conversions.append((name, spelling, 1, 0))
    return pl.DataFrame(conversions, _UNITS, orient="row")
