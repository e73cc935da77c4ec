"""The snapshot as commands read it: in today's format, and not hiding a night that was killed."""

import contextlib
import os
from collections.abc import Iterator

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.progress import to_standard_error
from cad_tasks.core.workspace import Workspace
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.lock import is_locked
from cad_tasks.warehouse.migrations import is_outdated
from cad_tasks.warehouse.snapshot import open_snapshot


@contextlib.contextmanager
def current_snapshot(workspace: Workspace) -> Iterator[Database]:
    catch_up(workspace)
    with open_snapshot(workspace.snapshot) as db:
        yield db


def catch_up(workspace: Workspace) -> None:
    """Any writer puts both right, so the workspace's owner takes a turn as one. It never waits."""
    with open_snapshot(workspace.snapshot) as db:
        is_old = is_outdated(db)
    is_owner = os.access(workspace.private, os.W_OK)
    if is_owner and (is_old or workspace.night_marker.exists()) and not is_locked(workspace):
        from cad_tasks.pipeline.writer import open_run

        with open_run(workspace, "status", to_standard_error):
            pass
    elif is_old:
        raise CadriskError(
            "The snapshot is from an older cadrisk. The next run upgrades it, and until then "
            "`cadrisk sql` can read it."
        )
