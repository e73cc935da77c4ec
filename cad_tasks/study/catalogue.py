"""Finds the definitions: the built-in ones, and a hospital's own, which may replace them."""

from pathlib import Path

from cad_tasks import SHIPPED
from cad_tasks.core.errors import CadriskError, UsageError, nearest
from cad_tasks.core.toml_files import read_toml
from cad_tasks.study.definition import Study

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


def definition_path(name: str, own_folder: Path | None = None) -> Path:
    paths = definition_paths(own_folder)
    if name not in paths:
        raise UsageError(f"There is no study `{name}`: {nearest(name, list(paths))}")
    return paths[name]


def load_study(name: str, own_folder: Path | None = None) -> Study:
    return read_study(definition_path(name, own_folder))


def read_study(path: Path) -> Study:
    # Imported late, as it brings Polars and DuckDB, which listing the studies does not need.
    from cad_tasks.study.checks import find_mistakes

    study = read_toml(path, Study, name=path.stem)
    if mistakes := find_mistakes(study):
        raise CadriskError(f"{path.name}: {' '.join(mistakes)}")
    return study
