"""A study's data dictionary: what a file may hold, in words."""

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.fields import FOLLOW_UP, Field, column_field, fields_of

_IDENTITY = {
    "patient_id": ("patient id", "text"),
    "examined_on": ("date of the examination", "date"),
    "centre": ("hospital", "text"),
    "outcome_on": ("date of the outcome, or of the last follow-up", "date"),
}


def data_dictionary(study: Study) -> pl.DataFrame:
    """One row for each input, then the outcome, then the columns that identify a row."""
    fields = {field.name: field for field in fields_of(study, "training")}
    inputs = [column_field(name, column) for name, column in study.columns.items()]
    entries = [
        *(_entry(field) for field in inputs),
        _entry(fields["outcome"]) | {"required": "for training"},
        *(_entry(fields[name]) for name in FOLLOW_UP if name in fields.keys() - study.columns),
        *(
            _entry(fields[name]) | {"label": label, "type": kind}
            for name, (label, kind) in _IDENTITY.items()
        ),
    ]
    return pl.DataFrame(entries)


def _entry(field: Field) -> dict[str, str]:
    column = field.column
    values = [
        f"= {column.derive}" if column.derive else "",
        column.range_text or column.unit,
        f"if blank, by {column.estimate.name}" if column.estimate else "",
        column.codes_text,
    ]
    if column.derive:
        required = "derived"
    elif column.may_be_absent:
        required = "no"
    elif column.estimate:
        required = "unless it can be estimated"
    else:
        required = "the column" if column.may_be_blank else "in every row"
    return {
        "column": field.name,
        "label": column.label,
        "type": column.type,
        "values": "; ".join(filter(None, values)),
        "aliases": ", ".join(header for header in field.headers if header != field.name),
        "missing": ", ".join(column.missing),
        "required": required,
    }
