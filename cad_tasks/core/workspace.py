"""One installation's folder, and where everything in it lives."""

from pathlib import Path
from typing import Literal, get_args

from cad_tasks.core.errors import UsageError

Role = Literal["training", "scoring", "outcomes"]
ROLES: tuple[Role, ...] = get_args(Role)
OWNER_ONLY = 0o700


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.settings = self.root / "cadrisk.toml"
        self.studies = self.root / "studies"
        self.codes = self.root / "codes.toml"
        self.inbox = self.root / "inbox"
        self.snapshot = self.root / "cadrisk.duckdb"
        self.reports = self.root / "reports"
        self.worklists = self.root / "worklists"
        self.private = self.root / "private"
        self.database = self.private / "warehouse.duckdb"
        self.writer_lock = self.private / "writer.lock"
        # There while a night runs, and so left behind by one that was killed.
        self.night_marker = self.private / "night.running"
        self.cells = self.private / "cells"
        self.models = self.private / "models"
        self.backups = self.private / "backups"
        self.scratch = self.private / "scratch"
        self.reruns = self.private / "reruns"
        self.forgotten = self.private / "forgotten.json"
        self.prefect_home = self.private / "prefect"

    @classmethod
    def existing(cls, root: Path) -> "Workspace":
        workspace = cls(root)
        if not (workspace.snapshot.exists() or workspace.settings.exists()):
            raise UsageError(
                f"{workspace.root} is not a workspace. Make one with `cadrisk init DIR`, then "
                "name it with --workspace or CADRISK_WORKSPACE."
            )
        return workspace

    def make_folders(self) -> None:
        """Make what is missing. Each folder is closed to others until its owner opens it."""
        self.root.parent.mkdir(parents=True, exist_ok=True)
        shared = (self.root, self.studies, self.inbox, self.reports, self.worklists)
        private = (self.cells, self.models, self.scratch, self.prefect_home)
        for folder in (*shared, self.private, *private):
            folder.mkdir(OWNER_ONLY, exist_ok=True)

    def make_inbox(self, study: str) -> None:
        for role in ROLES:
            (self.inbox / study / role).mkdir(parents=True, exist_ok=True)

    def model_file(self, model_id: int) -> Path:
        return self.models / f"{model_id}.zip"

    def worklist_file(self, study: str, run_id: int) -> Path:
        return self.worklists / study / f"run-{run_id}.xlsx"
