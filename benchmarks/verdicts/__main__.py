"""Prints the figures of docs/verdict.md. The nights run the real flow, but draw no documents."""

import contextlib
import copy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import typer

from benchmarks.verdicts.faults import FAULTS
from benchmarks.verdicts.hospital import Hospital
from cad_tasks.admin.init import make_workspace
from cad_tasks.core.progress import silent
from cad_tasks.core.workspace import Workspace
from cad_tasks.flows.server.local import connect


def main(nights: int = 200, seed: int = 0) -> None:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        mock.patch("cad_tasks.pipeline.reporting.write_documents"),
        mock.patch("cad_tasks.ingest.inbox.QUIET_SECONDS", 0),
    ):
        workspace = make_workspace(Path(folder, "healthy"))
        workspace.settings.write_text('[training]\nfolds = 3\nlearners = ["blend"]\n')
        connect(workspace, silent, meanwhile=lambda: None)
        hospital = Hospital(workspace.root, _quiet_night, seed)
        doubted = [night for night in range(1, nights + 1) if _has_false_alarm(hospital, night)]
        print(f"Healthy nights with a false caution: {len(doubted)} of {nights} {doubted}")
        for number, (name, (plant, kinds)) in enumerate(FAULTS.items()):
            faulty = copy.deepcopy(hospital)
            faulty.workspace = Workspace(shutil.copytree(workspace.root, Path(folder, str(number))))
            plant(faulty)
            faulty.deliver(nights + 1)
            found = kinds & set(faulty.night().values())
            print(f"| {name} | {', '.join(f'`{kind}`' for kind in sorted(found)) or 'missed'} |")


def _has_false_alarm(hospital: Hospital, night: int) -> bool:
    """An analyst acknowledges each in the morning, if it can be."""
    hospital.deliver(night)
    findings = hospital.night()
    for finding_id, kind in findings.items():
        print(f"Night {night}: {kind}", flush=True)
        hospital.acknowledge(finding_id)
    return bool(findings)


def _quiet_night(root: str) -> None:
    from cad_tasks.flows.nightly import nightly  # Prefect must be imported after `connect`.

    with contextlib.redirect_stdout(sys.stderr):
        nightly(root)


typer.run(main)
