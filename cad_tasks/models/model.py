"""A model: a learner fitted on one set of rows, with all that it needs to score a patient."""

from typing import Self

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.models.blend.tables import Blend
from cad_tasks.models.calibration import Calibration
from cad_tasks.models.interval import Interval
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.patterns import Patterns
from cad_tasks.models.ranges import Range
from cad_tasks.models.reasons import top_reasons
from cad_tasks.models.scorers import Corrected, Scorer
from cad_tasks.models.starting_score import EQUATION, StartingScore
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import feature_matrix, risk_band

# Few enough that a slice's arrays stay in the processor's cache.
SLICE_ROWS = 16_384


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
        slices = _slices(feature_matrix(self.study, rows))
        return np.concatenate(list(map(self.risks_of_matrix, slices)))

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The risk with its interval and band, the doubts about its inputs, and its reasons."""
        matrix = feature_matrix(self.study, rows)
        explained = pl.concat(map(self._with_reasons, _slices(matrix)))
        log_odds = explained["log_odds"].to_numpy()
        blanks = Patterns.of(np.isnan(matrix.T))
        unusual = Patterns.of(np.array(list(map(Range.is_unusual, self.ranges, matrix.T))))
        low, high = self._interval(log_odds, blanks)
        risks = pl.DataFrame(
            {"risk": self._risks(matrix, log_odds), "risk_low": low, "risk_high": high},
            nan_to_null=True,
        )
        return risks.with_columns(
            risk_band(self.study, pl.col("risk")),
            blanks.names(self.study.predictors).alias("missing_inputs"),
            unusual.names(self.study.predictors).alias("unusual_inputs"),
            self._caution(matrix, blanks).alias("caution"),
            *explained.drop("log_odds"),
        )

    def effects(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`effect_base` and each predictor's effect, which add up to the risk's log-odds."""
        return pl.concat(map(self._effects, _slices(feature_matrix(self.study, rows))))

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

    def _calibrated(self, raw_log_odds: Floats) -> Floats:
        return self.calibration.log_odds(raw_log_odds) + self.recent_shift

    def _explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.scorer.explain(matrix)
        return self._calibrated(log_odds), self.calibration.slope * effects

    def _with_reasons(self, matrix: Floats) -> pl.DataFrame:
        log_odds, effects = self._explain(matrix)
        return pl.DataFrame([pl.Series("log_odds", log_odds), *top_reasons(matrix, effects)])

    def _interval(self, log_odds: Floats, blanks: Patterns) -> tuple[Floats, Floats]:
        if self.interval is None:
            return np.full(len(log_odds), np.nan), np.full(len(log_odds), np.nan)
        variance = self.recent_variance + self._variance_of(blanks.marks)[blanks.places]
        below, above = self.interval.margins(log_odds - self.recent_shift, variance)
        return risk_of(log_odds - below), risk_of(log_odds + above)

    def _variance_of(self, marks: Flags) -> Floats:
        """How much the sum of each pattern's marked effects varies from patient to patient."""
        if self.effect_covariance is None:
            return np.zeros(marks.shape[1])
        # Sums of whole multiples of a power of two are exact, so the same in any batch.
        covariance = np.rint(self.effect_covariance * 2**30) / 2**30
        return np.asarray(np.sum(covariance @ marks * marks, axis=0).clip(0))

    def _caution(self, matrix: Floats, blanks: Patterns) -> pl.Expr:
        """A clause that says why this one score is less sure than the others, or null."""
        far = Patterns.of(np.array(list(map(Range.is_far_outside, self.ranges, matrix.T))))
        outside = far.names(self.study.predictors, "it lies far outside the training range of ")
        mostly_blank = pl.Series(self._is_mostly_blank(blanks.marks)[blanks.places])
        return pl.when(mostly_blank).then(pl.lit("it rests mostly on blanks")).otherwise(outside)

    def _is_mostly_blank(self, is_blank: Flags) -> Flags:
        """By count or by weight. A column that is optional, or was always blank, is not missed."""
        columns = zip(self.study.predictors.values(), self.ranges, strict=True)
        is_expected = np.array([not (c.may_be_absent or seen.is_empty) for c, seen in columns])
        is_missed = is_blank & is_expected[:, None]
        by_count = is_missed.sum(axis=0) > is_expected.sum() / 2
        return np.asarray(by_count | (self._variance_of(is_missed) > self._variance_of(~is_blank)))

    def _effects(self, matrix: Floats) -> pl.DataFrame:
        _, effects = self._explain(matrix)
        columns = {"effect_base": self._calibrated(np.full(len(matrix), self.scorer.base))}
        for name, effect in zip(self.study.predictors, effects, strict=True):
            columns[f"effect_{name}"] = effect
        return pl.DataFrame(columns)


def _slices(matrix: Floats) -> list[Floats]:
    return np.split(matrix, range(SLICE_ROWS, len(matrix), SLICE_ROWS))
