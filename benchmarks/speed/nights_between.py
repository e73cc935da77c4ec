"""Plays the nights that are not timed, in one process: nights_between WORKSPACE FIRST LAST.

They run the real flow, but draw no documents, which no later night reads.
"""

import sys
from pathlib import Path
from unittest import mock

from benchmarks.speed.growth import send_cohort
from cad_tasks.core.progress import silent
from cad_tasks.core.workspace import Workspace
from cad_tasks.flows.server.local import connect

if __name__ == "__main__":
    workspace = Workspace(Path(sys.argv[1]))
    connect(workspace, silent, meanwhile=lambda: None)
    from cad_tasks.flows.nightly import nightly

    with (
        mock.patch("cad_tasks.pipeline.reporting.write_documents"),
        mock.patch("cad_tasks.pipeline.reporting.write_worklist"),
        mock.patch("cad_tasks.ingest.inbox.QUIET_SECONDS", 0),
    ):
        for night in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
            send_cohort(workspace.root, night)
            nightly(str(workspace.root))
