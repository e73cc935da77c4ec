"""Drafts a commented definition from a training file."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import RefusalError, UsageError
from cad_tasks.ingest.drafting.guesses import Guess, guess_column
from cad_tasks.ingest.drafting.survey import Seen, survey
from cad_tasks.ingest.drafting.suspects import MAX_LEVELS, why_left_out
from cad_tasks.study.checks import RESERVED_COLUMNS, RESERVED_STUDIES
from cad_tasks.study.definition import NAME_PATTERN, Column, Outcome
from cad_tasks.study.spelling import FLAG_WORDS, code_keys, header_key, outcomes_by_key

_PATIENT = "(patient|pat|pt|subject|participant|person|hospital|nhs|record|study)(id|no|number)"
_IDENTITY_HEADERS = {
    "patient_id": f"{_PATIENT}|mrn|pid|id",
    "examined_on": "examinedon|date|(dateof)?(exam|examination|visit|assessment|admission)(date)?",
    "centre": "centre|center|hospital|site",
}
_BIRTH = "dob|dateofbirth|birthdate|born(on)?"
_ILL_WORDS = {"present", "presence", "positive", "disease", "diseased", "abnormal", "cad", "chd"}
_WELL_WORDS = {"absent", "absence", "negative", "healthy", "normal", "control"}
# Under a header with one of these words, yes may well mean health.
_INVERTING_WORDS = _WELL_WORDS | {"no", "non", "not", "free", "alive", "survived", "censored"}


def draft_definition(name: str, path: Path, outcome: str, disease: str | None = None) -> str:
    """The TOML of a study. `disease` lists the outcome's values that mean it, between commas."""
    if not re.fullmatch(NAME_PATTERN, name) or name in RESERVED_STUDIES:
        raise UsageError(
            f"A study cannot be called `{name}`. Use lower-case letters, digits and _, starting "
            f"with a letter, and not {' or '.join(RESERVED_STUDIES)}."
        )
    columns = survey(path, outcome)
    target = next(seen for seen in columns if header_key(seen.label) == header_key(outcome))
    declared = _outcome(target, disease)
    is_ill = target.keys.replace_strict(outcomes_by_key(declared), default=None) == "yes"
    identity = _identity([seen for seen in columns if seen is not target])
    taken = [target.label, *(seen.label for seen in identity.values())]
    inputs, left_out = _sort([seen for seen in columns if seen.label not in taken], is_ill)
    if not inputs:
        raise RefusalError("No column of the file could serve as a predictor.")
    guesses = _with_age(_named(inputs), columns, identity)
    used = {guess.column.aliases for guess in guesses.values()}
    left_out = {label: why for label, why in left_out.items() if (label,) not in used}
    lines = [
        *_comment("A draft: each line is a guess from one file. Read it before the first run."),
        *_pairs(title=f"The {name.replace('_', ' ')} study"),
        *_left_out_lines(left_out),
        *_outcome_lines(declared, target),
        *_identity_lines(identity),
        *(line for column, guess in guesses.items() for line in _column_lines(column, guess)),
        *_rule_lines(guesses),
    ]
    return "\n".join(lines) + "\n"


def _outcome(seen: Seen, disease: str | None) -> Outcome:
    if not 2 <= len(seen.codes) <= MAX_LEVELS:
        raise UsageError(
            f"An outcome needs 2 to {MAX_LEVELS} different values, for disease and for health. "
            f"`{seen.label}` has {len(seen.codes):,}."
        )
    outcome = Outcome(label=" ".join(seen.words), aliases=(seen.label,))
    keys = set(seen.codes)
    is_plain = not _INVERTING_WORDS & set(seen.words)
    if disease is not None:
        ill = set(code_keys(tuple(disease.split(","))))
    elif is_plain and keys <= outcomes_by_key(outcome).keys():
        return outcome
    else:
        ill = (
            keys - _WELL_WORDS if keys & _WELL_WORDS and keys <= _WELL_WORDS | _ILL_WORDS else keys
        )
    if not ill < keys:
        raise UsageError(
            f"Say which of the {len(keys)} values of `{seen.label}` mean disease, as the file "
            "spells them: --disease VALUE, or --disease A,B for several."
        )
    # Of several other values, some may mean unknown, and an unknown outcome is not health.
    others = seen.keys.filter(~seen.keys.is_in(ill))
    plainly_well = (keys - ill) & (_WELL_WORDS | set(code_keys((*FLAG_WORDS["no"], "0"))))
    well = plainly_well or {others.mode().sort()[0]}
    return outcome.model_copy(
        update={
            "disease": tuple(text for key, text in seen.codes.items() if key in ill),
            "healthy": tuple(text for key, text in seen.codes.items() if key in well),
        }
    )


def _identity(columns: list[Seen]) -> dict[str, Seen]:
    found = {}
    # A bare `id` is the last resort.
    for seen in sorted(columns, key=lambda seen: header_key(seen.label) != "id"):
        for role, pattern in _IDENTITY_HEADERS.items():
            if re.fullmatch(pattern, header_key(seen.label)) and _can_be(role, seen):
                found[role] = seen
    return found


