"""Drafts a commented definition from a training file."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import RefusalError, UsageError
from cad_tasks.ingest.drafting.columns import AGES, ColumnDraft, draft_column, draft_measurement
from cad_tasks.ingest.drafting.follow_up import FollowUp, find_follow_up
from cad_tasks.ingest.drafting.identity import find_identity, find_visit_number, has_undated_visits
from cad_tasks.ingest.drafting.outcome import draft_outcome
from cad_tasks.ingest.drafting.profiling import Profile, profile_file
from cad_tasks.ingest.drafting.screening import MIN_GROUP, why_left_out
from cad_tasks.ingest.drafting.toml_text import column_table, comment, literal, pairs, table
from cad_tasks.study.checks import RESERVED_COLUMNS, RESERVED_STUDIES
from cad_tasks.study.definition import FOLLOW_UP_COLUMNS, NAME_PATTERN, Column, Outcome
from cad_tasks.study.spelling import header_key, outcomes_by_key

_BIRTH = "dob|dateofbirth|birthdate|born(on)?"


@dataclass(frozen=True)
class _Criterion:
    """Of eligibility. `check` has a place for the name of its column, which is no predictor."""

    profile: Profile
    draft: ColumnDraft
    check: str
    message: str


@dataclass(frozen=True)
class _Cohort:
    """The rows that the criteria so far leave, in the columns that have no part yet."""

    columns: list[Profile]
    is_ill: pl.Series
    criteria: tuple[_Criterion, ...] = ()

    def narrowed(self, rows: pl.Series, *criteria: _Criterion) -> "_Cohort":
        used = {each.profile.label for each in criteria}
        columns = [each.where(rows) for each in self.columns if each.label not in used]
        return _Cohort(columns, self.is_ill.filter(rows), self.criteria + criteria)


def draft_definition(
    name: str,
    path: Path,
    outcome: str,
    disease: str | None = None,
    horizon_years: float | None = None,
) -> str:
    """The TOML of a study. `disease` lists the outcome's values that mean it, between commas."""
    if not re.fullmatch(NAME_PATTERN, name) or name in RESERVED_STUDIES:
        raise UsageError(
            f"A study cannot be called `{name}`. Use lower-case letters, digits and _, starting "
            f"with a letter, and not {' or '.join(RESERVED_STUDIES)}."
        )
    columns = profile_file(path, outcome)
    target = next(each for each in columns if each.key == header_key(outcome))
    declared = draft_outcome(target, disease)
    if horizon_years:
        # Pages and scores name the horizon only by this label.
        years = "a year" if horizon_years == 1 else f"{horizon_years:g} years"
        declared = declared.model_copy(update={"label": f"{declared.label} within {years}"})
    is_ill = target.keys.replace_strict(outcomes_by_key(declared), default=None) == "yes"
    identity = find_identity([each for each in columns if each is not target])
    taken = {each.label for each in (target, *identity.values())}
    cohort = _Cohort([each for each in columns if each.label not in taken], is_ill)
    cohort = _first_visits(cohort, identity)
    follow_up = find_follow_up(cohort.columns, target, cohort.is_ill)
    cohort = _without_history(cohort, follow_up)
    inputs, left_out = _screened(cohort, follow_up)
    if not inputs:
        raise RefusalError("No column of the file could serve as a predictor.")
    criteria = _named([(each.profile, each.draft) for each in cohort.criteria], taken=())
    drafts = _named([pair for each in inputs for pair in _drafts_of(each)], taken=criteria)
    drafts = _with_age(drafts, columns, identity) | criteria
    follow_up_keys = follow_up.outcome_keys(horizon_years) if horizon_years else {}
    used = [*(draft.column.aliases for draft in drafts.values()), *follow_up_keys.values()]
    lines = [
        *comment("A draft: each line is a guess from one file. Read it before the first run."),
        *pairs(title=f"The {name.replace('_', ' ')} study"),
        *_left_out_lines({label: why for label, why in left_out.items() if (label,) not in used}),
        *_outcome_lines(declared, target, follow_up_keys),
        *comment(_horizon_advice(follow_up, horizon_years)),
        *_identity_lines(identity),
        *(line for column, draft in drafts.items() for line in column_table(column, draft)),
        *_rule_lines(drafts),
    ]
    for column, each in zip(criteria, cohort.criteria, strict=True):
        lines += table("[eligibility]", check=each.check.format(column), message=each.message)
    return "\n".join(lines) + "\n"


def _first_visits(cohort: _Cohort, identity: dict[str, Profile]) -> _Cohort:
    """Without dates, a patient's rows would contradict each other."""
    if not has_undated_visits(identity):
        return cohort
    if (visit := find_visit_number(cohort.columns, identity)) is None:
        raise RefusalError(
            f"`{identity['patient_id'].label}` repeats, and no column tells a patient's visits "
            "apart. Add their dates under `examined_on`, or keep one row a patient."
        )
    first = min(visit.numbers)
    draft = ColumnDraft(
        Column(label="visit number", may_be_absent=True, predictor=False),
        "Patients have several rows and no dates, so only the first visit is eligible.",
    )
    criterion = _Criterion(visit, draft, f"{{}} = {first:.0f}", "it is not the first visit")
    return cohort.narrowed(visit.numbers == first, criterion)


