"""Finds a cohort's follow-up among its columns: the times to events, and those events."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from cad_tasks.core.errors import UsageError
from cad_tasks.ingest.drafting.profiling import Profile
from cad_tasks.ingest.drafting.screening import BEFORE, MIN_GROUP, auc
from cad_tasks.study.outcomes import DAYS_IN_A_YEAR

_UNITS = "days?|months?|years?|yrs?"
# Headers that are a time of follow-up, and those that are one only if events cut them short.
_TIME = (
    rf"time.*|(followup|fu|fup|surv|survival|tte|lenfol|censor|person|obs)(time|{_UNITS})*"
    rf"|({_UNITS})(to|until|of?followup|followed).*"
)
_MAYBE_TIME = rf"(?!age).*(time|{_UNITS})|({_UNITS}|t).+"
_TIME_WORDS = rf"^({_UNITS})(to)?|^t(?!ime)|time(to)?|({_UNITS})$"
_END_DATE = "outcome|event|follow|last|end|exit|censor|contact"
_DEATH = "(is|has|allcause|any)?(dead|died|death|deceased|dth|mortality)(flag|event|status|any)?"
# How much shorter the times of those with an event are, as an AUC, before a vague name will do.
_CUT_SHORT = 0.7
# With no unit stated, a longest time above this is days, and one within so many horizons years.
_SURELY_DAYS, _HORIZONS = 600, 4


@dataclass(frozen=True)
class FollowUp:
    # When the outcome came or follow-up ended, as a time or else as a date.
    time: Profile | None
    date: Profile | None
    died: Profile | None
    # Why each column that is known only afterwards is no predictor, by its header's key.
    afterwards: dict[str, str]

    def outcome_keys(self, horizon_years: float) -> dict[str, object]:
        """Those of `[outcome]`."""
        columns = {"date_aliases": self.date, "died_aliases": self.died}
        if self.time:
            columns[f"follow_up_{_unit(self.time, horizon_years)}_aliases"] = self.time
        headers = {key: (column.label,) for key, column in columns.items() if column}
        return {"horizon_years": horizon_years, **headers}

    def history(self, is_ill: pl.Series) -> pl.Series:
        """Which rows had their event no later than the examination."""
        has_no_time = self.time.numbers <= 0 if self.time else pl.Series([False])
        return (is_ill & has_no_time).fill_null(False)


def find_follow_up(columns: list[Profile], outcome: Profile, is_ill: pl.Series) -> FollowUp:
    flags = {each.key: each.as_flag for each in columns if each.as_flag is not None}
    events = {key: flag for key, flag in flags.items() if not key.startswith(BEFORE)}
    times = [each for each in columns if _is_time(each, events | {outcome.key: is_ill})]
    time = max(
        times,
        key=lambda each: (_likeness(each, outcome.key), auc(is_ill, -each.numbers)),
        default=None,
    )
    afterwards = {
        **dict.fromkeys(_timed_events(times, events), "it is another outcome, with its own time"),
        **{each.key: "it looks like a time to an event, or to a last contact" for each in times},
    }
    died = next((e for e in columns if e.key in flags and re.fullmatch(_DEATH, e.key)), None)
    return FollowUp(time, None if time else _end_date(columns, outcome), died, afterwards)


def _is_time(column: Profile, events: dict[str, pl.Series]) -> bool:
    if not column.is_number or len(column.codes) < 2 or column.as_flag is not None:
        return False
    if re.fullmatch(_TIME, column.key):
        return True
    is_timing = (_is_named_time_of(column, key, event) for key, event in events.items())
    return bool(re.fullmatch(_MAYBE_TIME, column.key)) and any(is_timing)


def _is_named_time_of(time: Profile, event_key: str, event: pl.Series) -> bool:
    return _likeness(time, event_key) > 1 and auc(event, -time.numbers) >= _CUT_SHORT


def _likeness(time: Profile, event_key: str) -> int:
    """The length of what a time's header says of its event, if that abbreviates `event_key`."""
    stem = re.sub(_TIME_WORDS, "", time.key)
    return len(stem) if re.search(".*".join(map(re.escape, stem)), event_key) else 0


def _timed_events(times: list[Profile], events: dict[str, pl.Series]) -> Iterator[str]:
    """Whatever its header, a time ends before a patient's others only where its event came."""
    all_times = pl.DataFrame({str(n): each.numbers for n, each in enumerate(times)})
    for time in times:
        is_early = (time.numbers < all_times.max_horizontal()).fill_null(False)
        for key, event in events.items():
            comes_with_it = (event & is_early).sum() >= max(MIN_GROUP, 0.95 * int(is_early.sum()))
            is_rarer_otherwise = (event & ~is_early).sum() < (~is_early).sum() / 2
            if (comes_with_it and is_rarer_otherwise) or _is_named_time_of(time, key, event):
                yield key


def _end_date(columns: list[Profile], outcome: Profile) -> Profile | None:
    """The event's own date before that of a last contact, which would put the event too late."""
    dates = [each for each in columns if each.n_filled and each.is_date]
    patterns = (f"{re.escape(outcome.key)}|outcome|event", _END_DATE)
    return next((e for pattern in patterns for e in dates if re.search(pattern, e.key)), None)


def _unit(time: Profile, horizon_years: float) -> str:
    longest = max(time.numbers.drop_nulls())
    if "month" not in time.key:
        if re.search("year|yr", time.key):
            return "years"
        if "day" in time.key or longest > min(_SURELY_DAYS, horizon_years * DAYS_IN_A_YEAR / 2):
            return "days"
        if longest <= _HORIZONS * horizon_years:
            return "years"
    raise UsageError(
        f"`{time.label}` looks like the time of follow-up, and may be in months. Give it in days "
        "or years, under the header `follow_up_days` or `follow_up_years`."
    )
