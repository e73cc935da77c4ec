"""Adds products of two or three predictors to the regression, where the cohort proves them."""

import math
from itertools import combinations

import numpy as np
from scipy.special import expit

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.regression import Regression

# In log-odds for a standard deviation of each predictor.
EXPECTED_SIZE = 0.3
MOST_PRODUCTS = 12
# How many true products of two, and of three, a study is expected to have.
EXPECTED_PAIRS, EXPECTED_TRIPLES = 1, 0.1
# These bound the work on a wide study. Triples are made of the predictors that go most with the
# risk, and only the most promising products are tested exactly.
PREDICTORS_IN_TRIPLES, SHORTLIST = 20, 50


def add_products(regression: Regression, scores: Floats) -> tuple[Regression, list[Indexes]]:
    """With the positions of each product that joined. `scores` has standardised predictors."""
    strength = np.abs((regression.log_odds - regression.log_odds.mean()) @ scores)
    strongest = np.sort(np.argsort(-strength, kind="stable")[:PREDICTORS_IN_TRIPLES])
    pairs = np.array(list(combinations(range(scores.shape[1]), 2)))
    triples = np.array(list(combinations(strongest, 3)))
    regression, of_two = _select(regression, scores, pairs, EXPECTED_PAIRS, MOST_PRODUCTS)
    room = MOST_PRODUCTS - len(of_two)
    regression, of_three = _select(regression, scores, triples, EXPECTED_TRIPLES, room)
    return regression, of_two + of_three


def _select(
    regression: Regression, scores: Floats, candidates: Indexes, n_expected: float, most: int
) -> tuple[Regression, list[Indexes]]:
    """Forward selection by Bayes factor.

    The prior odds are those of `n_expected` more true products among the candidates, so a study of
    many columns needs stronger proof. A product joins once it is likelier real than not, and its
    effect is shrunk by the chance that it is not.
    """
    chosen: list[Indexes] = []
    while len(candidates) and len(chosen) < most:
        best, log_bayes_factor, information = _best(regression, scores, candidates)
        odds_against = max(len(candidates) / (len(chosen) + n_expected), 10)
        chance = expit(log_bayes_factor - np.log(odds_against))
        if chance < 0.5:
            break
        precision = (information + EXPECTED_SIZE**-2) / chance - information
        regression = regression.with_term(scores[:, candidates[best]].prod(axis=1), precision)
        chosen.append(candidates[best])
        candidates = np.delete(candidates, best, axis=0)
    return regression, chosen


def _best(regression: Regression, scores: Floats, candidates: Indexes) -> tuple[int, float, float]:
    """With its log Bayes factor and information, by Rao's score test, which needs no refit."""
    residuals, variances = regression.likelihood.derivatives(regression.log_odds)
    gradients = _weighted_sums(residuals, scores, candidates)
    informations = _weighted_sums(variances, scores**2, candidates)
    shortlist = np.argsort(-_log_bayes_factors(gradients, informations), kind="stable")[:SHORTLIST]
    # What the regression's terms already say of a product is no information on it.
    products = math.prod(scores[:, each] for each in candidates[shortlist].T)
    overlap = regression.terms.T * variances @ products
    new = informations[shortlist] - np.sum(overlap * (regression.covariance @ overlap), axis=0)
    factors = _log_bayes_factors(gradients[shortlist], new)
    best = factors.argmax()
    return int(shortlist[best]), float(factors[best]), float(new[best])


def _weighted_sums(weights: Floats, scores: Floats, candidates: Indexes) -> Floats:
    """Of each product over the patients, by matrix products."""
    if candidates.shape[1] == 2:
        return np.asarray((scores.T * weights @ scores)[tuple(candidates.T)])
    sums = np.empty(len(candidates))
    for first in np.unique(candidates[:, 0]):
        own = candidates[:, 0] == first
        later, pairs = np.unique(candidates[own, 1:], return_inverse=True)
        sums[own] = _weighted_sums(weights * scores[:, first], scores[:, later], pairs)
    return sums


def _log_bayes_factors(gradients: Floats, informations: Floats) -> Floats:
    gain = gradients**2 / (informations + EXPECTED_SIZE**-2)
    return np.asarray((gain - np.log1p(informations * EXPECTED_SIZE**2)) / 2)
