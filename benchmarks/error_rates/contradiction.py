"""How often a file is refused for contradicting what is known."""

from itertools import combinations

import polars as pl

from benchmarks.error_rates.cohorts import Spoil
from cad_tasks.evaluate.gate.contradiction import find_contradiction
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study


def share_refused(
    study: Study, cohort: pl.DataFrame, n_known: int, n_new: int, spoil: Spoil, repeats: int
) -> float:
    """The new and the known patients are different ones, drawn from the cohort."""
    refused = 0
    for seed in range(repeats):
        rows = cohort.sample(n_known + n_new, shuffle=True, seed=seed)
        new, known = spoil(rows.head(n_new), seed), rows.slice(n_new)
        refused += find_contradiction(study, new, known) is not None
    return refused / repeats


def centres_refused(centres: dict[str, pl.DataFrame], spoil: Spoil) -> dict[str, list[bool]]:
    """Each UCI centre after every set of the others, the empty set first: every load order."""
    study = load_study("uci")
    refusals: dict[str, list[bool]] = {name: [] for name in centres}
    for name, new in centres.items():
        others = [rows for other, rows in centres.items() if other != name]
        earlier = (some for n in range(len(centres)) for some in combinations(others, n))
        for seed, some in enumerate(earlier):
            reason = find_contradiction(study, spoil(new, seed), pl.concat([new.clear(), *some]))
            refusals[name].append(reason is not None)
    return refusals
