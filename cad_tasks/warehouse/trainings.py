"""Cross-validations: their training rows, leaderboards and out-of-fold predictions."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from cad_tasks.evaluate.gate.champion import Ground

from cad_tasks.core.workspace import Role
from cad_tasks.monitor.periods import MIN_SHARE_KNOWN
from cad_tasks.study.definition import FOLLOW_UP_COLUMNS
from cad_tasks.study.outcomes import horizon_days
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition

# Which row it is, and its outcome as of the horizon.
TRAINING_ROW = "file_id", "row_number", "outcome", "follow_up_days", "died"


@dataclass(frozen=True)
class TrainingRecord:
    """A row of `store.trainings`, where the columns are explained."""

    training_id: int
    study: str
    run_id: int
    definition_id: int
    decision: str
    is_nightly: bool = False
    recipe: str | None = None
    ground: "Ground | None" = None


def outcomes_to_store(definition: Definition, training: pl.DataFrame) -> pl.DataFrame:
    inputs = () if definition.study.has_follow_up else FOLLOW_UP_COLUMNS
    return training.select(name for name in TRAINING_ROW if name not in inputs)


def current_visits(db: Database, definition: Definition, without_file: int = 0) -> pl.DataFrame:
    query = sql_file("queries/current_visits").format(
        inputs_table=definition.inputs_table,
        follow_up=definition.follow_up_in("sent", "sent_in", "received_on"),
    )
    study = definition.study
    visits = definition.typed(db.frame(query, study=study.name, without_file=without_file))
    if not study.has_follow_up:
        return visits
    still_censored = db.frame(
        sql_file("queries/news_of_endings_alone"),
        study=study.name,
        without_file=without_file,
        horizon_days=horizon_days(study),
        min_share_known=MIN_SHARE_KNOWN,
    )
    # A struct, since a visit may have no date, and nulls do not join.
    visit = pl.struct("patient_id", "examined_on").alias("_visit")
    earlier = still_censored.with_columns(visit)
    return visits.with_columns(visit).update(earlier, "_visit", include_nulls=True).drop("_visit")


def rows_of_file(db: Database, definition: Definition, file_id: int) -> pl.DataFrame:
    """The typed rows of one file, but for those that repeat another of its rows."""
    rows = db.frame(
        f"""SELECT patient_id, examined_on, centre, outcome, outcome_on, at_limit, digest,
            {definition.follow_up_in("rows")} inputs.*
        FROM store.rows JOIN {definition.inputs_table} AS inputs
            ON inputs.file_id = source_file_id AND inputs.row_number = source_row_number
        WHERE rows.file_id = $id ORDER BY rows.row_number""",
        id=file_id,
    )
    return definition.typed(rows.unique(["file_id", "row_number"], maintain_order=True))


def rows_with_outcomes(db: Database, definition: Definition, known: pl.DataFrame) -> pl.DataFrame:
    """The typed rows that `known` names by file_id and row_number, each with its outcome."""
    with db.registered(known=known.select(TRAINING_ROW)):
        rows = db.frame(
            f"""SELECT rows.patient_id, rows.examined_on, rows.centre, known.outcome,
                {definition.follow_up_in("known")} NULL::DATE AS outcome_on, rows.digest, inputs.*
            FROM known
            JOIN store.rows USING (file_id, row_number)
            JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)
            ORDER BY inputs.file_id, inputs.row_number"""
        )
    return definition.typed(rows)


def training_rows_of(db: Database, definition: Definition, training_id: int) -> pl.DataFrame:
    known = db.frame("FROM store.training_rows WHERE training_id = $id", id=training_id)
    return rows_with_outcomes(db, definition, known)


def rows_received(
    db: Database, study: str, role: Role, only_file: int | None = None
) -> dict[str, int]:
    """Of a role's loaded files: how many are "valid", and how many each reason set aside."""
    query = sql_file("queries/training_rows_received")
    return dict(db.rows(query, study=study, role=role, only_file=only_file))


def cohort_flow_of(db: Database, training_id: int) -> pl.DataFrame:
    query = "SELECT * EXCLUDE (training_id) FROM store.cohort_flow WHERE training_id = $id"
    return db.frame(query, id=training_id)


