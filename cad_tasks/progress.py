"""How long work tells its caller where it stands."""

from collections.abc import Callable

# Takes one short line that holds no patient value.
Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The progress of a caller who does not want any."""
