"""What a learner fits: a scorer, which turns a feature matrix into log-odds.

Each has `log_odds(matrix)`, and `explain(matrix)`, which also gives the effects that lead there
from its `base`: a row for each predictor.
"""

from typing import Annotated, Literal

from pydantic import Field

from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.tables import Blend
from cad_tasks.models.calibration import Calibration
from cad_tasks.models.fitted_pipeline import FittedPipeline
from cad_tasks.models.starting_score import StartingScore
from cad_tasks.models.stored import Stored


class Corrected(Stored):
    """A starting score, times a slope, plus a blend of what the local outcomes say it misses."""

    kind: Literal["corrected"] = "corrected"
    start: "Scorer"
    slope: float
    correction: Blend

    @property
    def base(self) -> float:
        return self.slope * self.start.base + self.correction.base

    def log_odds(self, matrix: Floats) -> Floats:
        return self.slope * self.start.log_odds(matrix) + self.correction.log_odds(matrix)

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.start.explain(matrix)
        added_log_odds, added_effects = self.correction.explain(matrix)
        return self.slope * log_odds + added_log_odds, self.slope * effects + added_effects


class Calibrated(Stored):
    """Another model's scorer with its calibration, as a starting point."""

    kind: Literal["calibrated"] = "calibrated"
    scorer: "Scorer"
    calibration: Calibration

    @property
    def base(self) -> float:
        return self.calibration.intercept + self.calibration.slope * self.scorer.base

    def log_odds(self, matrix: Floats) -> Floats:
        return self.calibration.log_odds(self.scorer.log_odds(matrix))

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.scorer.explain(matrix)
        return self.calibration.log_odds(log_odds), self.calibration.slope * effects


Scorer = Annotated[
    Blend | Calibrated | Corrected | FittedPipeline | StartingScore, Field(discriminator="kind")
]
