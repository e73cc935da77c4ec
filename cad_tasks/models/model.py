"""A model: a learner fitted on one set of rows, with all that it needs to score a patient."""

from collections.abc import Callable, Iterator
from typing import Annotated, Self

import numpy as np
import polars as pl
from pydantic import Field

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.models.blend.tables import Blend
from cad_tasks.models.calibration import Calibration
from cad_tasks.models.fitted_pipeline import FittedPipeline
from cad_tasks.models.interval import Interval
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.ranges import Range
from cad_tasks.models.reasons import top_reasons
from cad_tasks.models.starting_score import EQUATION, StartingScore
from cad_tasks.models.stored import Stored
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix, risk_band

# Bounds the memory that scoring takes, however many rows it is given.
SLICE_ROWS = 65_536

# What a learner fits. Each has `log_odds(matrix)`, and `explain(matrix)`, which also gives the
# effects that lead there from its `base`: a row for each predictor.
Scorer = Annotated[Blend | FittedPipeline | StartingScore, Field(discriminator="kind")]


class Model(Stored):
    """Each method takes typed rows, and answers row for row."""

    study: Study
    learner: str
    scorer: Scorer
    calibration: Calibration = Calibration()
    # With no outcomes, nothing is known of how far off a risk may be.
    interval: Interval | None
    ranges: tuple[Range, ...]

    @classmethod
    def of_starting_score(cls, study: Study) -> Self:
        """The score that the study starts from, which needs no training rows."""
        return cls(
            study=study,
            learner=EQUATION,
            scorer=StartingScore(study=study),
            interval=None,
            ranges=tuple(map(Range.declared, study.predictors.values())),
        )

    def risks(self, rows: pl.DataFrame) -> Floats:
        return np.concatenate([self.risks_of_matrix(matrix) for matrix in self._matrices(rows)])

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The risk with its interval and band, the missing and unusual inputs, and the reasons."""
        return self._by_slice(rows, self._score)

    def effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`effect_base` and each predictor's effect, which add up to the risk's log-odds."""
        return self._by_slice(rows, self._effects)

    def risks_of_matrix(self, matrix: Floats) -> Floats:
        return risk_of(self.calibration.log_odds(self.scorer.log_odds(matrix)))

    def _matrices(self, rows: pl.DataFrame) -> Iterator[Floats]:
        for start in range(0, max(rows.height, 1), SLICE_ROWS):
            yield feature_matrix(self.study, rows.slice(start, SLICE_ROWS))

    def _by_slice(self, rows: pl.DataFrame, work: Callable[[Floats], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(map(work, self._matrices(rows)))

    def _explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.scorer.explain(matrix)
        return self.calibration.log_odds(log_odds), self.calibration.slope * effects

    def _score(self, matrix: Floats) -> pl.DataFrame:
        log_odds, effects = self._explain(matrix)
        unknown = np.full(len(matrix), np.nan)
        low, high = self.interval.around(log_odds) if self.interval else (unknown, unknown)
        unusual = np.array(list(map(Range.is_unusual, self.ranges, matrix.T)))
        risks = pl.DataFrame(
            {"risk": risk_of(log_odds), "risk_low": low, "risk_high": high}, nan_to_null=True
        )
        return risks.with_columns(
            risk_band(self.study, pl.col("risk")),
            self._names(np.isnan(matrix.T)).alias("missing_inputs"),
            self._names(unusual).alias("unusual_inputs"),
            *top_reasons(matrix, effects),
        )

    def _effects(self, matrix: Floats) -> pl.DataFrame:
        _, effects = self._explain(matrix)
        columns = {"effect_base": self.calibration.log_odds(np.full(len(matrix), self.scorer.base))}
        for name, effect in zip(self.study.predictors, effects, strict=True):
            columns[f"effect_{name}"] = effect
        return pl.DataFrame(columns)

    def _names(self, marks: Flags) -> pl.Series:
        """Each patient's marked predictors with commas between them, or null if there are none."""
        marked = np.flatnonzero(marks.any(axis=0))
        columns = pl.DataFrame(dict(zip(self.study.predictors, marks[:, marked], strict=True)))
        names = [pl.when(name).then(pl.lit(name)) for name in columns.columns]
        texts = columns.select(pl.concat_str(names, separator=", ", ignore_nulls=True)).to_series()
        return pl.repeat(None, marks.shape[1], dtype=pl.String, eager=True).scatter(marked, texts)
