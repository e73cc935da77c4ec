"""Finds what has been delivered to an inbox since the last run."""

import dataclasses
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cad_tasks.core.workspace import Role
from cad_tasks.ingest.inbox import sha256_of, stamp_of, waiting_files
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import files, sightings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.sightings import Sighting


@dataclass(frozen=True)
class Arrival:
    """A file on disk, as it stood when its content was hashed."""

    path: Path
    stamp: str
    sha256: str
    # A digest of its path in the inbox, which may hold a name. None for a file given to a command.
    place: str | None = None
    # It was left in the inbox, and is read again only because its study has changed.
    is_retried: bool = False

    @classmethod
    def at(cls, path: Path) -> "Arrival":
        return cls(path, stamp_of(path), sha256_of(path))

    @property
    def name(self) -> str:
        """A name on disk need not be valid text."""
        return os.fsencode(self.path.name).decode(errors="replace")

    @property
    def sighting(self) -> Sighting:
        return Sighting(self.stamp, self.sha256, self.place)


def new_arrivals(run: Run, definition: Definition, role: Role) -> list[Arrival]:
    """The files just delivered, and those that another version of the study refused unread.

    Call `note_received` for each once it is dealt with. Until then it stays new.
    """
    study = definition.study.name
    before = sightings.sightings_of(run.db, study, role)
    arrivals = list(_arrivals(run, study, role, {seen.stamp: seen.sha256 for seen in before}))
    settled = {
        sha256
        for sha256, file in files.files_by_content(run.db, study, role).items()
        # A file whose cells were kept is tried again from those.
        if file.cells or file.definition_id == definition.definition_id
    }
    history = _History(before, arrivals)
    left = {each for each in arrivals if history.accounts_for(each)}
    old = {each for each in left if each.sha256 in settled}
    if (seen := history.with_present(old)) != set(before):
        sightings.replace_sightings(run.db, study, role, seen)
    return [dataclasses.replace(a, is_retried=a in left) for a in arrivals if a not in old]


def note_received(run: Run, study: str, role: Role, arrival: Arrival) -> None:
    sightings.add_sighting(run.db, study, role, arrival.sighting)


class _History:
    """Tells content that is sent again from a file that was left, moved or restored."""

    def __init__(self, before: list[Sighting], arrivals: list[Arrival]) -> None:
        self._content_at = {arrival.place: arrival.sha256 for arrival in arrivals}
        self._by_content: dict[str, list[Sighting]] = {}
        for seen in before:
            self._by_content.setdefault(seen.sha256, []).append(seen)

    def accounts_for(self, arrival: Arrival) -> bool:
        for seen in self._by_content.get(arrival.sha256, []):
            is_same_place = seen.place in (arrival.place, None)
            was_copied = not is_same_place and self._content_at.get(seen.place) == seen.sha256
            is_same_age = seen.modified == arrival.sighting.modified
            if (is_same_place and seen.is_present) or (is_same_age and not was_copied):
                return True
        return False

    def with_present(self, arrivals: set[Arrival]) -> set[Sighting]:
        """A file that has gone is remembered, as its share may only be offline tonight."""
        gone = [
            dataclasses.replace(seen, is_present=False)
            for same_content in self._by_content.values()
            for seen in same_content
            if seen.place not in self._content_at
        ]
        present = [arrival.sighting for arrival in arrivals]
        return set({seen.stamp: seen for seen in (*gone, *present)}.values())


def _arrivals(run: Run, study: str, role: Role, known: dict[str, str]) -> Iterator[Arrival]:
    """Until a file is read, nobody can tell whether its name is a patient's, so none is told."""
    folder = run.workspace.inbox / study
    inbox, hint = waiting_files(folder, role), "`cadrisk status` names it"
    for _ in inbox.still_being_written:
        run.progress(f"{study}: a {role} file is still being written, and waits; {hint}")
    for path in inbox.ready:
        place = hashlib.sha256(os.fsencode(path.relative_to(folder))).hexdigest()
        try:
            stamp = stamp_of(path)
            yield Arrival(path, stamp, known.get(stamp) or sha256_of(path), place)
        except OSError as error:
            run.fail(study, "load", f"{error.strerror}; {hint}", doing=f"read a {role} file")
