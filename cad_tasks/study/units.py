"""The other units in which a study's numbers may arrive."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

from cad_tasks.core.arrays import Floats
from cad_tasks.study.definition import Column
from cad_tasks.study.spelling import header_key

Values = TypeVar("Values", float, Floats)

# Each unit's size, in the first unit of its family.
_FAMILIES: tuple[dict[str, float], ...] = (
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

# HbA1c by the IFCC's master equation: % = mmol/mol / 10.929 + 2.15.
_HBA1C = {"%": 1, "mmol/mol": 1 / 10.929}
_ZEROS = {"mmol/mol": 2.15}
_ALBUMIN_TO_CREATININE = {"mg/g": 1, "mg/mmol": 8.84}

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
    "mg/g": ("µg/mg",),
    "mL/min/1.73 m²": ("mL/min/1.73", "mL/min per 1.73 m²"),
    "mm/h": ("mm/hr",),
    "cigarettes a day": ("per day", "cigarettes/day", "cigs/day"),
    "cells/µL": ("per µL", "/µL", "cells/mm3", "/mm3"),
    "thousand/µL": ("thousand per µL", "10^3/µL", "x10^3/µL", "K/µL", "10^9/L", "x10^9/L"),
}


@dataclass(frozen=True)
class Unit:
    name: str
    factor: float = 1
    offset: float = 0

    def convert(self, values: Values) -> Values:
        """From this unit to the study's."""
        return values * self.factor + self.offset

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
    if words & {"hba1c", "a1c"}:
        families: tuple[dict[str, float], ...] = (_HBA1C,)
    else:
        families = (*_FAMILIES, _ALBUMIN_TO_CREATININE, _concentrations(words))
    for family in families:
        for unit in family:
            if own in Unit(unit).keys:
                return [Unit(unit), *(_in(unit, each, family) for each in family if each != unit)]
    return [Unit(column.unit)]


def _in(own: str, other: str, family: dict[str, float]) -> Unit:
    offset = (_ZEROS.get(other, 0) - _ZEROS.get(own, 0)) / family[own]
    return Unit(other, family[other] / family[own], offset)


def find_unit(spelling: str, units: list[Unit]) -> Unit | None:
    key = header_key(spelling)
    return next((unit for unit in units if key in unit.keys), None)


def is_a_unit(spelling: str) -> bool:
    return header_key(spelling) in _every_key()


@cache
def _every_key() -> set[str]:
    families = (*_FAMILIES, _HBA1C, _ALBUMIN_TO_CREATININE, _concentrations({"glucose"}))
    names = {*_SPELLINGS, *(name for family in families for name in family)}
    return {key for name in names for key in Unit(name).keys}


def _concentrations(words: set[str]) -> dict[str, float]:
    if words & {"sodium", "potassium"}:
        return {"mmol/L": 1, "mEq/L": 1}
    for names, size in _ANALYTES:
        if words & names:
            return {"mmol/L": size, "µmol/L": size / 1000, **_BY_MASS}
    return dict(_BY_MASS)
