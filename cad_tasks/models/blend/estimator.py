"""The default learner: a smooth, shrunken logistic regression, plus shallow CatBoost trees."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.axes import cells_of
from cad_tasks.models.blend.regression import fit_regression
from cad_tasks.models.blend.tables import StandIn, Tables
from cad_tasks.models.blend.terms import Design, build_design, lay_out_axis
from cad_tasks.models.blend.trees import boost, fold_trees, hide_gaps, read_trees
from cad_tasks.models.logistic import risk_of
from cad_tasks.study.definition import Study


class Blend(ClassifierMixin, BaseEstimator):
    """A classifier on the study's feature matrix. All that it learns is in `tables_`."""

    def __init__(self, study: Study, seed: int) -> None:
        self.study = study
        self.seed = seed

    def fit(self, X: Floats, y: ArrayLike) -> Self:
        columns, outcomes = list(self.study.predictors.values()), np.asarray(y, bool)
        axes = tuple(map(lay_out_axis, columns, X.T))
        cells = cells_of(axes, X)
        design = build_design(axes, cells)
        intercept, coefficients = fit_regression(columns, axes, design, outcomes)
        regressed = intercept + design.terms @ coefficients
        booster = boost(hide_gaps(axes, cells, self.seed), outcomes, regressed, self.seed)
        trees = fold_trees(read_trees(booster) if booster else [], axes)
        self.classes_ = np.array([0, 1])
        self.tables_ = Tables(
            base=intercept + trees.base,
            axes=axes,
            curves=tuple(
                axis.terms @ coefficients[design.owners == position] + trees.curves[position]
                for position, axis in enumerate(axes)
            ),
            stand_ins=_stand_ins(design, coefficients, len(axes)),
            bins=tuple(trees.bins),
            pairs=tuple(trees.pairs),
        )
        return self

    def predict_proba(self, X: Floats) -> Floats:
        risks = risk_of(self.tables_.log_odds(X))
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Floats) -> NDArray[np.int64]:
        return (self.tables_.log_odds(X) >= 0).astype(np.int64)


def _stand_ins(design: Design, coefficients: Floats, predictors: int) -> tuple[StandIn, ...]:
    """Turn the stand-ins for a predictor's terms into one for its whole effect."""
    owned = [design.owners == position for position in range(predictors)]
    stand_ins = []
    for own in owned:
        weights = design.weights[:, own] @ coefficients[own]
        constant = design.constants[own] @ coefficients[own]
        stand_ins.append(StandIn(constant=constant, weights=tuple(weights[o] for o in owned)))
    return tuple(stand_ins)
