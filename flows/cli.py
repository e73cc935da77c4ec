"""The `cadrisk` command. Each command imports its work as it runs, so that `--help` is quick."""

import io
import os
import signal
import sys

import typer

from cad_tasks.core.errors import SHOW_TRACEBACKS, UsageError, describe, panics_as_errors
from cad_tasks.core.gc_tuning import raise_gc_threshold

from .commands import extracts, files, findings, models, nights, patients, queries, studies

app = typer.Typer(
    help="Nightly scoring of coronary artery disease risk. Not a certified medical device.",
    no_args_is_help=True,
    add_completion=False,
    # Rich is slow to import, and its tracebacks would print patients' values.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    *(
        nights.demo,
        nights.init,
        nights.run,
        patients.check,
        patients.score,
        patients.rescore,
        patients.validate,
        patients.explain,
    ),
    *(queries.sql, queries.status, patients.forget, nights.replicate, nights.serve, nights.env),
    extracts.extract,
):
    app.command()(command)
app.add_typer(findings.app, name="findings")
app.add_typer(models.app, name="models")
app.add_typer(files.app, name="files")
app.add_typer(studies.app, name="study")


def main() -> None:
    """Exit with 0 when done, 1 when something failed or was refused, and 2 on wrong usage."""
    raise_gc_threshold()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As the files that cadrisk writes are. The locale's encoding may lack a centre's letters.
        sys.stdout.reconfigure(encoding="utf-8")
    # A command then stops as it does at Ctrl-C: it undoes its step, and leaves a record.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with panics_as_errors():
            app()
    except Exception as error:
        if os.environ.get(SHOW_TRACEBACKS):
            raise
        print(f"Error: {describe(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
