"""Builds one cohort on demand. It reads the hospital's records, and stores nothing."""

from datetime import datetime
from pathlib import Path

from cad_tasks.core.errors import UsageError
from cad_tasks.core.settings import read_settings
from cad_tasks.core.systems import Source
from cad_tasks.core.workspace import Workspace
from cad_tasks.sources.codes import read_codes
from cad_tasks.sources.cohort import Account, write_cohort
from cad_tasks.sources.recipe import Request
from cad_tasks.study.catalogue import load_study


def extract_cohort(workspace: Workspace, source: Source, out: Path) -> Account:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise UsageError("The cohort's file must end in .csv or .parquet.")
    if not out.parent.is_dir():
        raise UsageError(f"There is no folder {out.parent} for the cohort.")
    study = load_study(source.study, workspace.studies)
    today = datetime.now(read_settings(workspace.settings).schedule.zone).date()
    request = Request(study, source.role, source.on or today, today)
    codes = read_codes(workspace.codes)
    # Outside a workspace, the records pass through the folder that the cohort is to lie in.
    scratch = workspace.scratch if workspace.scratch.is_dir() else out.parent
    return write_cohort(source, source.address(Path()), request, codes, out, scratch)
