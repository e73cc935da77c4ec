"""Fits the default learner: a shrunken regression with proven products, stacked with CatBoost."""

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.design import build_design, is_nominal, lay_out_axis
from cad_tasks.models.blend.products import add_products
from cad_tasks.models.blend.regression import FIRST_TERM, Start, fit_regression
from cad_tasks.models.blend.tables import Blend, Product, cells_of
from cad_tasks.models.blend.tree_tables import tabulate
from cad_tasks.models.blend.trees import boost
from cad_tasks.models.learners.preparation import with_gaps_hidden
from cad_tasks.models.scorers import Corrected, Scorer
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes


def fit_blend(study: Study, matrix: Floats, outcomes: Outcomes, seed: int) -> Blend:
    nothing = Start(np.zeros(len(matrix)), reads=())
    return _fit(study, matrix, outcomes, seed, nothing)[0]


def fit_correction(
    study: Study, matrix: Floats, outcomes: Outcomes, seed: int, start: Scorer, reads: list[str]
) -> Corrected:
    """`start` must give every patient a risk, from the predictors that `reads` names."""
    known = Start(start.log_odds(matrix), tuple(reads))
    correction, slope = _fit(study, matrix, outcomes, seed, known)
    return Corrected(start=start, slope=slope, correction=correction)


def _fit(
    study: Study, matrix: Floats, outcomes: Outcomes, seed: int, start: Start
) -> tuple[Blend, float]:
    """The tables, and what the starting log-odds are multiplied by."""
    columns = list(study.predictors.values())
    axes = tuple(map(lay_out_axis, columns, matrix.T))
    cells = cells_of(axes, matrix)
    design = build_design(axes, cells)
    regression = fit_regression(study, design, outcomes, start)

    # Products and trees would learn to spot any fixed filling of the blanks.
    filled = with_gaps_hidden(np.column_stack(cells), np.isnan(matrix), seed)
    curves = design.curves(axes, regression.coefficients[FIRST_TERM:])
    scores = [
        _standardised(curve if is_nominal(column) else axis.terms.sum(axis=1), own)
        for column, axis, curve, own in zip(columns, axes, curves, filled.T, strict=True)
    ]
    regression, products = add_products(
        regression, np.column_stack(list(map(np.take, scores, filled.T)))
    )
    boosted = boost(regression, filled, seed)
    trees_base, trees = tabulate(boosted.booster, boosted.weight, axes, filled)

    (level, slope), of_terms, of_products = np.split(
        boosted.kept * regression.coefficients, [FIRST_TERM, FIRST_TERM + len(design.owners)]
    )
    blend = Blend(
        base=boosted.constant + trees_base + level - slope * start.log_odds.mean(),
        axes=axes,
        curves=design.curves(axes, of_terms),
        imputations=design.imputations(of_terms, len(axes)),
        products=tuple(
            Product(
                predictors=(first, *others),
                factors=(size * scores[first], *(scores[other] for other in others)),
            )
            for (first, *others), size in zip(products, of_products, strict=True)
        ),
        interactions=trees,
        n_parameters=max(regression.n_parameters, boosted.n_parameters),
    )
    return blend, boosted.kept + slope


def _standardised(by_cell: Floats, cells: Indexes) -> Floats:
    """Values that are already centred, in standard deviations of the training patients'."""
    return by_cell / (by_cell[cells].std() or 1)
