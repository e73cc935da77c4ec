"""TOML that people write, read into models with mistakes told by file, key and nearest name."""

import tomllib
import typing
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from cad_tasks.core.errors import CadriskError, nearest


class Declared(BaseModel):
    """A table in a TOML file. An unknown key is a mistake, since it is usually a misspelt one."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, ser_json_inf_nan="constants"
    )


DeclaredT = TypeVar("DeclaredT", bound=Declared)


def read_toml(path: Path, model: type[DeclaredT], **given: object) -> DeclaredT:
    """Read `path` as `model`. `given` holds the fields that do not come from the file."""
    return as_declared(read_table(path) | given, model, path.name)


def read_table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise CadriskError(f"{path.name} is not valid TOML in UTF-8: {error}") from None


def merged(base: Any, own: Any, adds_to_lists: bool = False) -> Any:
    """Tables are merged key by key. Any other value is replaced."""
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {key: merged(base.get(key), own[key], adds_to_lists) for key in own}
    return base + own if adds_to_lists and isinstance(base, list) and isinstance(own, list) else own


def as_declared(table: dict[str, Any], model: type[DeclaredT], file_name: str) -> DeclaredT:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        mistakes = "; ".join(_mistake(model, detail) for detail in error.errors())
        raise CadriskError(f"{file_name}: {mistakes}") from None


def _mistake(model: type[Declared], detail: ErrorDetails) -> str:
    key = ".".join(str(part) for part in detail["loc"])
    if detail["type"] == "extra_forbidden":
        table = _type_at(model, detail["loc"][:-1])
        return f"unknown key `{key}`: {nearest(str(detail['loc'][-1]), list(table.model_fields))}"
    if detail["type"] == "literal_error":
        choices = [str(choice) for choice in typing.get_args(_type_at(model, detail["loc"]))]
        return f"`{key}` cannot be `{detail['input']}`: {nearest(str(detail['input']), choices)}"
    message = detail["msg"].removeprefix("Value error, ")
    return f"`{key}`: {message}" if key else message


def _type_at(kind: Any, location: tuple[int | str, ...]) -> Any:
    """Follow an error's location through models, mappings, sequences and optionals."""
    for part in location:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            kind = kind.model_fields[str(part)].annotation
        else:
            kind = [inner for inner in typing.get_args(kind) if inner is not Ellipsis][-1]
        if type(None) in typing.get_args(kind):
            kind = typing.get_args(kind)[0]
    return kind
