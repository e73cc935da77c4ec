"""The record of each source's successful extracts, and the scores that a destination gets."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import polars as pl

from cad_tasks.warehouse.database import Database

BATCH_ROWS = 10_000


@dataclass(frozen=True)
class ExtractRecord:
    """A row of `store.extracts`, where the columns are explained."""

    source_key: str
    run_id: int
    n_rows: int
    next_since: str | None
    unmatched: list[str]


def add_extract(db: Database, extract: ExtractRecord) -> None:
    db.upsert("store.extracts", asdict(extract))


def last_extract(db: Database, source_key: str) -> ExtractRecord | None:
    query = "FROM store.extracts WHERE source_key = $key ORDER BY run_id DESC LIMIT 1"
    return db.record(ExtractRecord, query, key=source_key)


def scores_to_send(db: Database, study: str | None) -> tuple[pl.Schema, Iterator[pl.DataFrame]]:
    """The columns of `latest_scores`, and its rows in batches."""
    query = "FROM latest_scores WHERE coalesce(study = $study, true)"
    schema = db.frame(f"{query} LIMIT 0", study=study).schema
    result = db.run(query, study=study)
    batches = iter(lambda: result.fetchmany(BATCH_ROWS), [])
    return schema, (pl.DataFrame(rows, schema, orient="row") for rows in batches)
