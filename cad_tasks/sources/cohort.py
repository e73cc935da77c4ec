"""A cohort from OMOP or FHIR, and the account of it that keeps a gap from passing for health."""

from dataclasses import dataclass
from pathlib import Path

from cad_tasks.core.errors import CadriskError, TransientError
from cad_tasks.core.formats import counted
from cad_tasks.core.systems import Address, Source
from cad_tasks.sources import fhir, omop, recipe
from cad_tasks.sources.codes import Codes
from cad_tasks.sources.databases import read_only
from cad_tasks.sources.omop_database import load_database
from cad_tasks.sources.recipe import Request
from cad_tasks.sources.staging import Staging, open_staging, reading

_BAD_VALUE = "Dates must be written as 2024-01-31, and ids and results as numbers."


@dataclass(frozen=True)
class Account:
    n_rows: int
    # How many patients were left out, by what completes "patients who".
    left_out: dict[str, int]
    # How many patients each of the study's lists matched, on any date.
    matched: dict[str, int]
    # The columns that are no for everybody, as no record matched their lists.
    unmatched: list[str]
    notes: list[str]

    @property
    def sentences(self) -> list[str]:
        left_out = [f"{n:,} who {why}" for why, n in self.left_out.items()]
        but = f", without {', '.join(left_out)}" if left_out else ""
        doubts = [
            f"No record matched the lists of `{n}`, so nobody has it." for n in self.unmatched
        ]
        return [f"The cohort has {counted(self.n_rows, 'patient')}{but}.", *self.notes, *doubts]


def write_cohort(
    source: Source, address: Address, request: Request, codes: Codes, out: Path, scratch: Path
) -> Account:
    recipe.check_request(request, codes)
    with open_staging(codes, scratch) as staging, reading("A value in the records", _BAD_VALUE):
        _load(staging, source, address, request)
        recipe.build(staging, request)
        if not staging.count("listed"):
            raise CadriskError(
                "No code list matched any record. Add the hospital's own codes to codes.toml."
            )
        n_rows = recipe.write_rows(staging, request, out)
        return _account(staging, request, n_rows)


def _load(staging: Staging, source: Source, address: Address, request: Request) -> None:
    folder = address.folder / source.url
    if source.is_database:
        with read_only(address) as connection:
            load_database(staging, connection, source.db_schema)
    elif not folder.is_dir():
        raise TransientError(f"There is no folder {folder}.")
    elif source.format == "fhir":
        fhir.load_export(staging, folder, request.today)
    else:
        omop.load_folder(staging, folder)
    if source.format == "omop":
        omop.choose_ids(staging, source.id_column)


def _account(staging: Staging, request: Request, n_rows: int) -> Account:
    staging.run("account")
    left_out = dict(staging.db.table("left_out").fetchall())
    if n_unfollowed := staging.count("cohort") - sum(left_out.values()) - n_rows:
        left_out["were not observed after the index date"] = n_unfollowed
    unmatched = [name for (name,) in staging.db.table("unmatched").fetchall()]
    notes = [
        f"Records for `{name}` that {what} gave no value: {count:,}."
        for name, what, count in staging.db.table("unusable").fetchall()
    ]
    built = request.columns(staging.codes)
    notes += [
        f"The study needs `{name}`. Say in codes.toml how to build it, or `derive` it in the study."
        for name, column in request.study.columns.items()
        if request.role != "outcomes" and name not in built
        if not (column.derive or column.may_be_absent or column.estimate)
    ]
    matched = dict(staging.db.table("matched").fetchall())
    return Account(n_rows, left_out, matched, unmatched, [*staging.notes, *notes])
