"""The likelihood of each patient's time at risk, laid out as the rows of a logistic regression.

The model is proportional odds for the cumulative incidence (Eriksson, Li, Scheike and Zhang, 2015):

    odds of the event by time t  =  baseline(t) * exp(score),   with baseline(horizon) = 1

So a score is the log-odds of the event by the horizon, and a row's offset is log baseline(t).

    The patient                     Rows
    was last seen well at t         "no" at t
    had the event at t              "yes" and "no" at t, whose product is the event's density
    died of something else          "no", at the times when their follow-up might have ended
    has a plain yes or no           that answer at the horizon: ordinary logistic regression

The dead stay at risk, as in Fine and Gray's subdistribution hazard, since a risk counts them
among those who did not have the event.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.models.logistic import log_losses, risk_of
from cad_tasks.study.outcomes import Outcomes

# Shares of the horizon. The first is also the shortest time at risk.
TIMES = np.linspace(0.001, 1, 1000)
# A death's rows lie at these quantiles of the follow-up that was still to come.
DEATH_QUANTILES = np.array([1, 3, 5, 7]) / 8
# The baseline is piecewise linear, and its last piece runs on to the horizon.
EVENTS_PER_PIECE, MOST_PIECES = 40, 5
BASELINE_STEPS = 10


@dataclass(frozen=True)
class Likelihood:
    """Its methods take each patient's log-odds, and answer for each patient."""

    outcomes: Outcomes
    # For each row: whose it is, and what it says of them.
    patients: Indexes
    events: Flags
    weights: Floats
    times: Floats
    offsets: Floats

    @classmethod
    def of(cls, outcomes: Outcomes, strata: Indexes | None = None) -> Self:
        """With an even baseline, until one is fitted. Each stratum has a censoring of its own."""
        events, deaths = np.flatnonzero(outcomes.event), np.flatnonzero(outcomes.died)
        at_risk = np.flatnonzero(~outcomes.died & (outcomes.is_timed | ~outcomes.event))
        living = np.concatenate([events, at_risk])
        patients = np.concatenate([living, np.repeat(deaths, len(DEATH_QUANTILES))])
        strata = np.zeros(len(outcomes), np.intp) if strata is None else strata
        ends = np.empty((len(deaths), len(DEATH_QUANTILES)))
        for stratum in np.unique(strata[deaths]):
            ends[strata[deaths] == stratum] = _ends_of_follow_up(outcomes[strata == stratum])
        times = np.append(outcomes.time[living], ends).clip(TIMES[0])
        weights = np.where(outcomes.died[patients], 1 / len(DEATH_QUANTILES), 1.0)
        is_yes = np.arange(len(patients)) < len(events)
        return cls(outcomes, patients, is_yes, weights, times, np.log(times))

    def with_baseline_for(self, log_odds: Floats) -> Self:
        """By Hunter and Lange's minorise-maximise steps, from the patients who have times."""
        timed = self.outcomes.is_timed[self.patients]
        event_times = self.times[timed & self.events]
        n_pieces = min(len(event_times) // EVENTS_PER_PIECE, MOST_PIECES)
        if n_pieces < 2:
            return self
        inner = np.quantile(event_times, np.arange(1, n_pieces) / n_pieces, method="lower")
        knots = np.array([0, *np.unique(inner[inner < event_times.max()]), 1])
        n_events = np.bincount(np.searchsorted(knots, event_times) - 1)
        time_in_piece = self.times[:, None].clip(knots[:-1], knots[1:]) - knots[:-1]
        odds, slopes = np.exp(log_odds)[self.patients], np.ones(len(n_events))
        for _ in range(BASELINE_STEPS):
            hazards = timed * self.weights * odds / (1 + odds * (time_in_piece @ slopes))
            slopes = n_events / (hazards @ time_in_piece)
        return replace(self, offsets=np.log(time_in_piece @ slopes / (np.diff(knots) @ slopes)))

    def losses(self, log_odds: Floats) -> Floats:
        """The negative log-likelihood, but for a constant."""
        return self._by_patient(log_losses(log_odds[self.patients] + self.offsets, self.events))

    def derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The residual, observed less expected, and its variance."""
        risks = risk_of(log_odds[self.patients] + self.offsets)
        return self._by_patient(self.events - risks), self._by_patient(risks * (1 - risks))

    def _by_patient(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.patients, self.weights * values, len(self.outcomes)))


def _ends_of_follow_up(outcomes: Outcomes) -> Floats:
    """For each death, the quantiles of when the patient would otherwise have been censored."""
    died_at = outcomes.time[outcomes.died, None]
    chances = outcomes.still_followed(died_at) * DEATH_QUANTILES
    ends = TIMES.take(np.searchsorted(-outcomes.still_followed(TIMES), -chances), mode="clip")
    longest = outcomes.time[outcomes.is_timed].max(initial=0)
    return np.asarray(np.maximum(np.minimum(ends, longest), died_at))
