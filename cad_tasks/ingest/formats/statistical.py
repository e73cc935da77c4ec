"""The data files of SAS, SPSS and Stata."""

import re
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HeaderFinder, require_header
from cad_tasks.ingest.formats.table import Layout, Table, in_batches

# How each format begins, by the name of pyreadstat's function for it.
_SIGNATURES = {
    "read_sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}LIB",
    "read_sav": rb"\$FL[23]",
    "read_dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
}
# The formats of SAS, SPSS and Stata that show the id 7 as 0007: Z4., N4 and %04.0f.
_PADDED = re.compile(r"(?:Z|N|%0)([0-9]+)(?:\.0?)?[fg]?")
_DAMAGED = "The SAS, SPSS or Stata file is damaged or cut short. Send it again, or as CSV."


def reader_for(signature: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, signature)), None)


def read_statistical(path: Path, finder: HeaderFinder, reader: str) -> Table:
    import pyreadstat

    limits.check_whole(path)
    # A transport file does not count its rows, but it is made of records of 80 bytes.
    if reader == "read_xport" and path.stat().st_size % 80:
        raise RefusalError(_DAMAGED)
    try:
        with path.open("rb") as stream:
            values, about = getattr(pyreadstat, reader)(stream, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError):
        raise RefusalError(_DAMAGED) from None
    limits.check_shape(*values.shape)
    labels = tuple(values.columns)
    require_header(labels, finder)
    value_labels = {
        labels.index(name): {str(code): str(label) for code, label in codes.items()}
        for name, codes in about.variable_value_labels.items()
    }
    cells = values.cast(pl.String).with_columns(
        pl.col(name).str.replace(r"\.0$", "").str.zfill(int(padding[1]))
        for name, shown_as in about.original_variable_types.items()
        if (padding := _PADDED.fullmatch(shown_as or ""))
    )
    text_at = tuple(at for at, dtype in enumerate(values.dtypes) if dtype == pl.String)
    layout = Layout(labels=labels, text_at=text_at, value_labels=value_labels)
    return Table(layout, lambda: in_batches(cells, 2))
