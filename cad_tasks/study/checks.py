"""Mistakes in a definition that no single key shows. Each is told as its key and what is wrong."""

import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from cad_tasks.core.errors import nearest
from cad_tasks.study.definition import FOLLOW_UP_COLUMNS, ClinicalScore, Column, Study
from cad_tasks.study.equations import (
    CERTAINTY,
    reference_patient,
    score_columns,
    why_not_covered,
)
from cad_tasks.study.expressions import columns_in, evaluate
from cad_tasks.study.fields import Field, fields_of
from cad_tasks.study.frames import ROW_SCHEMA, input_schema, rows_of_matrix
from cad_tasks.study.published import published_equations
from cad_tasks.study.spelling import code_keys, header_key

Mistakes = Iterator[tuple[str, str]]

# A study's columns stand beside these in its views and in the output of `cadrisk score`.
RESERVED_COLUMNS = frozenset(
    {
        *(ROW_SCHEMA.keys() - FOLLOW_UP_COLUMNS),
        *("study", "file_id", "file_name", "run_id", "model_id", "definition_id", "scored_at"),
        *("source_file_id", "source_row_number", "risk", "risk_low", "risk_high", "band"),
        *("clinical_risk", "clinical_note", "missing_inputs", "unusual_inputs", "is_stale"),
        *(f"reason_{k}{part}" for k in (1, 2, 3) for part in ("", "_code", "_value")),
        *("problem", "base"),
    }
)
# `latest_scores` is a view, and `reports/replication` a folder, already.
RESERVED_STUDIES = ("latest", "replication")

# Training takes memory and time with the square of these.
MAX_LEVELS = 100
MAX_INPUTS = 250

_KINDS = {"number": "a number", "flag": "true or false", "date": "a date", "category": "a level"}
_TEXT = r"'(?:[^']|'')*'"
# With one of these a row's value would depend on the other rows of its batch, or on the clock.
_BEYOND_THE_ROW = re.compile(
    r"\b(select|over|current_date|current_timestamp)\b|\b(avg|sum|min|max|count|median|first|last"
    r"|corr|covar\w*|std\w*|var|var_\w+|variance|quantile\w*|\w+_agg|now)\s*\(",
    re.IGNORECASE,
)


def find_mistakes(study: Study) -> list[str]:
    mistakes = [*_size(study)] or _mistakes(study)
    return [f"`{key}`: {what}" for key, what in mistakes]


def _mistakes(study: Study) -> list[tuple[str, str]]:
    mistakes = [*_names(study), *_outcome(study), *_bands(study), *_headerless(study)]
    for name, column in study.columns.items():
        mistakes += [(f"columns.{name}.{key}", what) for key, what in _column(column)]
    mistakes += [*_headers(study), *_expressions(study)]
    if study.clinical_score and study.starts_from_score and not mistakes:
        mistakes += _start(study, study.clinical_score)
    return mistakes


def _size(study: Study) -> Mistakes:
    for name, column in study.columns.items():
        if len(column.levels) > MAX_LEVELS:
            yield f"columns.{name}.codes", f"has more than {MAX_LEVELS} levels; group them."
    n_inputs = sum(len(column.levels) or 1 for column in study.predictors.values())
    if n_inputs > MAX_INPUTS:
        too_many = f"there are {n_inputs:,} predictors, counting each level, and the limit is"
        yield "columns", f"{too_many} {MAX_INPUTS}; remove some, or set `predictor = false`."


def _names(study: Study) -> Mistakes:
    if study.name in RESERVED_STUDIES:
        yield "name", f"cadrisk uses `{study.name}` itself; rename the file."
    for name in study.columns:
        if name in RESERVED_COLUMNS or (name in FOLLOW_UP_COLUMNS and study.outcome.horizon_years):
            advice = f"rename it, and put its header in `aliases`, as in `columns.{name}_input`."
            yield f"columns.{name}", f"cadrisk uses this name itself; {advice}"
    if not study.identity.patient_id:
        yield "identity.patient_id", "needs at least one header, though a file may lack it."


def _column(column: Column) -> Mistakes:
    for key, bounds in (("range", column.range), ("typical", column.typical)):
        if bounds and column.type != "number":
            yield key, "is for numbers only."
        elif bounds and not bounds[0] < bounds[1]:
            yield key, "must give the lower end first."
    if column.estimate and (column.type != "number" or column.derive):
        yield "estimate", "is for numbers that a file may hold."
    if column.type == "category" and len(column.codes) < 2:
        yield "codes", "a category needs at least two levels."
    if column.type == "flag" and column.codes and set(column.codes) != {"yes", "no"}:
        yield "codes", "a flag's codes are `yes` and `no`, and it needs both."
    if column.type in ("number", "date") and column.codes:
        yield "codes", 'are for flags and categories; add type = "category".'
    spellings = {level: (level, *others) for level, others in column.codes.items()}
    yield from (("codes", clash) for clash in _clashes(spellings | {"missing": column.missing}))


