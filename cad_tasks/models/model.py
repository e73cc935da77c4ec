"""A model: a learner fitted on one set of rows, with all that it needs to score a patient."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.models.blend.tables import Blend
from cad_tasks.models.calibration import Calibration
from cad_tasks.models.interval import Interval
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.ranges import Range
from cad_tasks.models.reasons import top_reasons
from cad_tasks.models.scorers import Corrected, Scorer
from cad_tasks.models.starting_score import EQUATION, StartingScore
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix, risk_band

# Bounds the memory that scoring takes, however many rows it is given.
SLICE_ROWS = 65_536


class Model(Stored):
    """Each method takes typed rows, and answers row for row."""

    study: Study
    learner: str
    scorer: Scorer
    calibration: Calibration = Calibration()
    # With no outcomes, nothing is known of how far off a risk may be.
    interval: Interval | None
    ranges: tuple[Range, ...]
    # What the newest patients' outcomes add to every log-odds, and the variance of that.
    recent_shift: float = 0.0
    recent_variance: float = 0.0
    # Of the predictors' effects among the training patients. Files of format 1 did not record it.
    effect_covariance: StoredFloats | None = None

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
        """The risk with its interval and band, the doubts about its inputs, and its reasons."""
        return self._by_slice(rows, self._score)

    def effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`effect_base` and each predictor's effect, which add up to the risk's log-odds."""
        return self._by_slice(rows, self._effects)

    @property
    def n_parameters(self) -> float | None:
        """The effective number that were fitted, where the learner can tell."""
        scorer = self.scorer.correction if isinstance(self.scorer, Corrected) else self.scorer
        return scorer.n_parameters if isinstance(scorer, Blend) else None

    def risks_of_matrix(self, matrix: Floats) -> Floats:
        return self._risks(matrix, self._calibrated(self.scorer.log_odds(matrix)))

    def _risks(self, matrix: Floats, log_odds: Floats) -> Floats:
        # By way of its log-odds, a score of just 10% would come back in the band below.
        return (
            self.scorer.risks(matrix)
            if isinstance(self.scorer, StartingScore)
            else risk_of(log_odds)
        )

    def _matrices(self, rows: pl.DataFrame) -> Iterator[Floats]:
        for start in range(0, max(rows.height, 1), SLICE_ROWS):
            yield feature_matrix(self.study, rows.slice(start, SLICE_ROWS))

    def _by_slice(self, rows: pl.DataFrame, work: Callable[[Floats], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(map(work, self._matrices(rows)))

    def _calibrated(self, raw_log_odds: Floats) -> Floats:
        return self.calibration.log_odds(raw_log_odds) + self.recent_shift

    def _explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.scorer.explain(matrix)
        return self._calibrated(log_odds), self.calibration.slope * effects

    def _score(self, matrix: Floats) -> pl.DataFrame:
        log_odds, effects = self._explain(matrix)
        is_blank = np.isnan(matrix.T)
        low, high = self._interval(log_odds, is_blank)
        unusual = np.array(list(map(Range.is_unusual, self.ranges, matrix.T)))
        risks = pl.DataFrame(
            {"risk": self._risks(matrix, log_odds), "risk_low": low, "risk_high": high},
            nan_to_null=True,
        )
        return risks.with_columns(
            risk_band(self.study, pl.col("risk")),
            self._names(is_blank).alias("missing_inputs"),
            self._names(unusual).alias("unusual_inputs"),
            self._caution(matrix).alias("caution"),
            *top_reasons(matrix, effects),
        )

    def _interval(self, log_odds: Floats, is_blank: Flags) -> tuple[Floats, Floats]:
        if self.interval is None:
            return np.full(len(log_odds), np.nan), np.full(len(log_odds), np.nan)
        variance = self.recent_variance + self._variance_of(is_blank)
        below, above = self.interval.margins(log_odds - self.recent_shift, variance)
        return risk_of(log_odds - below), risk_of(log_odds + above)

    def _variance_of(self, marks: Flags) -> Floats:
        """How much the sum of each patient's marked effects varies from patient to patient."""
        variance, marked = np.zeros(marks.shape[1]), np.flatnonzero(marks.any(axis=0))
        if self.effect_covariance is not None:
            # Sums of whole multiples of a power of two are exact, so the same in any batch.
            covariance = np.rint(self.effect_covariance * 2**30) / 2**30
            some = marks[:, marked].astype(np.float64)
            variance[marked] = np.sum(covariance @ some * some, axis=0).clip(0)
        return variance

    def _caution(self, matrix: Floats) -> pl.Expr:
        """A clause that says why this one score is less sure than the others, or null."""
        far = np.array(list(map(Range.is_far_outside, self.ranges, matrix.T)))
        outside = pl.format("it lies far outside the training range of {}", self._names(far))
        mostly_blank = pl.Series(self._is_mostly_blank(np.isnan(matrix.T)))
        return pl.when(mostly_blank).then(pl.lit("it rests mostly on blanks")).otherwise(outside)

    def _is_mostly_blank(self, is_blank: Flags) -> Flags:
        """By count or by weight. A column that is optional, or was always blank, is not missed."""
        columns = zip(self.study.predictors.values(), self.ranges, strict=True)
        is_expected = np.array([not (c.may_be_absent or seen.is_empty) for c, seen in columns])
        is_missed = is_blank & is_expected[:, None]
        mostly = is_missed.sum(axis=0) > is_expected.sum() / 2
        some = np.flatnonzero(is_missed.any(axis=0))
        hidden, shown = self._variance_of(is_missed[:, some]), self._variance_of(~is_blank[:, some])
        mostly[some] |= hidden > shown
        return np.asarray(mostly)

    def _effects(self, matrix: Floats) -> pl.DataFrame:
        _, effects = self._explain(matrix)
        columns = {"effect_base": self._calibrated(np.full(len(matrix), self.scorer.base))}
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
