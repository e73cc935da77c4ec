"""Each predictor by outcome: box plots for numbers, prevalence and chi-squared for the rest."""

import numpy as np
from scipy.stats import chi2_contingency, mannwhitneyu

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP, Aggregate, Box, box, pool_small_groups, varies
from cad_tasks.study.definition import Column

NOT_RECORDED = "not recorded"


class NumberSummary(Aggregate):
    """A number by outcome. `p_value` is the Mann-Whitney test's."""

    column: str
    label: str
    unit: str
    # Not split by outcome, since the patients with a blank may be a small group.
    n_missing: int
    healthy: Box
    diseased: Box
    p_value: float


class Level(Aggregate):
    """The patients at one level, or at several where small ones had to be pooled."""

    name: str
    n_healthy: int
    n_diseased: int

    @property
    def n(self) -> int:
        return self.n_healthy + self.n_diseased

    @property
    def prevalence(self) -> float:
        return self.n_diseased / self.n


class CategorySummary(Aggregate):
    """A flag or category by outcome. Its levels, blanks included, add up to the cohort.

    The test is Pearson's, without Yates's correction, on the levels as shown but the blanks.
    """

    column: str
    label: str
    levels: tuple[Level, ...]
    chi_squared: float
    p_value: float


def level_groups(column: Column, values: Floats) -> dict[str, Flags]:
    """Who is at each level, with small levels pooled."""
    members = {name: values == code for code, name in enumerate(column.levels or ("no", "yes"))}
    members[NOT_RECORDED] = np.isnan(values)
    return pooled(members)


def pooled(members: dict[str, Flags]) -> dict[str, Flags]:
    pools = pool_small_groups({name: int(within.sum()) for name, within in members.items()})
    return {" or ".join(pool): np.any([members[name] for name in pool], axis=0) for pool in pools}


def summarise_number(
    name: str, column: Column, values: Floats, outcomes: Flags
) -> NumberSummary | None:
    """None where that would describe a small group."""
    known = ~np.isnan(values)
    healthy, diseased = values[known & ~outcomes], values[known & outcomes]
    if min(len(healthy), len(diseased)) <= SMALL_GROUP or not varies(values):
        return None
    return NumberSummary(
        column=name,
        label=column.label,
        unit=column.unit,
        n_missing=int((~known).sum()),
        healthy=box(healthy),
        diseased=box(diseased),
        p_value=mannwhitneyu(healthy, diseased, method="asymptotic").pvalue,
    )


def summarise_category(
    name: str, column: Column, values: Floats, outcomes: Flags
) -> CategorySummary | None:
    """None where that would describe a small group."""
    levels = [
        Level(name=level, n_healthy=(within & ~outcomes).sum(), n_diseased=outcomes[within].sum())
        for level, within in level_groups(column, values).items()
    ]
    table = np.array([(lv.n_healthy, lv.n_diseased) for lv in levels if lv.name != NOT_RECORDED])
    if not varies(values) or len(table) < 2 or table.sum(axis=0).min() <= SMALL_GROUP:
        return None
    test = chi2_contingency(table, correction=False)
    return CategorySummary(
        column=name,
        label=column.label,
        levels=tuple(levels),
        chi_squared=test.statistic,
        p_value=test.pvalue,
    )
