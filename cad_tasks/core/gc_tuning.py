"""A setting for the processes that cadrisk starts, and not for programs that import it."""

import atexit
import gc


def raise_gc_threshold() -> None:
    """Large libraries make millions of lasting objects as they load, and little garbage.

    Python's default of looking through them every 700 allocations, and again on the way out,
    adds about half to the time that importing Great Expectations or Prefect takes.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
