"""A guess at one column's declaration, with what its owner should check."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cad_tasks.ingest.drafting.profiling import APART, Profile
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column
from cad_tasks.study.spelling import FLAG_WORDS, code_keys, header_key
from cad_tasks.study.units import Unit, find_unit, units_of

# Whole numbers with no more values than this are taken for codes.
_MAX_NUMBERED_LEVELS = 5

# A value that is merely unseen is marked on its score, so a range need only keep out the absurd.
_TIMES_THE_LARGEST = 100


class _Measure(NamedTuple):
    """A built-in column, which gives the label, units and direction, and two ranges in its unit."""

    study: str
    name: str
    # Where a living patient can be, in shock or in crisis too.
    possible: tuple[float, float]
    typical: tuple[float, float]


AGES = (0, 120)
_FAMILIAR = {
    "age(inyears|indays)?": _Measure("framingham", "age_years", AGES, (18, 100)),
    "sbp|sysbp|aphi|systolic(bp|pressure|bloodpressure)?": _Measure(
        "framingham", "systolic_bp_mmhg", (20, 370), (70, 220)
    ),
    "dbp|diabp|aplo|diastolic(bp|pressure|bloodpressure)?": _Measure(
        "framingham", "diastolic_bp_mmhg", (10, 250), (40, 130)
    ),
    "bmi|bodymassindex": _Measure("framingham", "bmi", (7, 98), (15, 55)),
    "heartra?te|pulse": _Measure("framingham", "heart_rate_bpm", (10, 350), (40, 180)),
    "(tot|total)?chol(esterol)?": _Measure(
        "framingham", "total_cholesterol_mg_dl", (20, 2000), (100, 400)
    ),
    "glucose": _Measure("framingham", "glucose_mg_dl", (10, 1500), (60, 400)),
    "height": _Measure("alizadeh", "height_cm", (90, 275), (140, 205)),
    "weight": _Measure("alizadeh", "weight_kg", (15, 650), (40, 125)),
    "hdl(c|cholesterol)?": _Measure("alizadeh", "hdl_mg_dl", (1, 300), (20, 110)),
    "ldl(c|cholesterol)?": _Measure("alizadeh", "ldl_mg_dl", (1, 1500), (30, 300)),
    "triglycerides?": _Measure("alizadeh", "triglyceride_mg_dl", (5, 30_000), (40, 800)),
    "creatinine": _Measure("alizadeh", "creatinine_mg_dl", (0.05, 40), (0.4, 8)),
}
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}


@dataclass(frozen=True)
class ColumnDraft:
    column: Column
    comment: str = ""
    # The built-in column that it was recognised as.
    familiar_as: str | None = None


def draft_column(profile: Profile) -> ColumnDraft:
    label = " ".join(profile.words)
    if profile.as_flag is not None:
        return ColumnDraft(Column(label=label, type="flag"))
    has_few_values = len(profile.codes) <= min(_MAX_NUMBERED_LEVELS, profile.n_filled / 4)
    if not profile.is_number or (has_few_values and profile.has_limits):
        return _named_levels(profile, label)
    is_labelled = profile.codes.keys() <= set(code_keys(tuple(profile.value_labels)))
    if is_labelled or (has_few_values and profile.is_whole and not profile.unit):
        return _numbered_levels(profile, label)
    return draft_measurement(profile)


def draft_measurement(profile: Profile) -> ColumnDraft:
    return _familiar(profile) or _unfamiliar(profile)


def _numbered_levels(profile: Profile, label: str) -> ColumnDraft:
    codes = [f"{number:.15g}" for number in profile.numbers.drop_nulls().unique().sort()]
    named = {profile.value_labels.get(code): (code,) for code in codes}
    if None not in named and len(named) == len(codes):
        return ColumnDraft(Column(label=label, type="category", codes=named))
    return ColumnDraft(
        Column(label=label, type="category", codes=dict.fromkeys(codes, ())),
        f"Name the levels, as in codes.NAME = [{codes[0]}], for readable reasons. "
        'If these are counts, use type = "number" and a range.',
    )


def _named_levels(profile: Profile, label: str) -> ColumnDraft:
    if profile.codes.keys() <= _SEXES.keys():
        sexes = {"female": ("f",), "male": ("m",)}
        return ColumnDraft(Column(label=label, type="category", codes=sexes))
    levels: dict[str, tuple[str, ...]] = dict.fromkeys(profile.codes.values(), ())
    # Beside `mild` and `severe`, `none` is a finding, though elsewhere it means a blank.
    if profile.has_none and not profile.codes.keys() & set(code_keys(FLAG_WORDS["no"])):
        levels = {"none": (), **levels}
    return ColumnDraft(
        Column(label=label, type="category", codes=levels),
        "Put the levels in their natural order, and merge any that are one thing spelt two ways.",
    )


def _familiar(profile: Profile) -> ColumnDraft | None:
    """The clinical range, in the unit that the file names or else that the values fit."""
    # A study's first measurements are often headed `sbp0` or `sbp_baseline`.
    words = [word.removesuffix("0") for word in profile.words if word not in ("baseline", "bl")]
    median = np.median(profile.numbers.drop_nulls().to_numpy())
    for n_words in range(len(words), 0, -1):
        stem, stated = "".join(words[:n_words]), "".join(words[n_words:]) or profile.unit
        for pattern, measure in _FAMILIAR.items():
            if re.fullmatch(pattern, stem):
                known = load_study(measure.study).columns[measure.name]
                for unit in units_of(measure.name, known):
                    is_typical = measure.typical[0] <= median * unit.factor <= measure.typical[1]
                    if is_typical and (not stated or find_unit(stated, [unit])):
                        return _in_unit(profile, measure, known, unit)
                return None
    return None


def _in_unit(profile: Profile, measure: _Measure, known: Column, unit: Unit) -> ColumnDraft:
    def converted(bounds: tuple[float, float]) -> tuple[float, float]:
        low, high = (float(f"{end / unit.factor:.3g}") for end in bounds)
        return low, high

    # An impossible 0 is how many systems write a measurement that was not taken.
    zero = [0] if measure.possible[0] > 0 and (profile.numbers == 0).any() else []
    column = Column(
        label=known.label,
        unit=unit.name,
        range=converted(measure.possible),
        typical=converted(measure.typical),
        missing=_written([*zero, *profile.missing_codes]),
        direction=known.direction,
    )
    comment = f"Taken for {known.label} in {unit.name}. The range keeps out the impossible."
    return ColumnDraft(column, comment + _outside(profile, column), measure.name)


def _unfamiliar(profile: Profile) -> ColumnDraft:
    values = profile.numbers.drop_nulls()
    largest = max(values.abs())
    top = _round_up(_TIMES_THE_LARGEST * largest or 1)
    # One negative value alone is a code for missing.
    is_signed = values.filter(values < 0).n_unique() > 1
    nines = [code for code in (999, 9999) if APART * largest < code <= top]
    bracket = re.search(r"[(\[](.+)[)\]]$", profile.label)
    column = Column(
        label=" ".join(profile.words),
        unit=profile.unit or (bracket[1] if bracket and header_key(bracket[1]) else ""),
        range=(-top if is_signed else 0, top),
        missing=_written({*profile.missing_codes, *nines}),
    )
    comment = "The range is far wider than the file's values. Narrow it to what is possible."
    return ColumnDraft(column, comment + _outside(profile, column))


def _written(codes: Iterable[float]) -> tuple[str, ...]:
    return tuple(f"{code:.15g}" for code in sorted(codes))


def _round_up(number: float) -> float:
    """To two significant digits."""
    step = 10.0 ** (math.floor(math.log10(abs(number))) - 1)
    return float(f"{math.ceil(number / step) * step:.2g}")


def _outside(profile: Profile, column: Column) -> str:
    low, high = column.range or (-math.inf, math.inf)
    n_outside = int(((profile.numbers < low) | (profile.numbers > high)).sum())
    if not n_outside:
        return ""
    return (
        f" Outside it: {n_outside:,} of the {profile.n_filled:,} values seen, which will be "
        "quarantined. List any that stand for a blank, as in missing = [0, 999]."
    )