def _without_history(cohort: _Cohort, follow_up: FollowUp) -> _Cohort:
    """A yes that only those have who were ill from the start means the disease itself."""
    history, criteria = follow_up.history(cohort.is_ill), []
    for each in cohort.columns:
        flag = each.as_flag
        if flag is not None and flag.sum() >= MIN_GROUP and not (flag & ~history).any():
            column = Column(label=" ".join(each.words), type="flag", predictor=False)
            draft = ColumnDraft(column, "Every patient with a yes had the outcome from the start.")
            message = f"the patient already had the outcome ({each.label})"
            criteria.append(_Criterion(each, draft, "NOT {}", message))
    return cohort.narrowed(~history, *criteria)


def _screened(cohort: _Cohort, follow_up: FollowUp) -> tuple[list[Profile], dict[str, str]]:
    """The inputs, and why each other column is left out."""
    headers, left_out = Counter(each.key for each in cohort.columns), {}
    for each in cohort.columns:
        if headers[each.key] > 1 or each.key == "outcome":
            left_out[each.label] = "its header is another column's too; rename it in the file"
        elif why := follow_up.afterwards.get(each.key) or why_left_out(each, cohort.is_ill):
            left_out[each.label] = why
    return [each for each in cohort.columns if each.label not in left_out], left_out


def _drafts_of(profile: Profile) -> list[tuple[Profile, ColumnDraft]]:
    """One, or both pressures of a column such as `120/80`."""
    halves = [(profile, draft_measurement(half)) for half in profile.pressures.values()]
    return halves or [(profile, draft_column(profile))]


def _named(
    drafts: list[tuple[Profile, ColumnDraft]], taken: Container[str]
) -> dict[str, ColumnDraft]:
    named: dict[str, ColumnDraft] = {}
    for place, (profile, draft) in enumerate(drafts, start=1):
        name = "_".join(profile.words)
        if profile.pressures:
            name = draft.familiar_as or draft.column.label
        if name in RESERVED_COLUMNS | FOLLOW_UP_COLUMNS:
            name += "_input"
        if not re.fullmatch(NAME_PATTERN, name) or name in named or name in taken:
            name = f"{'column' if draft.column.predictor else 'criterion'}_{place}"
        aliases = () if header_key(name) == profile.key else (profile.label,)
        named[name] = replace(draft, column=draft.column.model_copy(update={"aliases": aliases}))
    return named


def _with_age(
    drafts: dict[str, ColumnDraft], columns: list[Profile], identity: dict[str, Profile]
) -> dict[str, ColumnDraft]:
    """Add the age in years, where the file has it in days or has a date of birth."""
    age = next((name for name, draft in drafts.items() if draft.familiar_as == "age_years"), None)
    birth = next((s for s in columns if re.fullmatch(_BIRTH, s.key)), None)
    if "age_years" in drafts:
        return drafts
    if age and drafts[age].column.unit == "days":
        aliases = drafts[age].column.aliases
        in_days = Column(label="age in days", unit="days", aliases=aliases, predictor=False)
        source, days = {age: ColumnDraft(in_days, "Taken for the age in days.")}, age
    elif not age and birth and birth.is_date and "examined_on" in identity:
        born = Column(label="date of birth", type="date", aliases=(birth.label,))
        source, days = {"born_on": ColumnDraft(born)}, "DATEDIFF('day', born_on, examined_on)"
    else:
        return drafts
    years = Column(
        label="age", unit="years", range=AGES, direction="raises", derive=f"{days} / 365.25"
    )
    others = {name: draft for name, draft in drafts.items() if name not in source}
    return source | {"age_years": ColumnDraft(years)} | others


def _left_out_lines(left_out: dict[str, str]) -> Iterator[str]:
    if left_out:
        yield ""
    for label, why in left_out.items():
        yield from comment(f"Left out: {literal(label)}, because {why}.")


def _outcome_lines(outcome: Outcome, target: Profile, more: dict[str, object]) -> Iterator[str]:
    keys = outcome.model_dump(include={"label", "aliases", "disease", "healthy"})
    yield from table("outcome", 'The label completes "the risk of ...".', **keys, **more)
    placed = outcomes_by_key(outcome)
    if unplaced := tuple(text for key, text in target.codes.items() if key not in placed):
        yield from comment(f"Add each of {literal(unplaced)} to `disease`, `healthy` or `missing`.")


def _horizon_advice(follow_up: FollowUp, horizon_years: float | None) -> str:
    end = follow_up.time or follow_up.date
    if not horizon_years:
        found = f"{literal(end.label)} looks like the end of follow-up. " if end else ""
        return (
            f"{found}For a future event, and not a finding now, draft again with --horizon YEARS."
        )
    if not end:
        return (
            "No column looks like the end of follow-up, so every patient is taken to have finished."
        )
    advice = f"{literal(end.label)} must be when the event came, or else the death or last contact."
    return advice + ("" if follow_up.died else " No column looks like death, so none competes.")


def _identity_lines(identity: dict[str, Profile]) -> Iterator[str]:
    note = "No column looks like a patient's id. If one is, name it here."
    headers = {"patient_id": ("patient_id",)} | {role: (e.label,) for role, e in identity.items()}
    yield from table("identity", "" if "patient_id" in identity else note, **headers)


def _rule_lines(drafts: dict[str, ColumnDraft]) -> Iterator[str]:
    names = {each.familiar_as: name for name, each in drafts.items() if each.column.unit == "mmHg"}
    if {"systolic_bp_mmhg", "diastolic_bp_mmhg"} <= names.keys():
        yield from table(
            "[rules]",
            check=f"{names['diastolic_bp_mmhg']} <= {names['systolic_bp_mmhg']}",
            message="diastolic pressure is above systolic pressure",
        )
