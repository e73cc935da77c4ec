"""Finds a public cohort in a folder of downloads, and reads it as a night would."""

import contextlib
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

import polars as pl

from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.replicate.cohorts import Download
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study

# No public cohort comes near this, and an archive's member is unpacked in memory.
MAX_MEMBER_BYTES = 20_000_000


class AbsentError(CadriskError):
    """A cohort is not in the folder. The message says where to get it."""


def read_source(source: Download, folder: Path) -> pl.DataFrame:
    """Its typed rows. Copies count once, or a test patient could be among the training rows."""
    study = load_study(source.study)
    files = [_first_readable(source, study, pattern, folder) for pattern in source.files]
    return pl.concat(files).unique("digest", keep="first", maintain_order=True)


def _first_readable(source: Download, study: Study, pattern: str, folder: Path) -> pl.DataFrame:
    """Several data sets go by `heart.csv`, so a file that does not fit is passed over."""
    passed_over = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in _candidates(pattern, folder, Path(scratch)):
            try:
                batches = Validation(
                    study, "training", read_table(path, study, "training"), path.name
                )
                return pl.concat(batch.rows for batch in batches)
            except (CadriskError, OSError) as error:
                passed_over.append(f" {path.name} was passed over: {describe(error)}")
    raise AbsentError(f"{source.title}: not found. {source.where}{''.join(passed_over[:1])}")


def _candidates(pattern: str, folder: Path, scratch: Path) -> Iterator[Path]:
    """The nearest and most plainly named first; then those still in their zip files."""
    paths = sorted(
        (path for path in folder.rglob("*") if path.is_file()),
        key=lambda path: (len(path.parts), len(path.name), path),
    )
    yield from (path for path in paths if _matches(path, pattern))
    for archive in paths:
        if _matches(archive, "*.zip"):
            # A folder of downloads holds all sorts: cut off, damaged, or with a password.
            with contextlib.suppress(zipfile.BadZipFile, zlib.error, RuntimeError, OSError):
                yield from _unpacked(archive, pattern, scratch)


def _unpacked(path: Path, pattern: str, scratch: Path) -> Iterator[Path]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = PurePath(member.filename)
            if _matches(name, pattern) and member.file_size <= MAX_MEMBER_BYTES:
                (scratch / name.name).write_bytes(archive.read(member))
                yield scratch / name.name


def _matches(path: PurePath, pattern: str) -> bool:
    return fnmatchcase(path.name.lower(), pattern) and not path.name.startswith((".", "~"))
