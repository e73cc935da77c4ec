"""An id as a person types it."""

import polars as pl

from cad_tasks.core.errors import UsageError
from cad_tasks.ingest.validation.identity import read_names


def as_stored(typed: str) -> str:
    """Read as a file's cell is, so that an id copied from the file finds its patient."""
    patient_id: str | None = read_names(pl.Series([typed])).item()
    if patient_id is None:
        raise UsageError("That is blank, or a word for blank, and so nobody's id.")
    return patient_id