def update_cohort_flow(
    db: Database, trained: TrainingRecord, digest: str, flow: pl.DataFrame
) -> None:
    """For a training that is reused, and a champion of its rows: more may have come, unused."""
    same_rows = """SELECT $id UNION SELECT training_id FROM store.models JOIN store.champions
        USING (study, model_id) WHERE study = $study AND starts_with(rows_digest, $digest)"""
    with db.transaction():
        for training_id in db.column(
            same_rows, id=trained.training_id, study=trained.study, digest=digest
        ):
            db.run("DELETE FROM store.cohort_flow WHERE training_id = $id", id=training_id)
            db.append("store.cohort_flow", flow, training_id=training_id)


def next_training_id(db: Database) -> int:
    return db.next_id("store.trainings", "training_id")


def add_empty_training(db: Database, trained: TrainingRecord) -> None:
    db.insert("store.trainings", asdict(trained))


def add_training(
    db: Database,
    trained: TrainingRecord,
    training: pl.DataFrame,
    flow: pl.DataFrame,
    leaderboard: pl.DataFrame,
) -> None:
    add_empty_training(db, trained)
    db.append("store.training_rows", training, training_id=trained.training_id)
    db.append("store.cohort_flow", flow, training_id=trained.training_id)
    if trained.is_nightly:
        db.append("store.leaderboard", leaderboard, training_id=trained.training_id)


def latest_training(db: Database, study: str) -> TrainingRecord | None:
    query = (
        "FROM store.trainings WHERE study = $study AND is_nightly ORDER BY training_id DESC LIMIT 1"
    )
    return db.record(TrainingRecord, query, study=study)


def reopen_decision(db: Database, study: str) -> None:
    """Have the next run decide afresh, although the training rows have not changed."""
    db.run("UPDATE store.trainings SET recipe = NULL WHERE study = $study", study=study)


def leaderboard_of(db: Database, training_id: int) -> pl.DataFrame:
    query = "SELECT * EXCLUDE (training_id) FROM store.leaderboard WHERE training_id = $id"
    return db.frame(f"{query} ORDER BY rank", id=training_id)


def predictions_of(db: Database, training_id: int) -> pl.DataFrame:
    query = """SELECT file_id, row_number, risk FROM store.training_rows
        WHERE training_id = $id AND risk IS NOT NULL"""
    return db.frame(query, id=training_id)


def adopt_predictions(db: Database, training_id: int, frame: pl.DataFrame) -> None:
    """From a file of the first release, which has a column of risks for each trial."""
    for (column,) in db.rows(
        "SELECT learner || if(smote, '_smote', '') FROM store.models WHERE training_id = $id",
        id=training_id,
    ):
        with db.registered(kept=frame.select("file_id", "row_number", "fold", risk=column)):
            db.run(
                """UPDATE store.training_rows AS rows SET fold = kept.fold, risk = kept.risk
                FROM kept WHERE training_id = $id
                    AND rows.file_id = kept.file_id AND rows.row_number = kept.row_number""",
                id=training_id,
            )


def replace_replications(db: Database, figures: pl.DataFrame) -> None:
    """A rerun replaces the figures of its own papers and cohorts, and leaves the others."""
    with db.transaction(), db.registered(figures=figures):
        db.run(
            """DELETE FROM store.replications AS old USING figures
            WHERE old.paper = figures.paper AND old.cohort = figures.cohort;
            INSERT INTO store.replications BY NAME FROM figures"""
        )


def patients_learnt_from(
    db: Database, definition: Definition, training_id: int | None
) -> pl.DataFrame:
    """Each one's key and inputs, even if a later version of the study has set the row aside."""
    rows = db.frame(
        f"""SELECT DISTINCT ON (file_id, row_number) patient_id, inputs.*
        FROM store.training_rows
        JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)
        LEFT JOIN store.patients_sent USING (file_id, row_number)
        WHERE training_rows.training_id = $id""",
        id=training_id,
    )
    return definition.typed(rows)
