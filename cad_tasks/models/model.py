"""A model: a learner fitted on one set of rows, with all that it needs to score a patient."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.models.interval import Interval
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.reasons import top_reasons
from cad_tasks.models.seen import Seen
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix, risk_band

# Bounds the memory that scoring takes, however many rows it is given.
SLICE_ROWS = 65_536


class Scorer(Protocol):
    """Log-odds from a feature matrix: the blend's tables, or any other learner, calibrated."""

    @property
    def base(self) -> float: ...

    def log_odds(self, matrix: Floats) -> Floats: ...

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        """The log-odds, and effects that sum to them from `base`: a row for each predictor."""


@dataclass(frozen=True)
class Model:
    """Each method takes typed rows, and answers row for row."""

    study: Study
    learner: str
    scorer: Scorer
    interval: Interval
    seen: tuple[Seen, ...]

    def risks(self, rows: pl.DataFrame) -> Floats:
        return risk_of(np.concatenate([self.scorer.log_odds(m) for m in self._matrices(rows)]))

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The risk with its interval and band, the missing and unusual inputs, and the reasons."""
        return self._by_slice(rows, self._score)

    def effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`effect_base` and each predictor's effect, which add up to the risk's log-odds."""
        return self._by_slice(rows, self._effects)

    def _matrices(self, rows: pl.DataFrame) -> Iterator[Floats]:
        for start in range(0, max(rows.height, 1), SLICE_ROWS):
            yield feature_matrix(self.study, rows.slice(start, SLICE_ROWS))

    def _by_slice(self, rows: pl.DataFrame, work: Callable[[Floats], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(map(work, self._matrices(rows)))

    def _score(self, matrix: Floats) -> pl.DataFrame:
        log_odds, effects = self.scorer.explain(matrix)
        low, high = self.interval.around(log_odds)
        unusual = [
            seen.is_unusual(values) for seen, values in zip(self.seen, matrix.T, strict=True)
        ]
        risks = pl.DataFrame({"risk": risk_of(log_odds), "risk_low": low, "risk_high": high})
        return risks.with_columns(
            risk_band(self.study, pl.col("risk")),
            self._name_marked(np.isnan(matrix.T)).alias("missing_inputs"),
            self._name_marked(np.array(unusual)).alias("unusual_inputs"),
            *top_reasons(matrix, effects),
        )

    def _effects(self, matrix: Floats) -> pl.DataFrame:
        _, effects = self.scorer.explain(matrix)
        columns = {"effect_base": np.full(len(matrix), self.scorer.base)}
        for name, effect in zip(self.study.predictors, effects, strict=True):
            columns[f"effect_{name}"] = effect
        return pl.DataFrame(columns)

    def _name_marked(self, marks: Flags) -> pl.Series:
        """Each patient's marked predictors, as text that is written once for each pattern."""
        marked = np.flatnonzero(marks.any(axis=0))
        packed = np.ascontiguousarray(np.packbits(marks[:, marked], axis=0).T)
        patterns = packed.view(f"V{packed.shape[1]}").ravel()
        _, examples, which = np.unique(patterns, return_index=True, return_inverse=True)
        names = np.array(list(self.study.predictors))
        texts = [None, *(", ".join(names[marks[:, row]]) for row in marked[examples])]
        choice = np.zeros(marks.shape[1], np.uint32)
        choice[marked] = which + 1
        return pl.Series(texts, dtype=pl.String).gather(choice)
