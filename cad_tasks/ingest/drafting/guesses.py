"""A guess at one column's declaration, with what its owner should check."""

import math
import re
from dataclasses import dataclass

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.ingest.drafting.survey import Seen
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column
from cad_tasks.study.spelling import FLAG_WORDS, code_keys, header_key, levels_by_key
from cad_tasks.study.units import Unit, find_unit, units_of

# Whole numbers with no more values than this are taken for codes.
_MAX_NUMBERED_LEVELS = 5

# Headers whose meaning is plain, and the built-in column that has their clinical range.
_FAMILIAR = {
    "age(inyears|indays)?": ("framingham", "age_years"),
    "sbp|sysbp|aphi|systolic(bp|pressure|bloodpressure)?": ("framingham", "systolic_bp_mmhg"),
    "dbp|diabp|aplo|diastolic(bp|pressure|bloodpressure)?": ("framingham", "diastolic_bp_mmhg"),
    "bmi|bodymassindex": ("framingham", "bmi"),
    "heartrate|pulse": ("framingham", "heart_rate_bpm"),
    "(tot|total)?chol(esterol)?": ("framingham", "total_cholesterol_mg_dl"),
    "glucose": ("framingham", "glucose_mg_dl"),
    "height": ("alizadeh", "height_cm"),
    "weight": ("alizadeh", "weight_kg"),
    "hdl(cholesterol)?": ("alizadeh", "hdl_mg_dl"),
    "ldl(cholesterol)?": ("alizadeh", "ldl_mg_dl"),
    "triglycerides?": ("alizadeh", "triglyceride_mg_dl"),
    "creatinine": ("alizadeh", "creatinine_mg_dl"),
}
_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male"}


@dataclass(frozen=True)
class Guess:
    column: Column
    comment: str = ""
    # The built-in column that it was recognised as.
    familiar_as: str | None = None


def guess_column(seen: Seen) -> Guess:
    label = " ".join(seen.words)
    flag = Column(label=label, type="flag")
    if seen.codes.keys() <= levels_by_key(flag).keys():
        return Guess(flag)
    if not seen.is_number:
        return _named_levels(seen, label)
    if seen.has_percent_signs:
        return _unfamiliar(seen, label)
    if seen.is_whole and len(seen.codes) <= min(_MAX_NUMBERED_LEVELS, seen.n_filled / 4):
        levels = dict.fromkeys((f"{n:.0f}" for n in seen.numbers.drop_nulls().unique().sort()), ())
        return Guess(
            Column(label=label, type="category", codes=levels),
            f"Name the levels, as in codes.NAME = [{next(iter(levels))}], for readable reasons. "
            'If these are counts, use type = "number" and a range.',
        )
    return _familiar(seen) or _unfamiliar(seen, label)


def _named_levels(seen: Seen, label: str) -> Guess:
    if seen.codes.keys() <= _SEXES.keys():
        sexes = {"female": ("f",), "male": ("m",)}
        return Guess(Column(label=label, type="category", codes=sexes))
    levels: dict[str, tuple[str, ...]] = dict.fromkeys(seen.codes.values(), ())
    # Beside `mild` and `severe`, `none` is a finding, though elsewhere it means a blank.
    if seen.has_none and not seen.codes.keys() & set(code_keys(FLAG_WORDS["no"])):
        levels = {"none": (), **levels}
    return Guess(
        Column(label=label, type="category", codes=levels),
        "Put the levels in their natural order, and merge any that are one thing spelt two ways.",
    )


def _familiar(seen: Seen) -> Guess | None:
    """The clinical range, in the unit that the header names or else that the values fit."""
    for n_words in range(len(seen.words), 0, -1):
        stem, suffix = "".join(seen.words[:n_words]), "".join(seen.words[n_words:])
        for pattern, (study, name) in _FAMILIAR.items():
            if re.fullmatch(pattern, stem):
                known = load_study(study).columns[name]
                units = units_of(name, known)
                named = [unit for unit in units if not suffix or find_unit(suffix, [unit])]
                unit = next((unit for unit in named if _fits(seen, known, unit)), None)
                return _in_unit(seen, name, known, unit) if unit else None
    return None


def _fits(seen: Seen, known: Column, unit: Unit) -> bool:
    low, high = known.typical or known.range or (-math.inf, math.inf)
    return bool(low <= np.median(seen.numbers.drop_nulls().to_numpy()) * unit.factor <= high)


def _in_unit(seen: Seen, name: str, known: Column, unit: Unit) -> Guess:
    def converted(bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds is None:
            return None
        low, high = (float(f"{end / unit.factor:.3g}") for end in bounds)
        return low, high

    column = Column(
        label=known.label,
        unit=unit.name,
        range=converted(known.range),
        typical=converted(known.typical),
        direction=known.direction,
    )
    comment = f"Taken for {known.label} in {unit.name}, with a clinical range."
    return Guess(column, comment + _outside(seen, column), name)


def _unfamiliar(seen: Seen, label: str) -> Guess:
    bottom, top = _proposed_range(seen.numbers.drop_nulls().to_numpy())
    bracket = re.search(r"[(\[](.+)[)\]]$", seen.label)
    stated = bracket[1] if bracket and header_key(bracket[1]) else ""
    unit = "%" if seen.has_percent_signs else stated
    column = Column(label=label, unit=unit, range=(-_round_up(-bottom), _round_up(top)))
    comment = "The range comes from the file's own values. Replace it with a clinical one."
    return Guess(column, comment + _outside(seen, column))


def _proposed_range(values: Floats) -> tuple[float, float]:
    """Room for the whole tail, where the sickest patients are, but not for a 999 far beyond it."""
    median, distinct = float(np.median(values)), np.unique(values)
    # Where most patients have one value, such as no cigarettes, the others show the spread.
    low, high = np.quantile([median, *values[values != median]], [0.05, 0.95])
    spread = max(high, median) - min(low, median) or abs(median) or 1

    def reach(outwards: Floats, start: float) -> float:
        for value in outwards[outwards > start]:
            if value - start > max(2 * spread, start / 2):
                break
            start = value
        return float(start + max(spread, start / 2))

    # One negative value alone is a code for missing.
    floor = -math.inf if (distinct < 0).sum() > 1 else 0
    return max(floor, -reach(-distinct[::-1], -min(low, median))), reach(
        distinct, max(high, median)
    )


def _round_up(number: float) -> float:
    """To two significant digits."""
    if not number:
        return 0
    step = 10.0 ** (math.floor(math.log10(abs(number))) - 1)
    return float(f"{math.ceil(number / step) * step:.2g}")


def _outside(seen: Seen, column: Column) -> str:
    low, high = column.range or (-math.inf, math.inf)
    n_outside = int(((seen.numbers < low) | (seen.numbers > high)).sum())
    if not n_outside:
        return ""
    return (
        f" Outside it: {n_outside:,} of the {seen.n_filled:,} values seen, which will be "
        "quarantined. List any that stand for a blank, as in missing = [0, 999]."
    )
