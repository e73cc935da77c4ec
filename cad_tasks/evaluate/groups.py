"""Performance in the parts of a cohort, without giving a small part away by subtraction."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.performance import TOO_FEW, assess
from cad_tasks.evaluate.records import Group, Performance, Timing
from cad_tasks.study.definition import Study
from cad_tasks.study.expressions import expression
from cad_tasks.study.outcomes import Outcomes
from cad_tasks.study.subgroups import subgroups_of

Key = TypeVar("Key")
# Who is in each group of each grouping.
Groupings = dict[str, dict[str, Flags]]

CENTRE = "Centre"
# Each costs a refit, and a study that names centres by file gains one with every file.
MAX_CENTRES = 12


def withheld(sizes: Mapping[Key, int], n_rows: int) -> dict[Key, Performance]:
    """The parts of `n_rows` patients that must not be broken down, each with its size alone.

    The whole is shown too, so a small remainder is hidden in the smallest of the other parts.
    """
    hidden = {
        key: Performance(n_rows=size, note=TOO_FEW)
        for key, size in sizes.items()
        if size <= SMALL_GROUP
    }
    shown = {key: size for key, size in sizes.items() if key not in hidden}
    if shown and 0 < n_rows - sum(shown.values()) <= SMALL_GROUP:
        smallest = min(shown, key=shown.__getitem__)
        note = "not broken down, since ten or fewer other patients could be worked out from it"
        hidden[smallest] = Performance(n_rows=shown[smallest], note=note)
    return hidden


def subgroups(study: Study, rows: pl.DataFrame, risks: Floats, timing: Timing) -> tuple[Group, ...]:
    return assess_groups(
        study, subgroup_members(study, rows), Outcomes.of(study, rows), risks, timing
    )


def assess_groups(
    study: Study, groupings: Groupings, outcomes: Outcomes, risks: Floats, timing: Timing
) -> tuple[Group, ...]:
    groups = []
    for grouping, members in groupings.items():
        hidden = withheld({name: int(who.sum()) for name, who in members.items()}, len(risks))
        for name, who in members.items():
            performance = hidden.get(name) or assess(study, outcomes[who], risks[who], timing)
            groups.append(Group(grouping=grouping, name=name, performance=performance))
    return tuple(groups)


def all_groupings(study: Study, rows: pl.DataFrame) -> Groupings:
    """The study's subgroups, then the centres if there are several."""
    centres = centre_members(rows)
    return subgroup_members(study, rows) | ({CENTRE: centres} if centres else {})


def subgroup_members(study: Study, rows: pl.DataFrame) -> Groupings:
    return {
        grouping: {name: _meets(rows, condition) for name, condition in conditions.items()}
        for grouping, conditions in subgroups_of(study).items()
    }


def centre_members(rows: pl.DataFrame) -> dict[str, Flags]:
    """The largest centres, or none if there is only one."""
    sizes = rows["centre"].drop_nulls().value_counts(name="size")
    if sizes.height < 2:
        return {}
    # A name is a cell's value, so that of a small centre is not shown either.
    large = sizes.filter(pl.col("size") > SMALL_GROUP).top_k(MAX_CENTRES, by=["size", "centre"])
    return {name: rows["centre"].eq_missing(name).to_numpy() for name in large["centre"].sort()}


def _meets(rows: pl.DataFrame, condition: str) -> Flags:
    met = rows.select(expression(condition).fill_null(False)).to_series().to_numpy()
    return np.broadcast_to(met, rows.height)
