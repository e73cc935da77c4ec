"""How each patient's follow-up ended, and the weights that allow for its being unfinished.

The risk is the cumulative incidence at the horizon, with death as a competing event. A patient
who was last seen well before the horizon is censored: their weight passes to those who were
followed for longer (inverse probability of censoring weighting, IPCW). The weighted share of
events is then the Aalen-Johansen estimate. A plain yes or no is the case with every weight 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.study.definition import Study

DAYS_IN_A_YEAR = 365.25
# Follow-up is trusted for as long as a twentieth of the patients would still be under it, but no
# fewer than 10 and no more than 100 are asked for. Past that, a few would stand for all.
SHARE_FOLLOWED = 0.05
NUMBER_FOLLOWED = (10, 100)
# Where follow-up stops short, those who outlast all but this share stand for the event-free.
SHARE_AS_CONTROLS = 0.25
# When a plain yes may have come, each time being as likely as the next.
_ANY_TIME = np.linspace(0.005, 0.995, 100)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Of some patients, row for row. An index picks patients, and weighs them afresh."""

    # The event came by the horizon. False for the censored too, so use it with `weights`.
    event: Flags
    # Death came by the horizon, and before any event.
    died: Flags
    # From the examination to the event, death or last contact, as a share of the horizon: 0 to 1.
    time: Floats
    # False for a plain yes or no. Its `time` is 1, and its event came at some time before that.
    is_timed: Flags

    @classmethod
    def of(cls, study: Study, rows: pl.DataFrame) -> Self:
        """From `outcome`, which must be known, and any `follow_up_days` and `died`."""
        event = rows["outcome"].to_numpy()
        if not study.has_follow_up or "follow_up_days" not in rows:
            return cls.yes_or_no(event)
        days = rows["follow_up_days"].cast(pl.Float64).to_numpy()
        died = rows["died"].fill_null(False).to_numpy() if "died" in rows else np.zeros_like(event)
        # An anniversary falls on the day before or after, by the number of leap years.
        horizon = horizon_days(study)
        in_time = ~(days > math.ceil(horizon))
        time = np.where(days < math.floor(horizon), days / horizon, 1.0)
        return cls(event & in_time, died & ~event & in_time, time, ~np.isnan(days))

    @classmethod
    def yes_or_no(cls, event: ArrayLike) -> Self:
        event = np.asarray(event, dtype=bool)
        return cls(event, np.zeros_like(event), np.ones(len(event)), np.zeros_like(event))

    def __len__(self) -> int:
        return len(self.event)

    def __getitem__(self, which: Flags | Indexes | slice) -> Self:
        return type(self)(
            self.event[which], self.died[which], self.time[which], self.is_timed[which]
        )

    @property
    def n_events(self) -> int:
        return int(self.event.sum())

    @cached_property
    def censored(self) -> Flags:
        """Last seen alive and well, before the horizon."""
        return ~self.event & ~self.died & (self.time < 1)

    @cached_property
    def reach(self) -> float:
        """The share of the horizon that follow-up can bear. Beyond it, risks are extrapolated."""
        times, followed = self._censoring
        needed = min(np.clip(SHARE_FOLLOWED * len(self), *NUMBER_FOLLOWED), len(self) / 2)
        return float(times[followed * len(self) < needed].min(initial=1))

    def still_followed(self, times: Floats) -> Floats:
        """The chance of not having been censored before each time. It is level past `reach`."""
        censoring_times, followed = self._censoring
        n_before = np.searchsorted(censoring_times, np.minimum(times, self.reach))
        return np.append(1.0, followed)[n_before]

    @cached_property
    def weights(self) -> Floats:
        """How many patients each stands for at the horizon: 0 if censored. Their mean is 1."""
        if not self.censored.any():
            return np.ones(len(self))
        if self.reach == 1:
            return self._weights_at(1)
        # The level is extrapolated in any case, so the ranking need not rest on the last few.
        times, followed = self._censoring
        weights = self._weights_at(times[followed < SHARE_AS_CONTROLS].min(initial=self.reach))
        seen = float(np.average(self.event, weights=weights))
        if not (0 < seen < 1 and self.reach > 0):
            return weights
        incidence = self._extrapolated_incidence()
        return weights * np.where(self.event, incidence / seen, (1 - incidence) / (1 - seen))

    @property
    def known(self) -> Flags:
        """Those who have any weight."""
        return self.weights > 0

    @property
    def incidence(self) -> float:
        """The share who have the event by the horizon."""
        return float(np.average(self.event, weights=self.weights))

    @cached_property
    def _censoring(self) -> tuple[Floats, Floats]:
        """Kaplan-Meier with censoring as the event: its times, and the estimate just after each."""
        times, n_censored = np.unique(self.time[self.censored], return_counts=True)
        # An event or death comes before any censoring on the same day.
        n_ended = np.searchsorted(np.sort(self.time), times, side="right")
        n_later = len(self) - n_ended - times * np.sum(self.event & ~self.is_timed)
        return times, np.cumprod(n_later / (n_later + n_censored), dtype=np.float64)

    def _weights_at(self, end: float) -> Floats:
        """As if nobody were censored from `end` on."""
        is_lost = self.censored & (self.time < end)
        weights: Floats = ~is_lost / self.still_followed(np.minimum(self.time, end))
        at_any_time = 1 / self.still_followed(np.minimum(_ANY_TIME, end))
        weights[self.event & ~self.is_timed] = at_any_time.mean()
        return weights / float(weights.mean())

    def _extrapolated_incidence(self) -> float:
        """As if the hazard of the later half of `reach` went on to the horizon."""
        half, weights = self.reach / 2, self._weights_at(self.reach)
        early, by_reach = (
            self.event * np.where(self.is_timed, self.time <= time, time)
            for time in (half, self.reach)
        )
        event_free = [1 - np.average(had, weights=weights) for had in (early, by_reach)]
        # Events over time at risk, which the last few patients sway less than they do the curve.
        followed = self.still_followed(half * (1 + _ANY_TIME)).mean()
        hazard = np.mean(by_reach - early) / (half * followed * np.mean(event_free))
        # With no event in that half, the few that were seen must still have some weight.
        return max(1 - float(event_free[0]) * math.exp(-hazard * (1 - half)), self.event.mean())


def horizon_days(study: Study) -> float:
    return round((study.outcome.horizon_years or 0) * DAYS_IN_A_YEAR, 6)
