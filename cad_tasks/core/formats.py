"""How figures and dates are written. Templates have each of these as a filter."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime

ABSENT = "–"
# As they are written, since a label that was drafted from a header is all in lower case.
_ABBREVIATIONS = {
    each.lower(): each
    for each in [
        "BMI",
        "BNP",
        "BP",
        "CAD",
        "CHD",
        "CKD",
        "COPD",
        "CRP",
        "CVD",
        "DBP",
        "ECG",
        "eGFR",
        "HbA1c",
        "HDL",
        "LDL",
        "LVEF",
        "SBP",
    ]
}


def count(value: float | None) -> str:
    return decimal(value, 0)


def decimal(value: float | None, places: int = 2, sign: str = "") -> str:
    if value is None or not math.isfinite(value):
        return ABSENT
    return f"{value:{sign}z,.{places}f}".replace("-", "−")


def signed(value: float | None, places: int = 2) -> str:
    text = decimal(value, places, "+")
    return text if text.strip("+0.") else text.removeprefix("+")


def percent(fraction: float | None, places: int = 0) -> str:
    if fraction is None or not math.isfinite(fraction):
        return ABSENT
    text = decimal(100 * fraction, places)
    # Some is not none, and nearly all is not all.
    if fraction > 0 and text == "0":
        return "<1%"
    return ">99%" if fraction < 1 and text == "100" else f"{text}%"


def threshold(fraction: float) -> str:
    """A chosen percentage, such as 7.5%, which rounding would turn into another."""
    return f"{100 * fraction:g}%"


def measurement(value: float | None) -> str:
    """A value of unknown scale, to about three significant figures."""
    if not value or not math.isfinite(value):
        return decimal(value, 0)
    text = decimal(value, max(0, 2 - math.floor(math.log10(abs(value)))))
    return text.rstrip("0").rstrip(".") if "." in text else text


def interval(low: float | None, high: float | None, places: int = 2) -> str:
    """`0.70 to 0.74`, or nothing where an end is undefined."""
    ends = decimal(low, places), decimal(high, places)
    return "" if ABSENT in ends else " to ".join(ends)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value, 3)


def day(when: date) -> str:
    return f"{when.day} {when:%B %Y}"


def month(when: date) -> str:
    return f"{when:%B %Y}"


def moment(when: datetime) -> str:
    return f"{day(when)}, {when:%H:%M %Z}".rstrip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[str], limit: int | None = None) -> str:
    """`a, b and c`, or past the limit `a, b and 3 more`."""
    names = list(items)
    if limit is not None and len(names) > limit:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def capital(text: str) -> str:
    """With a capital first letter, unless it starts with a name such as `pH` or `monday.csv`."""
    first, space, rest = text.partition(" ")
    if first in _ABBREVIATIONS:
        return _ABBREVIATIONS[first] + space + rest
    is_plain_word = re.match(r"[a-z][a-z'’-]*[,:;.]?(\s|$)", text)
    return text[0].upper() + text[1:] if is_plain_word else text


def sentence(text: str) -> str:
    text = capital(text.strip())
    return text if text.endswith((".", "?", "!")) else f"{text}."