def _outcome(study: Study) -> Mistakes:
    outcome = study.outcome
    meanings = {"disease": outcome.disease, "healthy": outcome.healthy}
    yield from ((f"outcome.{key}", "needs a value.") for key in meanings if not meanings[key])
    yield from (("outcome", clash) for clash in _clashes(meanings | {"missing": outcome.missing}))


def _clashes(spellings: dict[str, tuple[str, ...]]) -> Iterator[str]:
    owners: dict[str, str] = {}
    for meaning, own in spellings.items():
        for spelling, key in zip(own, code_keys(own), strict=True):
            if owners.setdefault(key, meaning) != meaning:
                yield f"`{spelling}` stands for both `{owners[key]}` and `{meaning}`."


def _headers(study: Study) -> Mistakes:
    owners: dict[str, Field] = {}
    for field in fields_of(study, "training"):
        for header in field.headers:
            owner = owners.setdefault(header_key(header), field)
            # A column of cells such as 120/80 does hold two.
            if owner != field and {owner.pressure, field.pressure} != {"systolic", "diastolic"}:
                key = f"columns.{field.name}" if field.name in study.columns else field.name
                yield key, f"the header `{header}` already stands for `{owner.name}`."


def _headerless(study: Study) -> Mistakes:
    if not study.headerless:
        return
    fields = fields_of(study, "training")
    names = [field.name for field in fields]
    for name in dict.fromkeys(filter(None, study.headerless)):
        if name not in names:
            yield "headerless", f"there is no column `{name}`: {nearest(name, names)}"
        elif study.headerless.count(name) > 1:
            yield "headerless", f"`{name}` comes twice."
    for field in fields:
        if not field.column.may_be_absent and field.name not in study.headerless:
            yield "headerless", f"`{field.name}` is left out."


def _bands(study: Study) -> Mistakes:
    if not study.bands:
        return
    *bounded, last = study.bands
    edges = [band.below or band.up_to or 0 for band in bounded]
    if any((band.below is None) == (band.up_to is None) for band in bounded):
        yield "bands", "each but the last needs either `below` or `up_to`."
    elif any(lower >= upper for lower, upper in pairwise(edges)):
        yield "bands", "the edges must rise from one band to the next."
    if last.below or last.up_to or not bounded:
        yield "bands", "there must be two or more, and the last, which has no edge, takes the rest."
    if len({band.name for band in study.bands}) < len(study.bands):
        yield "bands", "two have one name."


def _expressions(study: Study) -> Mistakes:
    known = {name: column for name, column in study.columns.items() if not column.derive}
    known["examined_on"] = Column(label="date of the examination", type="date")
    for name, column in study.columns.items():
        if column.derive:
            # A derived column may use those derived above it, which rules out circles.
            yield from _expression(
                f"columns.{name}.derive", column.derive, column.type, study, known
            )
            known[name] = column
        if estimate := column.estimate:
            key = f"columns.{name}.estimate"
            yield from _equation(key, estimate.name, estimate.inputs, "measure", study, known)
    for place, rule in enumerate(study.rules):
        yield from _expression(f"rules.{place}.check", rule.check, "flag", study, known)
    for place, rule in enumerate(study.eligibility):
        yield from _expression(f"eligibility.{place}.check", rule.check, "flag", study, known)
    for grouping, groups in study.subgroups.items():
        for group, sql in groups.items():
            yield from _expression(f"subgroups.{grouping}.{group}", sql, "flag", study, known)
    if study.clinical_score:
        yield from _clinical_score(study, study.clinical_score)


def _clinical_score(study: Study, score: ClinicalScore) -> Mistakes:
    if score.name and not score.column:
        known = study.columns
        yield from _equation("clinical_score", score.name, score.inputs, "risk", study, known)
    elif not score.column or score.name or score.inputs:
        yield "clinical_score", "needs either an equation's `name` and `inputs`, or a `column`."
    elif not (column := study.columns.get(score.column)):
        hint = nearest(score.column, list(study.columns))
        yield "clinical_score.column", f"there is no column `{score.column}`: {hint}"
    elif column.unit not in CERTAINTY:
        yield f"columns.{score.column}.unit", 'must be "%" or "fraction", as it is a risk.'
    elif not column.range or column.range[0] < 0 or column.range[1] > CERTAINTY[column.unit]:
        yield f"columns.{score.column}.range", f"must lie within [0, {CERTAINTY[column.unit]}]."


