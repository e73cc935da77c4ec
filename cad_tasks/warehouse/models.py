"""The record of each model, of its validations, and of which one is each study's champion."""

from dataclasses import asdict, dataclass
from datetime import datetime

from cad_tasks.core.errors import UsageError
from cad_tasks.warehouse.database import Database, now


@dataclass(frozen=True)
class ModelRecord:
    """A row of `store.models`, where the columns are explained."""

    model_id: int
    study: str
    training_id: int
    definition_id: int
    run_id: int
    fitted_at: datetime
    learner: str
    decision: str
    sha256: str
    auc: float | None
    log_loss: float | None
    evidence: str | None
    description: str | None
    settings: str
    libraries: str
    rows_digest: str
    n_rows: int = 0
    n_events: int = 0
    smote: bool = False
    is_rebuilt: bool = False
    holds_patients: bool = False
    is_public: bool = False
    is_synthetic: bool = False
    replaced_model_id: int | None = None
    imported_at: datetime | None = None
    start_model_id: int | None = None

    @property
    def has_rows_here(self) -> bool:
        """Unlike an equation or an imported model, so it can be refitted."""
        return self.n_rows > 0 and self.imported_at is None


@dataclass(frozen=True)
class ChampionRecord:
    """A row of `store.champions`, where the columns are explained."""

    study: str
    model_id: int
    is_pinned: bool
    gate_model_id: int | None


def model_by_id(db: Database, model_id: int | None) -> ModelRecord | None:
    return db.record(ModelRecord, "FROM store.models WHERE model_id = $id", id=model_id)


def model_named(db: Database, model_id: int | str, study: str | None = None) -> ModelRecord:
    """A model that must exist, and be of `study` if that is given."""
    text = str(model_id)
    model = model_by_id(db, int(text)) if text.isdecimal() and len(text) < 10 else None
    if model is None or study not in (None, model.study):
        whose = f"`{study}` has" if study else "There is"
        raise UsageError(f"{whose} no model {text}. `cadrisk models list` shows them.")
    return model


def champion_record(db: Database, study: str) -> ChampionRecord | None:
    return db.record(ChampionRecord, "FROM store.champions WHERE study = $study", study=study)


def champion_of(db: Database, study: str) -> ModelRecord | None:
    champion = champion_record(db, study)
    return model_by_id(db, champion.model_id) if champion else None


def imported_as(db: Database, definition_id: int, digest: str) -> ModelRecord | None:
    query = "FROM store.models WHERE definition_id = $id AND rows_digest = $digest"
    return db.record(ModelRecord, query, id=definition_id, digest=digest)


def start_of(db: Database, study: str) -> ModelRecord | None:
    query = "SELECT model_id FROM store.starts WHERE study = $study"
    return model_by_id(db, db.value(query, study=study))


def save_start(db: Database, study: str, model_id: int) -> None:
    db.upsert("store.starts", {"study": study, "model_id": model_id})


def remove_start(db: Database, study: str) -> None:
    db.run("DELETE FROM store.starts WHERE study = $study", study=study)


def next_model_id(db: Database) -> int:
    return db.next_id("store.models", "model_id")


def model_ids(db: Database) -> list[int]:
    return db.column("SELECT model_id FROM store.models")


def add_model(db: Database, model: ModelRecord) -> None:
    db.insert("store.models", asdict(model))


def record_sha256(db: Database, model_id: int, sha256: str) -> None:
    db.update("store.models", "model_id", model_id=model_id, sha256=sha256)


def save_champion(db: Database, champion: ChampionRecord) -> None:
    db.upsert("store.champions", asdict(champion))


def remove_champion(db: Database, study: str) -> None:
    db.run("DELETE FROM store.champions WHERE study = $study", study=study)


def record_replacement(db: Database, model_id: int, replaced_model_id: int | None) -> None:
    db.update("store.models", "model_id", model_id=model_id, replaced_model_id=replaced_model_id)


def substitute_champion(db: Database, old_model_id: int, new_model_id: int) -> None:
    """The new model takes the old one's place as champion, and as the gate's choice if it was."""
    db.run(
        """UPDATE store.champions
        SET model_id = $new, gate_model_id = if(gate_model_id = $old, $new, gate_model_id)
        WHERE model_id = $old""",
        old=old_model_id,
        new=new_model_id,
    )


def next_validation_id(db: Database) -> int:
    return db.next_id("store.validations", "validation_id")


def add_validation(db: Database, **row: object) -> None:
    db.insert("store.validations", row | {"validated_at": now()})
