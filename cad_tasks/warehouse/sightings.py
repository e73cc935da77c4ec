"""What the inboxes have held. An unchanged stamp spares reading a file again."""

from dataclasses import asdict, dataclass

import polars as pl

from cad_tasks.core.workspace import Role
from cad_tasks.warehouse.database import Database


@dataclass(frozen=True)
class Sighting:
    """A row of `store.inbox`, where the columns are explained."""

    stamp: str
    sha256: str
    place: str | None
    is_present: bool = True

    @property
    def modified(self) -> str:
        return self.stamp.partition(":")[0]


def sightings_of(db: Database, study: str, role: Role) -> list[Sighting]:
    query = "FROM store.inbox WHERE study = $study AND role = $role"
    return db.records(Sighting, query, study=study, role=role)


def add_sighting(db: Database, study: str, role: Role, sighting: Sighting) -> None:
    db.upsert("store.inbox", asdict(sighting) | {"study": study, "role": role})


def replace_sightings(db: Database, study: str, role: Role, sightings: set[Sighting]) -> None:
    with db.transaction():
        db.run("DELETE FROM store.inbox WHERE study = $s AND role = $r", s=study, r=role)
        if sightings:
            rows = pl.DataFrame(list(sightings), schema_overrides={"place": pl.String})
            db.append("store.inbox", rows, study=study, role=role)
