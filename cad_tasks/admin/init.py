"""Makes a workspace. Run on an existing one, it adds only what is missing."""

import contextlib
from pathlib import Path

from cad_tasks.core.progress import silent
from cad_tasks.core.settings import default_settings_text
from cad_tasks.core.workspace import OWNER_ONLY, Workspace
from cad_tasks.study.catalogue import definition_paths
from cad_tasks.warehouse.lock import writer_lock
from cad_tasks.warehouse.migrations import open_migrated
from cad_tasks.warehouse.snapshot import publish
from cad_tasks.warehouse.views import refresh_views


def make_workspace(root: Path) -> Workspace:
    workspace = Workspace(root)
    workspace.make_folders()
    if not workspace.settings.exists():
        workspace.root.chmod(OWNER_ONLY)
        workspace.settings.touch(0o600)
        workspace.settings.write_text(default_settings_text(), "utf-8")
    for study in definition_paths(workspace.studies):
        workspace.make_inbox(study)
    if not workspace.snapshot.exists():
        # An empty snapshot lets `sql`, `status` and a BI tool work before the first night.
        with (
            writer_lock(workspace, "init", 0, silent),
            contextlib.closing(open_migrated(workspace.database, workspace.backups)) as db,
        ):
            refresh_views(db)
            publish(db, workspace.snapshot)
    return workspace
