"""What a model has seen of each predictor, and which of a patient's values lie outside it."""

import numpy as np

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.models.parts import Part, StoredFloats
from cad_tasks.study.definition import Column


class Seen(Part):
    """One predictor's range in training, and the levels within it that no patient had."""

    lowest: float
    highest: float
    absent_levels: StoredFloats

    def is_unusual(self, values: Floats) -> Flags:
        unusual = (values < self.lowest) | (values > self.highest)
        for level in self.absent_levels:
            unusual |= values == level
        return unusual


def survey(column: Column, values: Floats) -> Seen:
    known = values[~np.isnan(values)]
    return Seen(
        lowest=known.min(initial=np.inf),
        highest=known.max(initial=-np.inf),
        absent_levels=np.setdiff1d(np.arange(len(column.levels)), known),
    )