def _can_be(role: str, seen: Seen) -> bool:
    if role == "examined_on":
        return seen.is_date or header_key(seen.label) == "examinedon"
    if role == "patient_id":
        # Next week's file would count from 1 again, and its rows would replace this week's.
        is_count = seen.is_whole and seen.numbers[0] in (0, 1) and (seen.numbers.diff() == 1).all()
        if is_count and header_key(seen.label) == "id":
            return False
        return len(seen.codes) > min(MAX_LEVELS, seen.n_filled / 2)
    return True


def _sort(columns: list[Seen], is_ill: pl.Series) -> tuple[list[Seen], dict[str, str]]:
    """The inputs, and why each other column is left out."""
    headers = Counter(header_key(seen.label) for seen in columns)
    left_out = {}
    for seen in columns:
        if headers[header_key(seen.label)] > 1 or header_key(seen.label) == "outcome":
            left_out[seen.label] = "its header is another column's too; rename it in the file"
        elif why := why_left_out(seen, is_ill):
            left_out[seen.label] = why
    return [seen for seen in columns if seen.label not in left_out], left_out


def _named(inputs: list[Seen]) -> dict[str, Guess]:
    guesses: dict[str, Guess] = {}
    for place, seen in enumerate(inputs, start=1):
        name = "_".join(seen.words)
        if name in RESERVED_COLUMNS:
            name += "_input"
        if not re.fullmatch(NAME_PATTERN, name) or name in guesses:
            name = f"column_{place}"
        guess = guess_column(seen)
        aliases = () if header_key(name) == header_key(seen.label) else (seen.label,)
        guesses[name] = replace(guess, column=guess.column.model_copy(update={"aliases": aliases}))
    return guesses


def _with_age(
    guesses: dict[str, Guess], columns: list[Seen], identity: dict[str, Seen]
) -> dict[str, Guess]:
    """Add the age in years, where the file has it in days or has a date of birth."""
    age = next((name for name, guess in guesses.items() if guess.familiar_as == "age_years"), None)
    birth = next((s for s in columns if re.fullmatch(_BIRTH, header_key(s.label))), None)
    if "age_years" in guesses:
        return guesses
    if age and guesses[age].column.unit == "days":
        aliases = guesses[age].column.aliases
        in_days = Column(label="age in days", unit="days", aliases=aliases, predictor=False)
        source, days = {age: Guess(in_days, "Taken for the age in days.")}, age
    elif not age and birth and birth.is_date and "examined_on" in identity:
        born = Column(label="date of birth", type="date", aliases=(birth.label,))
        source, days = {"born_on": Guess(born)}, "DATEDIFF('day', born_on, examined_on)"
    else:
        return guesses
    years = Column(
        label="age", unit="years", range=(18, 110), direction="raises", derive=f"{days} / 365.25"
    )
    others = {name: guess for name, guess in guesses.items() if name not in source}
    return source | {"age_years": Guess(years)} | others


def _left_out_lines(left_out: dict[str, str]) -> Iterator[str]:
    if left_out:
        yield ""
    for label, why in left_out.items():
        yield from _comment(f"Left out: {_toml(label)}, because {why}.")


def _outcome_lines(outcome: Outcome, seen: Seen) -> Iterator[str]:
    yield from ("", "[outcome]")
    yield from _comment('The label completes "the risk of ...".')
    yield from _pairs(
        label=outcome.label,
        aliases=outcome.aliases,
        disease=outcome.disease,
        healthy=outcome.healthy,
    )
    placed = outcomes_by_key(outcome)
    if unplaced := tuple(text for key, text in seen.codes.items() if key not in placed):
        yield from _comment(f"Add each of {_toml(unplaced)} to `disease`, `healthy` or `missing`.")
    yield from _comment("For a future event, and not a finding now, say within how many years:")
    yield "# horizon_years = 10"


def _identity_lines(identity: dict[str, Seen]) -> Iterator[str]:
    yield from ("", "[identity]")
    if "patient_id" not in identity:
        yield from _comment("No column looks like a patient's id. If one is, name it here.")
    headers = {role: (seen.label,) for role, seen in identity.items()}
    yield from _pairs(**{"patient_id": ("patient_id",)} | headers)


def _column_lines(name: str, guess: Guess) -> Iterator[str]:
    yield ""
    yield from _comment(guess.comment)
    yield f"[columns.{name}]"
    yield from _pairs(**guess.column.model_dump(exclude_defaults=True, exclude={"codes"}))
    for level, spellings in guess.column.codes.items():
        yield f"codes.{_toml(level)} = {_toml(spellings)}"


def _rule_lines(guesses: dict[str, Guess]) -> Iterator[str]:
    names = {g.familiar_as: name for name, g in guesses.items() if g.column.unit == "mmHg"}
    if {"systolic_bp_mmhg", "diastolic_bp_mmhg"} <= names.keys():
        yield from ("", "[[rules]]")
        yield from _pairs(
            check=f"{names['diastolic_bp_mmhg']} <= {names['systolic_bp_mmhg']}",
            message="diastolic pressure is above systolic pressure",
        )


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 98)]


def _pairs(**values: object) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in values.items()]


def _toml(value: object) -> str:
    """One value on one line. JSON's escapes are TOML's, so a header's text stays text."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
