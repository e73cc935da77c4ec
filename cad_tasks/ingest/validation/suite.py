"""The expectations that a study's columns give rise to, and the words for breaking each."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cad_tasks.ingest.validation.judge import Between, Expectation, NotNull, OneOf, Values
from cad_tasks.ingest.validation.readings import Reading

IS_TRUE = OneOf((True,))

# Databases write the first day of 1900, or a day in 9999, where they have no date.
_DATES = Between(*((day - date(1970, 1, 1)).days for day in (date(1900, 1, 2), date(2099, 12, 31))))


@dataclass(frozen=True)
class Check:
    expectation: Expectation
    # What is judged, for each of a reading's distinct cells.
    subject: Values
    message: str


def checks_of(reading: Reading) -> list[Check]:
    """No cell breaks more than one of them."""
    field, column = reading.field, reading.field.column
    checks = []
    if not column.may_be_blank:
        presence = np.where(reading.is_blank, np.array(None), True)
        checks.append(Check(NotNull(), presence, f"{field.name} is blank"))
    if field.levels:
        message = f"{field.name} is not one of {field.codes_text}"
        return [*checks, Check(OneOf(tuple(field.levels)), np.array(reading.keys, object), message)]
    is_readable = reading.is_blank | ~np.isnan(reading.numbers)
    if column.type == "date":
        return [
            *checks,
            Check(IS_TRUE, is_readable, f"{field.name} is not a date such as 2024-01-31"),
            Check(_DATES, reading.numbers, f"{field.name} is not from 1900 to 2099"),
        ]
    message = f"{field.name} is not a number, or has another decimal mark than the file"
    checks.append(Check(IS_TRUE, is_readable, message))
    if column.range:
        message = f"{field.name} is outside {column.range_text}"
        checks.append(Check(Between(*column.range), reading.numbers, message))
    return checks
