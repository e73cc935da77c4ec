"""Writes a draft as TOML, with its comments."""

import json
import textwrap
from collections.abc import Iterator

from cad_tasks.ingest.drafting.columns import ColumnDraft


def table(name: str, note: str = "", /, **values: object) -> Iterator[str]:
    yield from ("", *comment(note), f"[{name}]", *pairs(**values))


def column_table(name: str, draft: ColumnDraft) -> Iterator[str]:
    keys = draft.column.model_dump(exclude_defaults=True, exclude={"codes"})
    yield from table(f"columns.{name}", draft.comment, **keys)
    for level, spellings in draft.column.codes.items():
        yield f"codes.{literal(level)} = {literal(spellings)}"


def comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 98)]


def pairs(**values: object) -> list[str]:
    return [f"{key} = {literal(value)}" for key, value in values.items()]


def literal(value: object) -> str:
    """One value on one line. JSON's escapes are TOML's, so a header's text stays text."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float):
        return f"{value:.15g}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
