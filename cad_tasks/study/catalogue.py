"""Finds the definitions: the built-in ones, and a hospital's own, which may replace them."""

from pathlib import Path

from cad_tasks import SHIPPED
from cad_tasks.core.errors import CadriskError, UsageError, nearest
from cad_tasks.core.toml_files import as_declared, read_table
from cad_tasks.study.definition import Study
from cad_tasks.study.extends import ExtendsError, Table, extended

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

    study = as_declared(_whole_table(path) | {"name": path.stem}, Study, path.name)
    if mistakes := find_mistakes(study):
        raise CadriskError(f"{path.name}: {' '.join(mistakes)}")
    return study


def _whole_table(path: Path, extending: tuple[Path, ...] = ()) -> Table:
    """The file's table with all that it extends. `extending` are the files that led to it."""

    def table_of(name: str) -> Table:
        # A file that extends its own name means the built-in study that it replaces.
        paths = definition_paths(None if name == path.stem else path.parent)
        if name not in paths:
            raise ExtendsError(f"`extends`: there is no study `{name}`: {nearest(name, [*paths])}")
        if paths[name] in (*extending, path):
            raise ExtendsError(f"`extends`: `{name}` leads back to this file.")
        return _whole_table(paths[name], (*extending, path))

    try:
        return extended(read_table(path), table_of)
    except ExtendsError as error:
        raise CadriskError(f"{path.name}: {error}") from None
