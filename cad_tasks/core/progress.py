"""How long work tells its caller where it stands."""

import sys
from collections.abc import Callable

from cad_tasks.core.escaping import printable

# Takes one short line that holds no patient value.
Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The progress of a caller who does not want any."""


def to_standard_error(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
