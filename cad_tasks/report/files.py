"""Tonight's files as a report lists them: a hundred small ones must not make a hundred pages."""

from collections.abc import Sequence
from dataclasses import dataclass

from cad_tasks.core.formats import counted, listed
from cad_tasks.report.facts import BrokenRule, Facts, File

MAX_FAULTY, MAX_CLEAN = 20, 6
RULES_TO_A_FILE = 5
COUNTS = "received", "accepted", "quarantined", "duplicate", "excluded"


@dataclass(frozen=True)
class FileLine:
    name: str
    # None for the line that sums the files which have none of their own.
    role: str | None
    counts: tuple[int, ...]
    is_faulty: bool = False


def file_lines(facts: Facts) -> list[FileLine]:
    """The loaded files: those with a fault first, the worst at the top, then a few of the rest."""
    unexpected = {failed.file_name for failed in facts.failed_expectations}
    loaded = sorted((file for file in facts.files if not file.problem), key=_sound_share)
    faulty = [file for file in loaded if file.quarantined or file.name in unexpected]
    clean = [file for file in loaded if not (file.quarantined or file.name in unexpected)]
    lines = [FileLine(f.name, f.role, _totals([f]), is_faulty=True) for f in faulty[:MAX_FAULTY]]
    lines += [FileLine(f.name, f.role, _totals([f])) for f in clean[:MAX_CLEAN]]
    if others := faulty[MAX_FAULTY:] + clean[MAX_CLEAN:]:
        lines.append(FileLine(counted(len(others), "other file"), None, _totals(others)))
    return lines


def rules_by_file(facts: Facts) -> list[BrokenRule]:
    """Each file's most broken rules, with the files in the order of their table."""
    rules = sorted(facts.broken_rules, key=lambda rule: -rule.n_rows)
    return [
        rule
        for name in dict.fromkeys(line.name for line in file_lines(facts))
        for rule in [rule for rule in rules if rule.file_name == name][:RULES_TO_A_FILE]
    ]


def notes_on(files: Sequence[File]) -> list[tuple[list[str], str]]:
    """Each note once, after the names of the files that it is about."""
    names: dict[str, list[str]] = {}
    for file in (file for file in files if not file.problem):
        extra = f"Extra columns, never used: {listed(file.extra_columns, 30)}"
        for note in [extra] * bool(file.extra_columns) + list(file.notes):
            names.setdefault(note, []).append(file.name)
    return [(about, note) for note, about in names.items()]


def _sound_share(file: File) -> float:
    return 1 - file.quarantined / max(file.received, 1)


def _totals(files: Sequence[File]) -> tuple[int, ...]:
    return tuple(sum(getattr(file, name) for file in files) for name in COUNTS)
