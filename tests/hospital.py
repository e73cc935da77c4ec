"""A workspace, used as a hospital and its analysts use one."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import duckdb
import polars as pl
import pytest

from cad_tasks.admin.init import make_workspace
from cad_tasks.core.errors import CadriskError
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.flows import cli
from cad_tasks.flows.nightly import nightly
from cad_tasks.pipeline import reporting
from cad_tasks.study.catalogue import BUILT_IN

STUDY = "heart"
CADRISK = Path(sys.executable).with_name("cadrisk")
# The smallest night that has every stage.
QUICK = '[training]\nfolds = 3\nlearners = ["blend"]\n'


def patients(n, seed, prefix="P", study=STUDY, **options):
    """Invented patients with outcomes, whose ids are the prefix and a count from 1."""
    rows = synthetic_patients(study, n, seed, **options).drop("true_risk")
    return rows.with_columns(patient_id=pl.format(prefix + "{}", pl.int_range(1, n + 1)))


def changed(rows, patient_id, /, **values):
    is_them = pl.col("patient_id") == patient_id
    return rows.with_columns(
        pl.when(is_them).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def _drawing(documents):
    return (
        contextlib.nullcontext() if documents else mock.patch.object(reporting, "write_documents")
    )


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def csv(self):
        return pl.read_csv(self.out.encode(), schema_overrides={"patient_id": pl.String})


class Hospital:
    def __init__(self, root):
        self.workspace = make_workspace(root)
        self.configure("")

    def configure(self, text):
        """`text` goes on from the `[training]` table."""
        self.workspace.settings.write_text(QUICK + text)

    def mail_through(self, email, more=""):
        lines = [f"{key} = {json.dumps(value)}" for key, value in email]
        self.configure("\n".join(["[email]", *lines, more]))

    def redefine(self, old, new, study=STUDY):
        own = self.workspace.studies / f"{study}.toml"
        text = (own if own.exists() else BUILT_IN / own.name).read_text()
        assert old in text
        own.write_text(text.replace(old, new, 1))

    def send(self, role, name, rows, study=STUDY):
        path = self.workspace.inbox / study / role / name
        (rows.drop("outcome", strict=False) if role == "scoring" else rows).write_csv(path)
        return path

    def aside(self, rows, name="on-demand.csv"):
        """A file that is in no inbox."""
        path = self.workspace.root.parent / name
        rows.write_csv(path)
        return path

    def night(self, documents=False, **parameters):
        """The real flow. Drawing the documents takes most of its time, so a test asks for that."""
        with _drawing(documents):
            nightly(str(self.workspace.root), **parameters)

    def failing_night(self, **parameters):
        with pytest.raises(CadriskError) as failure:
            self.night(**parameters)
        return str(failure.value)

    def cadrisk(self, *arguments, documents=False):
        """The command, in this process."""
        out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
        with (
            mock.patch.object(sys, "argv", ["cadrisk", *self._arguments(arguments)]),
            _drawing(documents),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            cli.main()
        return Outcome(ended.value.code, out.buffer.getvalue().decode(), err.getvalue())

    def start(self, *arguments, prefix=(), **options):
        """The installed command, in a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*prefix, CADRISK, *self._arguments(arguments)], **pipes | options)

    def shell(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate(timeout=900)
        return Outcome(process.returncode, out, err)

    def _arguments(self, arguments):
        return [*map(str, arguments), "--workspace", str(self.workspace.root)]

    def sql(self, query):
        """Through plain DuckDB."""
        with duckdb.connect(self.workspace.snapshot, read_only=True) as connection:
            return connection.execute(query).fetchall()

    def one(self, query):
        (row,) = self.sql(query)
        return row[0] if len(row) == 1 else row

    def counts(self, file_id):
        return self.one(
            "SELECT rows_received, rows_accepted, rows_quarantined, rows_duplicate "
            f"FROM files WHERE file_id = {file_id}"
        )

    @property
    def champion(self):
        return self.one("SELECT model_id, learner FROM models WHERE is_champion")

    @property
    def verdict(self):
        return self.one("SELECT verdict, reasons FROM verdicts ORDER BY run_id DESC LIMIT 1")

    def report(self, study=STUDY):
        return (self.workspace.reports / study / "latest.html").read_text()
