"""Adds products of two predictors to the regression, one by one, where the cohort proves them."""

import numpy as np
from scipy.special import expit

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.regression import Regression

# In log-odds for a standard deviation of each predictor.
EXPECTED_SIZE = 0.3
MOST_PRODUCTS = 12
# Bounds the work on a wide study: these many of the most promising are tested exactly.
SHORTLIST = 50


def add_products(regression: Regression, scores: Floats) -> tuple[Regression, list[Indexes]]:
    """Forward selection by Bayes factor, with the two positions of each product that joined.

    `scores` has a standardised column for each predictor. The prior odds are those of one more
    true product among all the pairs, so a study of many columns needs stronger proof. A product
    joins once it is likelier real than not, and its effect is shrunk by the chance that it is not.
    """
    pairs = np.transpose(np.triu_indices(scores.shape[1], k=1))
    chosen: list[Indexes] = []
    while len(pairs) and len(chosen) < MOST_PRODUCTS:
        best, log_bayes_factor, information = _best_pair(regression, scores, pairs)
        chance = expit(log_bayes_factor - np.log(max(len(pairs) / (len(chosen) + 1), 10)))
        if chance < 0.5:
            break
        precision = (information + EXPECTED_SIZE**-2) / chance - information
        regression = regression.with_term(scores[:, pairs[best]].prod(axis=1), precision)
        chosen.append(pairs[best])
        pairs = np.delete(pairs, best, axis=0)
    return regression, chosen


def _best_pair(regression: Regression, scores: Floats, pairs: Indexes) -> tuple[int, float, float]:
    """With its log Bayes factor and information, by Rao's score test, which needs no refit."""
    residuals, variances = regression.likelihood.derivatives(regression.log_odds)
    first, second = pairs.T
    gradients = (scores.T * residuals @ scores)[first, second]
    informations = (scores.T**2 * variances @ scores**2)[first, second]
    shortlist = np.argsort(-_log_bayes_factors(gradients, informations), kind="stable")[:SHORTLIST]
    # What the regression's terms already say of a product is no information on it.
    products = scores[:, first[shortlist]] * scores[:, second[shortlist]]
    overlap = regression.terms.T * variances @ products
    new = informations[shortlist] - np.sum(overlap * (regression.covariance @ overlap), axis=0)
    factors = _log_bayes_factors(gradients[shortlist], new)
    best = factors.argmax()
    return int(shortlist[best]), float(factors[best]), float(new[best])


def _log_bayes_factors(gradients: Floats, informations: Floats) -> Floats:
    gain = gradients**2 / (informations + EXPECTED_SIZE**-2)
    return np.asarray((gain - np.log1p(informations * EXPECTED_SIZE**2)) / 2)
