"""The patients whom a night's scores leave to be called."""

import polars as pl

from cad_tasks.warehouse.database import Database, sql_file


def first_to_call(
    db: Database, study: str, scored: pl.DataFrame, top_band: str, limit: int
) -> pl.DataFrame:
    """Those new to the top band, then the others, each by falling risk."""
    with db.registered(scorings=scored):
        listed = db.frame(
            f"""SELECT *,
                row_number() OVER (ORDER BY risk DESC, file_id, row_number) AS rank,
                band = $top_band AND previous_band IS DISTINCT FROM band AS is_new_to_top
            FROM ({sql_file("queries/call_list")})
            ORDER BY is_new_to_top DESC, rank LIMIT $limit""",
            study=study,
            top_band=top_band,
            limit=limit,
        )
    with db.registered(listed=listed):
        return db.frame(sql_file("queries/worklist"))


def highest_risks(
    db: Database, study: str, scored: pl.DataFrame, n: int
) -> tuple[list[float] | None, float | None]:
    """The `n` highest risks, and the mean of all. None if there is nobody."""
    query = f"SELECT max(risk, {n:d}), avg(risk) FROM ({sql_file('queries/call_list')})"
    with db.registered(scorings=scored):
        ((highest, mean),) = db.rows(query, study=study)
    return highest, mean
