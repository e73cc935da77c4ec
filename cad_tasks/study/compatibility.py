"""Whether a model made under one definition can score rows that were read under another."""

from cad_tasks.core.formats import listed
from cad_tasks.study.definition import Column, Study


def incompatibility(theirs: Study, ours: Study) -> str | None:
    """As a clause, or None. Headers, codes, ranges, bands and rules are each hospital's own."""
    if theirs.outcome.horizon_years != ours.outcome.horizon_years:
        return "the horizons differ"
    if theirs.outcome.label.casefold() != ours.outcome.label.casefold():
        return f"the model predicts {theirs.outcome.label}, and the study {ours.outcome.label}"
    their_inputs, our_inputs = _inputs(theirs), _inputs(ours)
    names = sorted(their_inputs.keys() | our_inputs.keys())
    if unlike := [name for name in names if their_inputs.get(name) != our_inputs.get(name)]:
        return f"the predictors differ in {listed((f'`{name}`' for name in unlike), 5)}"
    if list(their_inputs) != list(our_inputs):
        return "the predictors are in another order"
    if _starting_score(theirs) != _starting_score(ours):
        return "they do not start from the same clinical score"
    return None


def _inputs(study: Study) -> dict[str, tuple[object, ...]]:
    return {name: _meaning(column) for name, column in study.predictors.items()}


def _meaning(column: Column) -> tuple[object, ...]:
    return column.type, column.unit, column.levels


def _starting_score(study: Study) -> object:
    """Only a study that starts from a score excludes the patients whom it does not cover."""
    return study.clinical_score if study.starts_from_score else None
