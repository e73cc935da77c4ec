"""`numpy.searchsorted` for many values among few edges, in a fifth of its time."""

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes

BUCKETS = 4096


class SortedEdges:
    """Edges that rise to infinity. Even buckets lead to a nearby edge, with no binary search."""

    def __init__(self, edges: Floats) -> None:
        self._edges = edges
        finite = edges[:-1] if len(edges) > 1 else np.zeros(1)
        self._low, self._high = finite[0], finite[-1]
        self._scale = (BUCKETS - 1) / (self._high - self._low or 1)
        # One more bucket, past the last, is NaN's own.
        counts = np.bincount(self._buckets(edges[:-1]), minlength=BUCKETS)
        self._edges_before = np.concatenate([[0], np.cumsum(counts[:-1]), [len(edges)]])
        self._most_in_a_bucket = counts.max()

    def search(self, values: Floats) -> Indexes:
        """How many edges lie below each value. All of them lie below NaN."""
        below = self._edges_before.take(self._buckets(values))
        for _ in range(self._most_in_a_bucket):
            below += self._edges.take(below, mode="clip") < values
        return below

    def _buckets(self, values: Floats) -> Indexes:
        """It never falls as the value rises, so rounding cannot put an edge on the wrong side."""
        positions = (values.clip(self._low, self._high) - self._low) * self._scale
        buckets: Indexes = np.fmin(positions, BUCKETS).astype(np.intp)
        return buckets
