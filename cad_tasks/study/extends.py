"""`extends`: a definition, or one column, takes another study's and overrides what it gives."""

from collections.abc import Callable
from typing import Any

from cad_tasks.core.errors import nearest
from cad_tasks.core.toml_files import merged
from cad_tasks.study.definition import PRE_TEST_BANDS, TEN_YEAR_BANDS

Table = dict[str, Any]

# A hospital that adds a criterion does not mean to drop the guideline's.
_ADDED_TO = ("rules", "eligibility", "expectations")


class ExtendsError(Exception):
    """A mistake in one file, told without the name of that file."""


def extended(own: Table, table_of: Callable[[str], Table]) -> Table:
    """`own` with all that it takes from other studies, whose whole tables `table_of` gives."""
    own = dict(own)
    if isinstance(columns := own.get("columns"), dict):
        own["columns"] = {name: _column(name, one, table_of) for name, one in columns.items()}
    if "extends" not in own:
        return own
    base = table_of(str(own.pop("extends")))
    without = own.pop("without", [])
    for key in without if isinstance(without, list) else [without]:
        base = _without(base, str(key).split("."))
    if _names_a_score(own.get("clinical_score")):
        base.pop("clinical_score", None)
    whole: Table = merged(base, own)
    for key in _ADDED_TO:
        if key in base and isinstance(own.get(key), list):
            whole[key] = base[key] + own[key]
    if _moves_edges(own.get("bands")):
        whole["bands"] = _bands(base.get("bands") or _default_bands(whole), own["bands"])
    return whole


def _column(name: str, own: Any, table_of: Callable[[str], Table]) -> Any:
    if not isinstance(own, dict) or "extends" not in own:
        return own
    own = dict(own)
    study = str(own.pop("extends"))
    columns = table_of(study).get("columns", {})
    if name not in columns:
        hint = nearest(name, list(columns))
        raise ExtendsError(f"`columns.{name}.extends`: `{study}` has no such column: {hint}")
    return merged(columns[name], own)


def _without(table: Any, path: list[str]) -> Table:
    key, *rest = path
    keys = list(table) if isinstance(table, dict) else []
    if key not in keys:
        raise ExtendsError(f"`without`: there is no `{key}` to leave out: {nearest(key, keys)}")
    if rest:
        return {**table, key: _without(table[key], rest)}
    return {other: value for other, value in table.items() if other != key}


def _names_a_score(score: Any) -> bool:
    return isinstance(score, dict) and ("name" in score or "column" in score)


def _moves_edges(bands: Any) -> bool:
    """A whole scheme ends with a band that has no edge. Without one, these move some edges."""
    return isinstance(bands, list) and all(
        isinstance(band, dict) and ("below" in band or "up_to" in band) for band in bands
    )


def _default_bands(study: Table) -> list[Table]:
    has_horizon = isinstance(outcome := study.get("outcome"), dict) and "horizon_years" in outcome
    return [band.model_dump() for band in (TEN_YEAR_BANDS if has_horizon else PRE_TEST_BANDS)]


def _bands(base: list[Table], moved: list[Table]) -> list[Table]:
    bands = {band.get("name", ""): band for band in base}
    for band in moved:
        if (name := str(band.get("name"))) not in bands:
            raise ExtendsError(f"`bands`: there is no band `{name}`: {nearest(name, list(bands))}")
        bands[name] = band
    return list(bands.values())
