"""The hospital's first sound patients to score, who stand in where there are no training rows."""

import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.drift import MAX_DRIFT_ROWS

# Fewer may be a chosen few. More would add little, and would follow a slow drift for longer.
MIN_BASELINE, FULL_BASELINE = 100, 1000


def baseline_rows(db: Database, definition: Definition) -> pl.DataFrame:
    """Typed rows with their `file_id`, the earliest first."""
    query = sql_file("queries/baseline").format(
        sound_files=sql_file("queries/sound_files"), inputs_table=definition.inputs_table
    )
    limits = {"n_enough": FULL_BASELINE, "n_wanted": MAX_DRIFT_ROWS, "small_group": SMALL_GROUP}
    return definition.typed(db.frame(query, study=definition.study.name, **limits))


def first_sound_files(db: Database, study: str, definition_id: int | None = None) -> pl.DataFrame:
    """Enough for a baseline, with their counts. Of any version, unless one is given."""
    return db.frame(
        f"""SELECT file_id,
            rows_accepted + rows_duplicate + rows_quarantined + rows_excluded AS rows_received
        FROM ({sql_file("queries/sound_files")}) JOIN store.files USING (file_id)
        WHERE definition_id = coalesce($id, definition_id)
        QUALIFY sum(rows_accepted) OVER (ORDER BY file_id) - rows_accepted < $n_enough""",
        study=study,
        id=definition_id,
        small_group=SMALL_GROUP,
        n_enough=FULL_BASELINE,
    )
