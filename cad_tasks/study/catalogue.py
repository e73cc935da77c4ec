"""Finds the definitions: the built-in ones, and a hospital's own, which may replace them."""

from pathlib import Path

from cad_tasks import SHIPPED
from cad_tasks.errors import UsageError, nearest
from cad_tasks.study.definition import Study
from cad_tasks.toml_files import read_toml

BUILT_IN = SHIPPED / "expectations"


def definition_paths(own_folder: Path | None = None) -> dict[str, Path]:
    """Each study's file, by name."""
    folders = [BUILT_IN, own_folder] if own_folder else [BUILT_IN]
    return {
        path.stem: path
        for folder in folders
        for path in sorted(folder.glob("*.toml"))
        if not path.name.startswith(".")
    }


def load_study(name: str, own_folder: Path | None = None) -> Study:
    paths = definition_paths(own_folder)
    if name not in paths:
        raise UsageError(f"There is no study `{name}`: {nearest(name, list(paths))}")
    return read_toml(paths[name], Study, name=name)
