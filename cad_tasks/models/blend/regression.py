"""The blend's penalised logistic regression."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import lsq_linear
from scipy.special import softmax

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.design import Design
from cad_tasks.models.blend.prior import Prior
from cad_tasks.models.likelihood import Likelihood
from cad_tasks.models.logistic import fit_logistic
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

ROUNDS = 5
# The coefficients are the level, the slope of any starting score, and then those of the terms.
FIRST_TERM = 2


class Start(NamedTuple):
    """A starting score's log-odds, and the predictors that it reads. With none, zeros."""

    log_odds: Floats
    reads: tuple[str, ...]


class Doubt(NamedTuple):
    """How far off a starting score is expected to be: prior standard deviations."""

    level: float
    slope: float
    # Of a predictor that it reads, and of one that it lacks, as shares of a whole effect.
    read: float
    lacked: float


NO_START = Doubt(level=10, slope=1, read=1, lacked=1)
# What a score may turn out to be, and the prior chance of each.
DOUBTS = {
    Doubt(0.7, 0.15, 0.25, 0.25): 0.6,  # nearly right
    Doubt(0.7, 0.15, 0.25, 1): 0.15,  # right as far as it goes, but lacking a strong predictor
    Doubt(0.7, 0.3, 0.5, 0.5): 0.2,  # roughly right
    Doubt(1.5, 1, 1, 1): 0.05,  # of no use
}


@dataclass(frozen=True)
class Regression:
    """A patient's log-odds are `offset + terms @ coefficients`."""

    likelihood: Likelihood
    offset: Floats
    terms: Floats
    # The prior's.
    precision: Floats
    signs: Indexes
    coefficients: Floats
    information: Floats

    @cached_property
    def log_odds(self) -> Floats:
        return self.offset + self.terms @ self.coefficients

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray(np.linalg.inv(self.information + self.precision), np.float64)

    @property
    def n_parameters(self) -> float:
        """The effective number, without the level: a shrunken coefficient counts for under 1."""
        return float(np.sum(self.covariance * self.information, axis=1)[1:].sum())

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation to the marginal likelihood."""
        penalty = self.coefficients @ self.precision @ self.coefficients / 2
        occam = np.linalg.slogdet(self.covariance @ self.precision).logabsdet / 2
        return float(occam - penalty - self.likelihood.losses(self.log_odds).sum())

    def leave_one_out(self) -> Floats:
        """Each patient's log-odds had they been left out, to within one Newton step."""
        residuals, variances = self.likelihood.derivatives(self.log_odds)
        # A coefficient that its sign holds at 0 would stay there.
        is_free = (self.signs == 0) | (self.coefficients != 0)
        covariance = np.linalg.inv((self.information + self.precision)[np.ix_(is_free, is_free)])
        leverage = np.sum(self.terms[:, is_free] @ covariance * self.terms[:, is_free], axis=1)
        return np.asarray(self.log_odds - leverage * residuals / (1 - leverage * variances))

    def with_term(self, term: Floats, precision: float) -> Self:
        return replace(
            self,
            terms=np.column_stack([self.terms, term]),
            precision=block_diag(self.precision, precision),
            signs=np.append(self.signs, 0),
            coefficients=np.append(self.coefficients, 0),
        ).refitted(with_signs=True)

    def refitted(self, with_signs: bool = False) -> Self:
        rows, is_wrong = self.likelihood, with_signs & (self.coefficients * self.signs < 0)
        coefficients, information = fit_logistic(
            self.terms[rows.patients],
            rows.events,
            weights=rows.weights,
            offset=self.offset[rows.patients] + rows.offsets,
            precision=self.precision,
            start=np.where(is_wrong, 0, self.coefficients),
            solve=partial(_solve_with_signs, self.signs) if with_signs else np.linalg.solve,
        )
        return replace(self, coefficients=coefficients, information=information)


def fit_regression(study: Study, design: Design, outcomes: Outcomes, start: Start) -> Regression:
    """No spline runs against its declared direction, unless it corrects a starting score."""
    fit = partial(_fit, study, design, Likelihood.of(outcomes), start)
    if not start.reads:
        return fit(NO_START)
    fits = list(map(fit, DOUBTS))
    # Under one baseline, as the losses leave out a constant that depends on it.
    evidence = [
        replace(each, likelihood=fits[-1].likelihood).refitted().log_evidence for each in fits
    ]
    chances = softmax(evidence + np.log(list(DOUBTS.values())))
    return fit(Doubt(*np.exp(chances @ np.log(list(DOUBTS)))))


def _fit(
    study: Study, design: Design, likelihood: Likelihood, start: Start, doubt: Doubt
) -> Regression:
    in_start = np.isin(list(study.predictors), start.reads)
    shares = np.where(in_start, doubt.read, doubt.lacked)
    prior = Prior.of(list(study.predictors.values()), design.owners, in_start, shares)
    centred = start.log_odds - start.log_odds.mean()
    terms = np.column_stack([np.ones(len(design.terms)), centred, design.terms])

    def precision() -> Floats:
        of_terms = np.linalg.inv(prior.covariance)
        return np.asarray(block_diag(doubt.level**-2, doubt.slope**-2, of_terms))

    signs, unfitted = np.append([0, 0], prior.signs), np.zeros(terms.shape[1])
    fit = Regression(
        likelihood, start.log_odds, terms, precision(), signs, unfitted, np.diag(unfitted)
    )
    for _ in range(ROUNDS):
        fit = fit.refitted()
        prior = prior.updated(
            fit.coefficients[FIRST_TERM:], fit.covariance[FIRST_TERM:, FIRST_TERM:]
        )
        likelihood = likelihood.with_baseline_for(fit.log_odds)
        fit = replace(fit, precision=precision(), likelihood=likelihood)
    return fit.refitted(with_signs=True)


def _solve_with_signs(signs: Indexes, curvature: Floats, target: Floats) -> Floats:
    root = cholesky(curvature)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    solved = lsq_linear(root, solve_triangular(root, target, trans="T"), bounds, method="bvls")
    return np.asarray(solved.x.clip(*bounds))
