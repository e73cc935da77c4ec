"""The score that a study starts from, as a scorer: exact, and with effects that add up to it."""

from functools import cached_property
from typing import Literal

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.models.shapley import baseline_shapley
from cad_tasks.models.stored import Stored
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import (
    reference_patient,
    score_columns,
    starting_log_odds,
    starting_risks,
)

# The learner's name of a model that is this score and nothing more.
EQUATION = "equation"


class StartingScore(Stored):
    kind: Literal["starting_score"] = "starting_score"
    study: Study

    @cached_property
    def reference(self) -> Floats:
        return reference_patient(self.study)

    @cached_property
    def base(self) -> float:
        return float(self.log_odds(self.reference[None, :])[0])

    def risks(self, matrix: Floats) -> Floats:
        return starting_risks(self.study, matrix)

    def log_odds(self, matrix: Floats) -> Floats:
        return starting_log_odds(self.study, matrix)

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Blanks change last, as an input may be needed half-way that the patient can do without.

        SCORE2 wants no HbA1c of a patient of 75 with diabetes, but would at the reference's age.
        """
        is_read = np.isin(list(self.study.predictors), score_columns(self.study))
        is_blank = np.isnan(matrix) & is_read
        filled = np.where(is_read & ~is_blank, matrix, self.reference)
        log_odds = self.log_odds(matrix)
        effects = np.nan_to_num(baseline_shapley(self.log_odds, filled, self.reference))
        # What is left is the blanks' doing, and they share it.
        sharers = np.where(is_blank.any(axis=1, keepdims=True), is_blank, is_read).T
        left = log_odds - self.base - effects.sum(axis=0)
        return log_odds, effects + sharers * left / sharers.sum(axis=0)
