"""Opens a file by what it holds, whatever its name says."""

from pathlib import Path

from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HeaderFinder, StudyHeader
from cad_tasks.ingest.formats.parquet import read_parquet
from cad_tasks.ingest.formats.statistical import read_statistical, reader_for
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.formats.text import read_text
from cad_tasks.ingest.formats.workbook import read_workbook
from cad_tasks.study.definition import Study

_ZIP, _OLD_OFFICE, _PARQUET, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1", b"\x1f\x8b"


def read_table(path: Path, study: Study, role: Role, expects_line_end: bool = False) -> Table:
    """The file's cells under the study's header. Reading its batches may still refuse it.

    With `expects_line_end`, a last line of text that lacks one is taken to be cut off.
    """
    return read_under(path, StudyHeader(study, role), expects_line_end)


def read_under(path: Path, finder: HeaderFinder, expects_line_end: bool = False) -> Table:
    size = path.stat().st_size
    limits.check_size(size, size)
    with path.open("rb") as stream:
        signature = stream.read(32)
    if signature.startswith((_ZIP, _OLD_OFFICE)):
        return read_workbook(path, finder, signature.startswith(_ZIP))
    if signature.startswith(_PARQUET):
        return read_parquet(path, finder)
    if reader := reader_for(signature):
        return read_statistical(path, finder, reader)
    return read_text(path, finder, signature.startswith(_GZIP), expects_line_end)
