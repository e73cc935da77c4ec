"""Finds what is new in an inbox. A file is known by its content, whatever it is called."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cad_tasks.core.errors import describe
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.inbox import sha256_of, stamp_of, waiting_files
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import files
from cad_tasks.warehouse.definitions import Definition


@dataclass(frozen=True)
class Arrival:
    """A file on disk, as it stood when its content was hashed."""

    path: Path
    stamp: str
    sha256: str

    @classmethod
    def at(cls, path: Path) -> "Arrival":
        return cls(path, stamp_of(path), sha256_of(path))

    @property
    def name(self) -> str:
        """A name on disk need not be valid text."""
        return os.fsencode(self.path.name).decode(errors="replace")


def new_arrivals(run: Run, definition: Definition, role: Role) -> list[Arrival]:
    """The files never seen before, and those refused under another version of the study."""
    study = definition.study.name
    arrivals = list(_arrivals(run, study, role))
    settled = {
        sha256
        for sha256, file in files.files_by_content(run.db, study, role).items()
        # A file whose cells were kept is tried again from those.
        if file.cells or file.definition_id == definition.definition_id
    }
    new: dict[str, Arrival] = {}
    for arrival in arrivals:
        if arrival.sha256 not in settled:
            new.setdefault(arrival.sha256, arrival)
    return list(new.values())


def _arrivals(run: Run, study: str, role: Role) -> Iterator[Arrival]:
    inbox = waiting_files(run.workspace.inbox / study, role)
    for path in inbox.still_being_written:
        run.progress(f"{study}: {path.name} is still being written, and waits for the next run")
    known = files.known_stamps(run.db, study, role)
    seen = {}
    for path in inbox.ready:
        try:
            stamp = stamp_of(path)
            arrival = Arrival(path, stamp, known[stamp]) if stamp in known else Arrival.at(path)
        except OSError as error:
            run.fail(study, "load", describe(error), doing=f"read {path.name}")
        else:
            seen[arrival.stamp] = arrival.sha256
            yield arrival
    if seen != known:
        files.save_stamps(run.db, study, role, seen)
