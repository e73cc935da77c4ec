"""The other units in which a study's numbers may arrive."""

from dataclasses import dataclass
from functools import cached_property

from cad_tasks.study.definition import Column
from cad_tasks.study.spelling import header_key

# Each unit's size, in the first unit of its family.
_FAMILIES = (
    {"years": 1, "months": 1 / 12, "weeks": 7 / 365.25, "days": 1 / 365.25},
    {"cm": 1, "m": 100, "mm": 0.1, "inches": 2.54, "feet": 30.48},
    {"kg": 1, "lb": 0.45359237, "g": 0.001},
    {"mmHg": 1, "kPa": 7.50062, "cmHg": 10},
    {"%": 1, "fraction": 100},
    {"cells/µL": 1, "thousand/µL": 1000},
)
_BY_MASS = {"mg/dL": 1, "g/L": 100, "g/dL": 1000, "mg/L": 0.1}

# The mg/dL in one mmol/L, by the words that name an analyte: a tenth of its molar mass.
_ANALYTES = (
    ({"cholesterol", "chol", "ldl", "hdl"}, 38.67),
    ({"triglyceride", "triglycerides"}, 88.57),
    ({"glucose"}, 18.016),
    ({"creatinine"}, 11.312),
    ({"nitrogen", "bun"}, 2.801),
    ({"haemoglobin", "hemoglobin"}, 1611.4),
)

_SPELLINGS = {
    "years": ("year", "yrs", "yr", "y"),
    "months": ("month",),
    "weeks": ("week",),
    "days": ("day",),
    "m": ("metres", "meters"),
    "inches": ("in", "inch"),
    "feet": ("ft",),
    "kg": ("kgs", "kilograms"),
    "lb": ("lbs", "pounds"),
    "%": ("pct",),
    "bpm": ("beats/min", "beats per minute", "/min", "1/min"),
    "mm/h": ("mm/hr",),
    "cigarettes a day": ("per day", "cigarettes/day", "cigs/day"),
    "cells/µL": ("per µL", "/µL", "cells/mm3", "/mm3"),
    "thousand/µL": ("thousand per µL", "10^3/µL", "x10^3/µL", "K/µL", "10^9/L", "x10^9/L"),
}


@dataclass(frozen=True)
class Unit:
    name: str
    # A number in this unit, times `factor`, is in the study's unit.
    factor: float = 1

    @cached_property
    def keys(self) -> set[str]:
        """Its spellings, as `header_key` gives them."""
        return {header_key(spelling) for spelling in (self.name, *_SPELLINGS.get(self.name, ()))}


def units_of(name: str, column: Column) -> list[Unit]:
    """The column's own unit, then each that converts to it, the commonest first."""
    if not column.unit:
        return []
    own = header_key(column.unit)
    words = {*name.split("_"), *column.label.casefold().split()}
    for family in (*_FAMILIES, _concentrations(words)):
        for unit, size in family.items():
            if own in Unit(unit).keys:
                others = (Unit(other, family[other] / size) for other in family if other != unit)
                return [Unit(unit), *others]
    return [Unit(column.unit)]


def find_unit(spelling: str, units: list[Unit]) -> Unit | None:
    key = header_key(spelling)
    return next((unit for unit in units if key in unit.keys), None)


def is_a_unit(spelling: str) -> bool:
    names = [name for family in (*_FAMILIES, _concentrations({"glucose"})) for name in family]
    return find_unit(spelling, [Unit(name) for name in (*names, *_SPELLINGS)]) is not None


def _concentrations(words: set[str]) -> dict[str, float]:
    if words & {"sodium", "potassium"}:
        return {"mmol/L": 1, "mEq/L": 1}
    for names, size in _ANALYTES:
        if words & names:
            return {"mmol/L": size, "µmol/L": size / 1000, **_BY_MASS}
    return dict(_BY_MASS)
