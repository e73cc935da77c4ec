"""Opens a file by what it holds, whatever its name says."""

from pathlib import Path

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HeaderFinder, StudyHeader
from cad_tasks.ingest.formats.parquet import read_parquet
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.formats.text import read_text
from cad_tasks.ingest.formats.workbook import read_workbook
from cad_tasks.study.definition import Study


def read_table(path: Path, study: Study, role: Role) -> Table:
    """The file's cells under the study's header. Reading its batches may still refuse it."""
    return read_under(path, StudyHeader(study, role))


def read_under(path: Path, finder: HeaderFinder) -> Table:
    size = path.stat().st_size
    limits.check_size(size, size)
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature == b"PK\x03\x04":
        return read_workbook(path, finder)
    if signature == b"PAR1":
        return read_parquet(path, finder)
    if signature == b"\xd0\xcf\x11\xe0":
        raise RefusalError(
            "The file is an old xls workbook, or has a password. Save it as xlsx without one."
        )
    return read_text(path, finder, is_gzip=signature.startswith(b"\x1f\x8b"))
