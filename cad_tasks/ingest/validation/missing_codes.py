"""Numbers such as 999 that stand for a blank, where no patient has such a value.

A cell is judged by its column's declaration alone, so a score never depends on the other rows.
"""

from functools import lru_cache

from cad_tasks.study.fields import Field
from cad_tasks.study.units import Unit

_NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99_999, 999_999, 9_999_999, 99_999_999)
_OTHERS = (99, 99.9, 99.99, 777, 888, 997, 998, 7777, 8888, 9997, 9998)
MISSING_CODES = (*_NINES, *_OTHERS, -9, *(-code for code in (*_NINES, *_OTHERS)))

# A range marks off the impossible, so patients lie well below its top. Triglycerides and white
# cells do pass through a run of nines, and a glucose hardly ever does.
_HEADROOM = 5


@lru_cache(1024)
def missing_codes(field: Field, stated: Unit | None) -> tuple[float, ...]:
    """Those that mean a blank in a column of numbers, as they are written there."""
    column = field.column
    if not column.range:
        return ()
    low, high = column.range
    own = stated or Unit(column.unit)

    def is_blank(code: float) -> bool:
        value = own.convert(code)
        if code in _NINES and value >= low:
            return value * _HEADROOM > high and not (column.typical and value <= column.typical[1])
        # 99 may as well be a measurement in a unit that the header fails to state.
        units = (own, *field.units) if code < 100 else (own,)
        may_be_measured = any(low <= unit.convert(code) <= high for unit in units)
        return not may_be_measured and (value > high or code < 0)

    # Where a value is needed, the range says better than a blank why the row is quarantined.
    codes = [c for c in MISSING_CODES if column.may_be_blank or low <= own.convert(c) <= high]
    return tuple(float(code) for code in codes if is_blank(code))
