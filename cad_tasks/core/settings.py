"""A workspace's settings, and the commented `cadrisk.toml` that shows their defaults."""

import json
import textwrap
import zoneinfo
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import tzlocal
from pydantic import Field, field_validator

from cad_tasks.core.errors import nearest
from cad_tasks.core.systems import Destination, Source
from cad_tasks.core.toml_files import Declared, read_toml


class Schedule(Declared):
    """When the night runs. `cadrisk serve` reads the hour and zone as it starts."""

    hour: int = Field(2, ge=0, le=23, description="The hour at which the nightly run starts.")
    time_zone: str = Field(
        "",
        description="A name such as Europe/London. Reports are dated in it. Empty means this "
        "machine's zone.",
    )
    overdue_after_days: float = Field(
        3, gt=0, description="A study's feed is overdue after this long with no file to score."
    )
    lock_wait_seconds: float = Field(
        3600, ge=0, description="How long a writer waits for another one before it gives up."
    )
    keep_documents_days: float = Field(
        0,
        ge=0,
        le=100_000,
        description="Reports and worklists older than this are deleted. 0 keeps them for ever.",
    )
    port: int = Field(
        4200,
        ge=1,
        le=65535,
        description="The Prefect server's loopback port. If it is taken, a free one is used.",
    )

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return zoneinfo.ZoneInfo(self.time_zone or tzlocal.get_localzone_name() or "UTC")

    def local(self, stored: datetime) -> datetime:
        """A stored time, which is in UTC, as the hospital's clocks showed it."""
        return stored.replace(tzinfo=UTC).astimezone(self.zone)

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str) -> str:
        if zone and zone not in (zones := zoneinfo.available_timezones()):
            raise ValueError(f"unknown time zone: {nearest(zone, sorted(zones))}")
        return zone


class Training(Declared):
    """How models are compared."""

    learners: tuple[str, ...] = Field(
        (), description="The learners to cross-validate beside `blend`. Empty means all of them."
    )
    folds: int = Field(10, ge=2, le=20, description="Folds of stratified cross-validation.")
    seed: int = Field(0, ge=0, lt=2**31, description="Fixes the folds and every fit.")
    fit_timeout_seconds: float = Field(
        600, gt=0, description="A fit that takes longer is stopped and recorded as failed."
    )


class Compute(Declared):
    """Where fits and scoring run."""

    cores: int = Field(0, ge=0, description="Worker processes on this machine. 0 means one a core.")
    dask_address: str = Field(
        "",
        description="A Dask scheduler, such as tls://cluster:8786. Patient rows are sent to it. "
        "Empty means this machine alone.",
    )


class Report(Declared):
    """The morning report."""

    calls: int = Field(
        40,
        ge=1,
        le=10_000,
        description="How many patients can be called. The report gives the events expected among "
        "that many of the highest risks.",
    )


class Email(Declared):
    """The morning e-mail. None is sent until there are recipients."""

    recipients: tuple[str, ...] = Field((), description="Who gets the verdict and the PDF.")
    sender: str = Field("cadrisk@localhost", description="The From address.")
    host: str = Field("localhost", description="The SMTP server.")
    port: int = Field(587, ge=1, le=65535, description="Its port.")
    security: Literal["starttls", "tls"] = Field(
        "starttls", description="starttls, or tls from the first byte. Both verify the certificate."
    )
    ca_file: str = Field(
        "", description="The hospital's own certificate authority. Empty means the system's."
    )
    username: str = Field(
        "", description="Empty means no login. The password comes from CADRISK_SMTP_PASSWORD."
    )
    password_secret: str = Field(
        "", description="Or the name of a Prefect Secret block that holds the password."
    )


class Settings(Declared):
    schedule: Schedule = Schedule()
    training: Training = Training()
    compute: Compute = Compute()
    report: Report = Report()
    email: Email = Email()
    sources: tuple[Source, ...] = ()
    destinations: tuple[Destination, ...] = ()

    @field_validator("sources")
    @classmethod
    def _write_different_files(cls, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        if len({(each.study, each.role, each.name) for each in sources}) < len(sources):
            raise ValueError("two of one study and role each need a `name` of their own")
        return sources


_SYSTEMS = """
# A source is read into the inbox before each night, and a destination gets the scores after it.
# Their passwords come from CADRISK_SOURCE_PASSWORD and CADRISK_DESTINATION_PASSWORD.
# [[sources]]
# study = "prevent"
# url = "postgresql+psycopg://reader@warehouse/ehr"
# query = "SELECT * FROM cvd_risk_inputs WHERE updated_at > :since"
#
# [[destinations]]
# url = "postgresql+psycopg://writer@warehouse/analytics"
# table = "cad_latest_scores"
"""


def read_settings(path: Path) -> Settings:
    return read_toml(path, Settings) if path.exists() else Settings()


def default_settings_text() -> str:
    """Every setting at its default, explained."""
    lines = ["# cadrisk's settings. Each value shown is the default."]
    for name, section in Settings():
        if not isinstance(section, Declared):
            continue
        lines += ["", f"# {section.__doc__}", f"[{name}]"]
        for key, field in type(section).model_fields.items():
            lines += [f"# {line}" for line in textwrap.wrap(str(field.description), 96)]
            lines.append(f"{key} = {json.dumps(field.default)}")
    return "\n".join(lines) + "\n" + _SYSTEMS
