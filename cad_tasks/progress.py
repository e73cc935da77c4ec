"""How long work tells its caller where it stands."""

import sys
from collections.abc import Callable

# Takes one short line that holds no patient value.
Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The progress of a caller who does not want any."""


def to_standard_error(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A file's name or cell may hold codes that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
