"""Errors whose words are safe to log, store and e-mail, because they hold no patient value."""

import contextlib
import errno
import os
import traceback
from collections.abc import Iterator
from pathlib import Path

# For finding a bug. A library's own message may quote a patient, so it is never the default.
SHOW_TRACEBACKS = "CADRISK_TRACEBACK"
# What a network share answers while it reconnects.
_PASSING_ERRNOS = (errno.EIO, errno.ESTALE, errno.EAGAIN, errno.EBUSY)


class CadriskError(Exception):
    """A failure told in our own words: the cause and the next step, never a cell or an id."""


class UsageError(CadriskError):
    """The caller asked for something that does not exist, such as an unknown study."""


class RefusalError(CadriskError):
    """A file is unusable as a whole."""


class TransientError(CadriskError):
    """A fault that may pass, so that the step is worth trying again."""


def may_pass(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in _PASSING_ERRNOS or isinstance(error, ConnectionError | TimeoutError)
    return isinstance(error, TransientError)


def describe(error: BaseException) -> str:
    """Say what went wrong without repeating a library's message, which may quote a row."""
    if isinstance(error, CadriskError):
        return str(error)
    if isinstance(error, OSError) and error.errno:
        where = f": {error.filename}" if error.filename else ""
        return f"{os.strerror(error.errno)}{where}"
    if "No space left on device" in str(error):
        return "No space left on device"
    return f"unexpected {type(error).__name__}{_place(error)}"


@contextlib.contextmanager
def panics_as_errors() -> Iterator[None]:
    """A library in Rust, such as Polars, panics with what no `except Exception` catches."""
    try:
        yield
    except BaseException as error:
        # Each such library has a class of its own by this name.
        if type(error).__name__ != "PanicException":
            raise
        raise CadriskError(describe(error)) from error


@contextlib.contextmanager
def redacted_errors() -> Iterator[None]:
    """Let no error out but ours, and cut it loose from its cause, which a traceback would print."""
    try:
        with panics_as_errors():
            yield
    except Exception as error:
        if os.environ.get(SHOW_TRACEBACKS):
            raise
        kind = UsageError if isinstance(error, UsageError) else CadriskError
        raise (TransientError if may_pass(error) else kind)(describe(error)) from None


def _place(error: BaseException) -> str:
    ours = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if "cad_tasks" in Path(frame.filename).parts
    ]
    if not ours:
        return ""
    return f" in {ours[-1].name} ({Path(ours[-1].filename).name}, line {ours[-1].lineno})"


def nearest(name: str, valid: list[str]) -> str:
    """A hint that names the closest valid spelling, or else all of them."""
    import difflib

    close = difflib.get_close_matches(name, valid, n=1)
    return f"did you mean `{close[0]}`?" if close else f"choose from {', '.join(valid)}."
