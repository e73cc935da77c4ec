"""The settings that name a hospital's own systems: `[[sources]]` and `[[destinations]]`."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, StringConstraints, model_validator

from cad_tasks.core.toml_files import Declared
from cad_tasks.core.workspace import Role

CohortFormat = Literal["omop", "fhir"]
IdColumn = Literal["person_id", "person_source_value"]

# After the user's name, or as a parameter, or inside an ODBC connection string.
_PASSWORD = re.compile(r"^[\w+]+://[^:/@]*:[^@]*@|[?&;](password|pwd)=|%3Bpwd%3D", re.IGNORECASE)


def _without_password(url: str) -> str:
    if _PASSWORD.search(url):
        raise ValueError("must hold no password, which belongs in the environment")
    return url


@dataclass(frozen=True)
class Address:
    url: str
    # Where a relative path starts.
    folder: Path
    password: str | None = field(default=None, repr=False)


class System(Declared):
    """A database by SQLAlchemy's URL or, for a cohort, a folder by its path."""

    url: Annotated[str, AfterValidator(_without_password)]
    db_schema: str | None = None
    password_variable: str
    # The name of a Prefect Secret block, which is read in place of the variable.
    password_secret: str = ""

    @property
    def is_database(self) -> bool:
        return "://" in self.url

    def address(self, folder: Path, secret: str | None = None) -> Address:
        return Address(self.url, folder, secret or os.environ.get(self.password_variable))


class Source(System):
    password_variable: str = "CADRISK_SOURCE_PASSWORD"
    study: Annotated[str, StringConstraints(pattern=r"^\w+$")]
    role: Role = "scoring"
    # It begins the name of each file that the source writes.
    name: Annotated[str, StringConstraints(pattern=r"^[a-z][a-z_]{0,39}$")] = "source"
    query: str | None = None
    format: CohortFormat | None = None
    # A cohort's index date. By default, the night's own.
    on: date | None = None
    id_column: IdColumn | None = None

    @property
    def key(self) -> str:
        """What `:since` belongs to. A changed query has fetched nothing yet."""
        asked = self.model_dump_json(include={"study", "role", "url", "query", "format", "on"})
        return hashlib.sha256(asked.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.query is None) == (self.format is None):
            raise ValueError("needs either a `query` or a `format`")
        if self.query and (self.on or self.id_column or self.db_schema):
            raise ValueError("`on`, `id_column` and `db_schema` go with a `format`")
        if self.query and not self.is_database:
            raise ValueError("a `query` needs a database's `url`, as in sqlite:///records.db")
        if self.format == "fhir" and self.is_database:
            raise ValueError("FHIR is read from a folder, so `url` must be the export's path")
        if self.format and self.role != "scoring" and not self.on:
            raise ValueError("a cohort with outcomes needs its index date, as in on = 2014-01-01")
        return self


class Destination(System):
    password_variable: str = "CADRISK_DESTINATION_PASSWORD"
    table: str
    # By default, every study's patients.
    study: str | None = None