def _equation(
    key: str, name: str, given: dict[str, str], gives: str, study: Study, known: dict[str, Column]
) -> Mistakes:
    equations = {k: v for k, v in published_equations().items() if v.declared.gives == gives}
    if name not in equations:
        yield f"{key}.name", f"there is no such equation: {nearest(name, list(equations))}"
        return
    needed = equations[name].inputs
    for input_name, sql in given.items():
        input_key = f"{key}.inputs.{input_name}"
        if input_name in needed:
            yield from _expression(input_key, sql, needed[input_name].type, study, known)
        else:
            yield input_key, f"the equation has no such input: {nearest(input_name, list(needed))}"
    if lacking := [k for k, one in needed.items() if k not in given and not one.optional]:
        yield f"{key}.inputs", f"the equation also needs {', '.join(lacking)}."


def _start(study: Study, score: ClinicalScore) -> Mistakes:
    """The score is to be a model, so it must answer the study's question from its predictors."""
    mistakes = [
        (f"columns.{name}.predictor", "must be true, as the study's score starts from it.")
        for name in score_columns(study)
        if name not in study.predictors
    ]
    horizon = study.outcome.horizon_years
    if score.name and (own := published_equations()[score.name].declared.horizon_years) != horizon:
        has = f"a horizon of {own:g} years" if own else "no horizon"
        mistakes += [("clinical_score.start", f"the equation has {has}, and so must the outcome.")]
    mistakes += _reference(study, score)
    yield from mistakes
    if not mistakes:
        reference = rows_of_matrix(study, reference_patient(study)[None, :])
        if why := why_not_covered(study, reference).item():
            yield "clinical_score.reference", f"must be a patient whom the score covers: {why}."


def _reference(study: Study, score: ClinicalScore) -> Mistakes:
    for name, value in score.reference.items():
        key, column = f"clinical_score.reference.{name}", study.predictors.get(name)
        if column is None:
            yield key, f"there is no such predictor: {nearest(name, list(study.predictors))}"
        elif _kind_of(pl.Series([value]).dtype) != column.type:
            yield key, f"must be {_KINDS[column.type]}."
        elif column.levels and value not in column.levels:
            yield key, f"there is no such level: {nearest(str(value), list(column.levels))}"


def _expression(key: str, sql: str, kind: str, study: Study, known: dict[str, Column]) -> Mistakes:
    """Try it on a row of blanks. With no patient in it, the library's message may be shown."""
    if found := _BEYOND_THE_ROW.search(re.sub(_TEXT, "", sql)):
        yield key, f"may use one patient's row alone, and so not `{found[0].rstrip('( ')}`."
        return
    try:
        names = columns_in(sql)
        if unknown := [name for name in names if name not in known]:
            yield key, f"there is no column `{unknown[0]}` here: {nearest(unknown[0], [*known])}"
            return
        rows = pl.DataFrame(schema=ROW_SCHEMA | input_schema(study)).clear(1)
        result = _kind_of(evaluate(sql, rows).dtype)
    except pl.exceptions.PolarsError as error:
        yield key, f"is not a valid expression: {str(error).splitlines()[0]}"
        return
    if result != kind:
        yield key, f"must give {_KINDS[kind]}."
    if not names and key.startswith(("rules", "eligibility")):
        yield key, "names no column."
    for name in names:
        yield from ((key, mistake) for mistake in _unknown_levels(sql, name, known[name].levels))


def _kind_of(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "number"
    if dtype in (pl.String, pl.Enum):
        return "category"
    return "flag" if dtype == pl.Boolean else "date" if dtype == pl.Date else "other"


def _unknown_levels(sql: str, name: str, levels: tuple[str, ...]) -> Iterator[str]:
    """A misspelt level would be no error, only a condition that nobody ever meets."""
    compared = rf'\b{name}\b"?\s*(?:==?|<>|!=|(?:not\s+)?in\s*\()\s*((?:{_TEXT}\s*,?\s*)+)'
    for texts in re.findall(compared, sql, re.IGNORECASE) if levels else []:
        for text in re.findall(_TEXT, texts):
            if (level := text[1:-1].replace("''", "'")) not in levels:
                yield f"`{name}` has no level `{level}`: {nearest(level, list(levels))}"
