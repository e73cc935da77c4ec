"""The papers' views of the data, for any study."""

from typing import Literal

import numpy as np
import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP, Aggregate, varies
from cad_tasks.evaluate.cohort.characteristics import (
    CategorySummary,
    NumberSummary,
    summarise_category,
    summarise_number,
)
from cad_tasks.evaluate.cohort.correlation import Correlations, correlate
from cad_tasks.evaluate.cohort.importance import Effect, Importance, rank_predictors, shap_summary
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes

# Past these sizes a random sample stands in: for the tables, and for whatever compares columns.
MAX_TABULATED = 100_000
MAX_MODELLED = 5_000


class CohortDescription(Aggregate):
    """A cohort in aggregates. Any part may be empty, and `notes` then says why."""

    # Of the stored JSON. Raise it with any change that a migration must bring old JSON through.
    version: Literal[2] = 2
    # The patients that `numbers` and `categories` describe.
    n_rows: int
    # None where either outcome is a small group.
    n_events: int | None = None
    numbers: tuple[NumberSummary, ...] = ()
    categories: tuple[CategorySummary, ...] = ()
    correlations: Correlations = Correlations()
    importance: tuple[Importance, ...] = ()
    effects: tuple[Effect, ...] = ()
    notes: tuple[str, ...] = ()


def describe_cohort(study: Study, training: pl.DataFrame, seed: int) -> CohortDescription:
    """Describe the training rows, leaving out whatever would break a small group down."""
    rows = _at_most(MAX_TABULATED, training, seed)
    outcomes = rows["outcome"].to_numpy()
    if min(outcomes.sum(), (~outcomes).sum()) <= SMALL_GROUP:
        note = f"A description needs more than {SMALL_GROUP} patients with each outcome."
        return CohortDescription(n_rows=rows.height, notes=(note,))

    summaries = {
        name: (summarise_number if column.type == "number" else summarise_category)(
            name, column, values, outcomes
        )
        for (name, column), values in zip(
            study.predictors.items(), feature_matrix(study, rows).T, strict=True
        )
    }
    withheld = [study.columns[name].label for name, summary in summaries.items() if not summary]
    described = CohortDescription(
        n_rows=rows.height,
        n_events=outcomes.sum(),
        numbers=tuple(s for s in summaries.values() if isinstance(s, NumberSummary)),
        categories=tuple(s for s in summaries.values() if isinstance(s, CategorySummary)),
        notes=_notes(training.height, withheld, Outcomes.of(study, rows).censored.any()),
    )
    shown = [summary is not None for summary in summaries.values()]
    return described.model_copy(
        update=_compare_columns(study, _at_most(MAX_MODELLED, rows, seed), shown, seed)
    )


def _compare_columns(
    study: Study, rows: pl.DataFrame, shown: list[bool], seed: int
) -> dict[str, object]:
    matrix, outcomes = feature_matrix(study, rows), rows["outcome"].to_numpy()
    usable = np.array(shown) & [varies(values) for values in matrix.T]
    if not usable.any() or not varies(outcomes.astype(float)):
        return {}
    columns = [column for column, use in zip(study.predictors.values(), usable, strict=True) if use]
    matrix = matrix[:, usable]
    return {
        "correlations": correlate(columns, matrix, outcomes),
        "importance": rank_predictors(columns, matrix, outcomes, seed),
        "effects": shap_summary(columns, matrix, outcomes, seed),
    }


def _at_most(size: int, rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return rows.sample(size, seed=seed) if rows.height > size else rows


def _notes(n_rows: int, withheld: list[str], is_unfinished: np.bool_) -> tuple[str, ...]:
    notes = []
    if is_unfinished:
        notes.append("Follow-up is unfinished, so these are the events so far, and not risks.")
    if n_rows > MAX_TABULATED:
        notes.append(f"The tables describe a random {MAX_TABULATED:,} of {n_rows:,} patients.")
    if n_rows > MAX_MODELLED:
        notes.append(f"Correlations and rankings come from a random {MAX_MODELLED:,} patients.")
    if withheld:
        notes.append(
            f"Left out, as they would describe {SMALL_GROUP} patients or fewer: "
            f"{', '.join(withheld)}."
        )
    return tuple(notes)
