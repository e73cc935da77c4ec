"""Keeps a second core busy while a file goes through its steps, batch by batch."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Batch = TypeVar("Batch")


def prefetched(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The same batches. Another thread makes the next while the caller works on this one."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = maker.submit(next, batches, None)
            yield batch


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Another thread does `work` during the block, which ends when both have."""
    with ThreadPoolExecutor(1) as helper:
        done = helper.submit(work)
        yield
        done.result()
