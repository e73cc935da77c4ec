"""What acting on the risks would do: whose events it finds, and whom it moves between bands."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy import stats

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.groups import all_groupings, withheld
from cad_tasks.evaluate.metrics import effective_size, has_one_class, proportion
from cad_tasks.evaluate.performance import band_edges
from cad_tasks.evaluate.records import BandMove, Estimate, Sensitivities
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.study.outcomes import Outcomes

# Over all the groupings and thresholds together.
ALPHA = 0.05


def sensitivities(study: Study, rows: pl.DataFrame, risks: Floats) -> tuple[Sensitivities, ...]:
    """For each grouping and each edge of the bands that the curves may be cut at."""
    outcomes = Outcomes.of(study, rows)
    cuts = {row.threshold for row in trace_curves(study, outcomes, risks).thresholds}
    found = [
        _sensitivities(grouping, members, outcomes, risks, edge)
        for grouping, members in all_groupings(study, rows).items()
        for edge in band_edges(study)
        if edge in cuts
    ]
    # Bonferroni's correction.
    level = ALPHA / max(sum(each.p_value is not None for each in found), 1)
    return tuple(
        each.model_copy(update={"differs": each.p_value is not None and each.p_value < level})
        for each in found
    )


def band_moves(
    study: Study, outcomes: Outcomes, before: Floats, after: Floats
) -> tuple[BandMove, ...]:
    """A reclassification table, pooled so that few of its cells are small."""
    old, new, top = _bands(study, before), _bands(study, after), len(study.risk_bands) - 1
    highest = study.risk_bands[top].name
    moves = {
        f"up into the {highest} band": (old < top) & (new == top),
        "up into another band": (old < new) & (new < top),
        "in the same band": old == new,
        "down from another band": (old > new) & (old < top),
        f"down from the {highest} band": (old == top) & (new < top),
    }
    sizes = {name: int(who.sum()) for name, who in moves.items() if who.any()}
    hidden, events = withheld(sizes, len(outcomes)), outcomes.weights * outcomes.event
    return tuple(
        BandMove(
            name=name, n_rows=size, n_events=None if name in hidden else events[moves[name]].sum()
        )
        for name, size in sizes.items()
    )


def _bands(study: Study, risks: Floats) -> Floats:
    bands = pl.DataFrame({"risk": risks}).select(risk_band(study, pl.col("risk")).to_physical())
    return bands.to_series().to_numpy()


def _sensitivities(
    grouping: str, members: Mapping[str, Flags], outcomes: Outcomes, risks: Floats, threshold: float
) -> Sensitivities:
    events = {name: outcomes.weights * (outcomes.event & who) for name, who in members.items()}
    sizes = {name: int(np.count_nonzero(weights)) for name, weights in events.items()}
    hidden, flagged = withheld(sizes, outcomes.n_events), risks >= threshold
    shown = {name: weights for name, weights in events.items() if name not in hidden}
    return Sensitivities(
        grouping=grouping,
        threshold=threshold,
        groups={
            name: Estimate.of(proportion(flagged, shown[name])) if name in shown else None
            for name in members
        },
        p_value=_p_value_of_equal_shares(flagged, list(shown.values())),
    )


def _p_value_of_equal_shares(hits: Flags, groups: Sequence[Floats]) -> float | None:
    """Pearson's chi-squared test, with each group of weights counted at its effective size."""
    memberships = np.count_nonzero(groups, axis=0)
    if len(groups) < 2 or memberships.max() > 1 or has_one_class(hits[memberships > 0]):
        return None
    shares = np.array([np.average(hits, weights=weights) for weights in groups])
    sizes = np.array([effective_size(hits, weights) for weights in groups])
    table = [sizes * shares, sizes * (1 - shares)]
    return float(stats.chi2_contingency(table, correction=False).pvalue)
