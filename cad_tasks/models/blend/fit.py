"""Fits the default learner: a smooth, shrunken logistic regression, plus shallow CatBoost trees."""

from cad_tasks.core.arrays import Floats
from cad_tasks.models.blend.design import build_design, lay_out_axis
from cad_tasks.models.blend.regression import fit_regression
from cad_tasks.models.blend.tables import Blend, cells_of
from cad_tasks.models.blend.trees import boost, fold_trees, hide_gaps, read_trees
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes


def fit_blend(study: Study, matrix: Floats, outcomes: Outcomes, seed: int) -> Blend:
    columns = list(study.predictors.values())
    axes = tuple(map(lay_out_axis, columns, matrix.T))
    cells = cells_of(axes, matrix)
    design = build_design(axes, cells)
    intercept, coefficients = fit_regression(columns, design, outcomes)
    regressed = intercept + design.terms @ coefficients
    booster = boost(hide_gaps(axes, cells, seed), outcomes.event, regressed, seed)
    trees = fold_trees(read_trees(booster) if booster else [], axes)
    return Blend(
        base=intercept + trees.base,
        axes=axes,
        curves=tuple(
            axis.terms @ coefficients[design.owners == position] + trees.curves[position]
            for position, axis in enumerate(axes)
        ),
        imputations=design.imputations(coefficients, len(axes)),
        bins=tuple(trees.bins),
        pairs=tuple(trees.pairs),
    )
