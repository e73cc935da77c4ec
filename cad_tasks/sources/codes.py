"""The code lists, and how columns are built from them: the shipped ones, and a hospital's own."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from cad_tasks import SHIPPED
from cad_tasks.core.errors import nearest
from cad_tasks.core.toml_files import Declared, as_declared, merged, read_table

Texts = tuple[str, ...]


class CodeList(Declared):
    omop: Texts = ()
    loinc: Texts = ()
    snomed: Texts = ()
    rxnorm: Texts = ()
    icd10: Texts = ()
    atc: Texts = ()
    # Codes of the hospital's own, in any other system.
    local: Texts = ()
    # Parts of drugs' names.
    names: Texts = ()
    # Other lists, whose codes are not in this one.
    unless: Texts = ()


class ColumnRecipe(Declared):
    take: Literal["sex", "age", "latest", "any", "status", "age_at_first"]
    lists: Texts = ()
    # For a status, the lists that mean no.
    no: Texts = ()
    within_days: int | None = Field(default=None, ge=0)
    # Beside the units that files may have, each with the factor that gives the column's.
    units: dict[str, float] = Field(default_factory=dict)


class OutcomeRecipe(Declared):
    lists: Texts = ()
    deaths: Texts = ()


class Codes(Declared):
    lists: dict[str, CodeList]
    columns: dict[str, ColumnRecipe]
    outcomes: dict[str, OutcomeRecipe]
    omop_units: dict[int, str]

    @model_validator(mode="after")
    def _names_only_known_lists(self) -> Self:
        named = {
            **{f"lists.{name}": each.unless for name, each in self.lists.items()},
            **{f"columns.{name}": each.lists + each.no for name, each in self.columns.items()},
            **{
                f"outcomes.{name}": each.lists + each.deaths for name, each in self.outcomes.items()
            },
        }
        for key, names in named.items():
            for name in set(names) - self.lists.keys():
                raise ValueError(f"`{key}`: no list is `{name}`: {nearest(name, [*self.lists])}")
        return self


def read_codes(own: Path) -> Codes:
    """What a hospital's file gives is added to a list, and replaces that key of anything else."""
    table: dict[str, Any] = {}
    for path in (SHIPPED / "expectations" / "codes").glob("*.toml"):
        table |= read_table(path)
    for section, entries in (read_table(own) if own.exists() else {}).items():
        table[section] = merged(table.get(section), entries, adds_to_lists=section == "lists")
    return as_declared(table, Codes, own.name)
