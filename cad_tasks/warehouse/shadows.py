"""Each study's shadow model, and its risks, which no public view shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.definitions import Definition

BATCH_ROWS = 250_000


@dataclass(frozen=True)
class ShadowRecord:
    """A row of `store.shadows`, where the columns are explained."""

    study: str
    model_id: int
    problem: str | None


def shadow_of(db: Database, study: str) -> ShadowRecord | None:
    return db.record(ShadowRecord, "FROM store.shadows WHERE study = $study", study=study)


def start_shadow(db: Database, study: str, model_id: int) -> None:
    stop_shadow(db, study)
    db.insert("store.shadows", {"study": study, "model_id": model_id})


def stop_shadow(db: Database, study: str) -> None:
    """Its risks go with it."""
    db.run(
        """DELETE FROM store.shadow_scores
        WHERE model_id IN (SELECT model_id FROM store.shadows WHERE study = $study);
        DELETE FROM store.shadows WHERE study = $study""",
        study=study,
    )


def record_problem(db: Database, study: str, problem: str | None) -> None:
    db.update("store.shadows", "study", study=study, problem=problem)


def scored_files(db: Database, study: str) -> list[int]:
    query = """SELECT DISTINCT file_id FROM store.scores_in_force JOIN store.files USING (file_id)
        WHERE study = $study"""
    return db.column(query, study=study)


def unshadowed_rows(db: Database, definition: Definition, model_id: int) -> Iterator[pl.DataFrame]:
    """The scored rows that are valid under `definition`. Store each batch before the next."""
    query = f"""FROM {definition.inputs_table}
        SEMI JOIN store.scores_in_force USING (file_id, row_number)
        ANTI JOIN (FROM store.shadow_scores WHERE model_id = $id) USING (file_id, row_number)
        LIMIT $size"""
    while (rows := db.frame(query, id=model_id, size=BATCH_ROWS)).height:
        yield definition.typed(rows)


def add_risks(db: Database, model_id: int, risks: pl.DataFrame) -> None:
    db.append("store.shadow_scores", risks, model_id=model_id)


def current_pairs(db: Database, model_id: int) -> pl.DataFrame:
    """`risk` and `shadow_risk` of each score that people may act on now."""
    return db.frame(
        """SELECT arg_max(scores.risk, run_id) AS risk, any_value(shadow.risk) AS shadow_risk
        FROM store.current_scores
        JOIN store.scores USING (file_id, row_number, model_id)
        JOIN store.shadow_scores AS shadow USING (file_id, row_number)
        WHERE shadow.model_id = $id AND scores.model_id <> $id AND shadow.risk IS NOT NULL
        GROUP BY file_id, row_number""",
        id=model_id,
    )


def with_shadow_risks(db: Database, model_id: int, scored: pl.DataFrame) -> pl.DataFrame:
    """Those of these scores that another model made, and that the shadow has a risk for."""
    with db.registered(wanted=scored.select("file_id", "row_number")):
        risks = db.frame(
            """SELECT file_id, row_number, risk AS shadow_risk FROM store.shadow_scores
            SEMI JOIN wanted USING (file_id, row_number)
            WHERE model_id = $id AND risk IS NOT NULL""",
            id=model_id,
        )
    by_others = scored.filter(pl.col("model_id") != model_id)
    return by_others.join(risks, on=("file_id", "row_number"), maintain_order="left")
