"""What may be said of a group of patients without giving one of them away."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel, ConfigDict

from cad_tasks.core.arrays import Floats

# A group of this many patients or fewer is never broken down.
SMALL_GROUP = 10
# A mean of this many values is nobody's own.
NEIGHBOURS = 5


class Aggregate(BaseModel):
    """Figures about groups of patients, which may travel in a report."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Box(Aggregate):
    """A box plot whose whiskers end at the 5th and 95th percentiles, with no outliers drawn."""

    p5: float
    q1: float
    median: float
    q3: float
    p95: float


def neighbour_means(values: Floats) -> Floats:
    """The mean of each five neighbouring values, in order. A plain percentile is somebody's own."""
    n_neighbours = min(NEIGHBOURS, len(values))
    return np.convolve(np.sort(values), np.ones(n_neighbours), "valid") / n_neighbours


def box(values: Floats) -> Box:
    means = neighbour_means(values)
    ranks = np.array([0.05, 0.25, 0.5, 0.75, 0.95]) * (len(values) - 1) - NEIGHBOURS // 2
    p5, q1, median, q3, p95 = np.interp(ranks, np.arange(len(means)), means)
    return Box(p5=p5, q1=q1, median=median, q3=q3, p95=p95)


def pool_small_groups(sizes: Mapping[str, int]) -> list[list[str]]:
    """Merge the smallest groups until none is small, keeping the given order.

    Leaving a small group out would not hide it: the total less the others gives it back.
    """
    pools = [[name] for name, size in sizes.items() if size]

    def size_of(pool: list[str]) -> int:
        return sum(sizes[name] for name in pool)

    while len(pools) > 1 and min(map(size_of, pools)) <= SMALL_GROUP:
        first, second, *others = sorted(pools, key=size_of)
        pools = [first + second, *others]
    place = list(sizes).index
    return sorted((sorted(pool, key=place) for pool in pools), key=lambda pool: place(pool[0]))


def varies(values: Floats) -> bool:
    """Whether more than a small group differs from the commonest value. Blanks do not count.

    Any statistic of a column that does not would describe those few patients.
    """
    _, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return bool(counts.sum() - counts.max(initial=0) > SMALL_GROUP)
