"""The OMOP adapter: which of the CDM is read, and a folder of its tables."""

import gzip
from pathlib import Path
from typing import Any

import polars as pl

from cad_tasks.core.errors import CadriskError
from cad_tasks.sources.staging import Staging, as_pattern, reading

# Of each table of events: the prefix of its coded columns, then its other columns.
_RESULT = ("value_as_number", "value_as_concept_id", "unit_concept_id", "unit_source_value")
EVENTS = {
    "measurement": ("measurement", "measurement_date", "operator_concept_id", *_RESULT),
    "observation": ("observation", "observation_date", *_RESULT),
    "condition_occurrence": ("condition", "condition_start_date"),
    "procedure_occurrence": ("procedure", "procedure_date"),
    "drug_exposure": ("drug", "drug_exposure_start_date", "drug_exposure_end_date"),
}


def coded_columns(prefix: str) -> tuple[str, str, str]:
    return f"{prefix}_concept_id", f"{prefix}_source_concept_id", f"{prefix}_source_value"


COLUMNS = {
    "person": (
        *("person_id", "person_source_value", "gender_concept_id"),
        *("year_of_birth", "month_of_birth", "day_of_birth"),
    ),
    "death": ("person_id", "death_date", *coded_columns("cause")),
    "observation_period": (
        *("person_id", "observation_period_start_date", "observation_period_end_date"),
    ),
    "cdm_source": ("source_release_date",),
    "concept": ("concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_code"),
    "concept_ancestor": ("ancestor_concept_id", "descendant_concept_id"),
    **{
        table: ("person_id", *coded_columns(prefix), *others)
        for table, (prefix, *others) in EVENTS.items()
    },
}
_SUFFIXES = (".parquet", ".csv", ".csv.gz", ".tsv", ".tsv.gz")


def sql_type(column: str) -> str:
    if column.endswith(("concept_id", "person_id", "_of_birth")):
        return "BIGINT"
    if column.endswith("_date"):
        return "DATE"
    return "DOUBLE" if column == "value_as_number" else "VARCHAR"


def create_empty(staging: Staging, table: str) -> None:
    columns = ", ".join(f"{column} {sql_type(column)}" for column in COLUMNS[table])
    staging.db.execute(f"CREATE TABLE {table} ({columns})")


def check_columns(table: str, present: set[str]) -> None:
    """An export may leave out what is optional, but without these no record means anything."""
    needed = [COLUMNS[table][0]]
    if table in EVENTS:
        needed += [coded_columns(EVENTS[table][0])[0], EVENTS[table][1]]
    if table != "cdm_source" and (lacking := [name for name in needed if name not in present]):
        raise CadriskError(f"The OMOP table `{table}` has no column `{lacking[0]}`.")


def load_folder(staging: Staging, folder: Path) -> None:
    """Each table is a file, or a folder of files, named after it in either case."""
    found = {table: _files_of(table, folder) for table in COLUMNS}
    if not found["person"]:
        raise CadriskError(f"{folder} has no OMOP table `person`, as CSV or Parquet.")
    for table, paths in found.items():
        with reading(f"The OMOP table `{table}`", "It must be Parquet, or CSV in UTF-8."):
            _create_view(staging, table, paths) if paths else create_empty(staging, table)
    find_terms(staging)
    match_terms(staging)


def find_terms(staging: Staging) -> None:
    units = staging.codes.omop_units
    staging.put(
        "omop_units", pl.DataFrame({"unit_concept_id": [*units], "unit": [*units.values()]})
    )
    staging.run("omop")


def match_terms(staging: Staging) -> None:
    staging.run("omop_terms")
    staging.match_lists()
    if not staging.count("(FROM concept_ancestor LIMIT 1)"):
        staging.notes.append(
            "`concept_ancestor` is empty, so a list finds none of its concepts' descendants."
        )


def choose_ids(staging: Staging, column: str | None) -> None:
    """Unless told, take the hospital's own ids, where the CDM has kept any."""
    has_own = staging.count("patients WHERE person_source_value IS NOT NULL")
    column = column or ("person_source_value" if has_own else "person_id")
    if staging.count(f"(SELECT DISTINCT {column} FROM patients WHERE {column} IS NOT NULL)") != (
        staging.count("patients")
    ):
        raise CadriskError(
            f"`person.{column}` is blank or repeated for some patients. Choose `person_id` as "
            "the id: `id_column` in a source, or --id-column."
        )
    staging.db.execute(f"CREATE VIEW ids AS SELECT person, {column} AS patient_id FROM patients")


def _files_of(table: str, folder: Path) -> list[Path]:
    paths = []
    for entry in sorted(folder.iterdir()):
        if entry.name.lower().split(".")[0] == table:
            paths += sorted(entry.rglob("[!._]*")) if entry.is_dir() else [entry]
    # One table saved in two formats is not read twice.
    by_format = ([p for p in paths if p.name.lower().endswith(end)] for end in _SUFFIXES)
    return next(filter(None, by_format), [])


def _create_view(staging: Staging, table: str, paths: list[Path]) -> None:
    patterns = [as_pattern(path) for path in paths]
    if paths[0].suffix.lower() == ".parquet":
        rows = staging.db.read_parquet(patterns, union_by_name=True)
    else:
        rows = staging.db.read_csv(patterns, header=True, all_varchar=True, **_dialect(paths[0]))
    present = {name.lower() for name in rows.columns}
    check_columns(table, present)
    columns = (
        f"{name if name in present else 'NULL'}::{sql_type(name)} AS {name}"
        for name in COLUMNS[table]
    )
    rows.select(", ".join(columns)).create_view(table)


def _dialect(path: Path) -> dict[str, Any]:
    """Stated, since DuckDB's guess may drop rows. Athena's vocabulary has tabs and no quoting."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as content:
        header = content.readline().decode(errors="replace")
    separator = max(",\t;|", key=header.count)
    quote = "" if separator == "\t" and '"' not in header else '"'
    marks = {"sep": separator, "quotechar": quote, "escapechar": quote}
    return marks | {"skiprows": 0, "na_values": ["", "NULL", "NA", "\\N"]}
