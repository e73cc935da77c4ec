"""A seeded hospital: three wards, a cumulative feed, typing errors, corrections and outcomes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from cad_tasks.admin.findings import acknowledge
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Workspace
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.pipeline.writer import open_run
from cad_tasks.study.catalogue import BUILT_IN
from cad_tasks.warehouse.snapshot import open_snapshot

STUDY = "heart"
N_TRAINING = 2000
# The mean number of patients a night.
WARDS = {"clinic": 80, "ward": 25, "outreach": 6}
REGISTRY_GROWTH = 10
TYPING_ERRORS = 0.01


def patients(n: int, seed: int, prefix: str) -> pl.DataFrame:
    return synthetic_patients(STUDY, n, seed, id_prefix=prefix).drop("true_risk")


def with_bad_ages(rows: pl.DataFrame, is_bad: np.ndarray) -> pl.DataFrame:
    return rows.with_columns(age_years=pl.when(pl.Series(is_bad)).then(400).otherwise("age_years"))


class Hospital:
    def __init__(self, root: Path, run_night: Callable[[str], object], seed: int) -> None:
        self.workspace, self._run_night = Workspace(root), run_night
        self._random = np.random.default_rng(seed)
        self._registry = self._draw(0, "")
        self._awaiting_outcomes: list[pl.DataFrame] = []

    def send(self, role: str, name: str, rows: pl.DataFrame) -> None:
        path = self.workspace.inbox / STUDY / role / f"{name}.csv"
        path.parent.mkdir(exist_ok=True)
        (rows if role in ("training", "outcomes") else rows.drop("outcome")).write_csv(path)

    def redefine(self, old: str, new: str) -> None:
        text = (BUILT_IN / f"{STUDY}.toml").read_text()
        (self.workspace.studies / f"{STUDY}.toml").write_text(text.replace(old, new, 1))

    def deliver(self, night: int) -> None:
        """What a healthy night brings. Every seventh has the week's outcomes."""
        if night == 1:
            self.send("training", "cohort", self._draw(N_TRAINING, "T"))
        if night % 7 == 0:
            week = pl.concat(self._awaiting_outcomes)
            self.send("outcomes", f"angiography-{night}", week["patient_id", "outcome"])
            self._awaiting_outcomes.clear()
        new = [
            self._draw(1 + self._random.poisson(size), f"{ward}-{night}-")
            for ward, size in (WARDS | {"registry": REGISTRY_GROWTH}).items()
        ]
        self._registry = pl.concat(
            [self._corrected(self._registry), new[-1]], how="vertical_relaxed"
        )
        for name, rows in zip([*WARDS, "registry"], [*new[:-1], self._registry], strict=True):
            self.send("scoring", f"{name}-{night}", rows)
        self._awaiting_outcomes += new

    def night(self) -> dict[int, str]:
        """Returns the kind of each open finding."""
        with suppress(CadriskError):
            self._run_night(str(self.workspace.root))
        with open_snapshot(self.workspace.snapshot) as db:
            return dict(db.rows("SELECT finding_id, kind FROM findings WHERE is_open"))

    def acknowledge(self, finding_id: int) -> None:
        with open_run(self.workspace, "findings acknowledge") as run, suppress(CadriskError):
            acknowledge(run, finding_id, "a false alarm")

    def _draw(self, n: int, prefix: str) -> pl.DataFrame:
        rows = patients(max(n, 1), int(self._random.integers(2**31)), prefix).head(n)
        return with_bad_ages(rows, self._random.random(n) < TYPING_ERRORS)

    def _corrected(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One patient's pressure is put right."""
        is_chosen = pl.int_range(pl.len()) == self._random.integers(max(rows.height, 1))
        return rows.with_columns(pl.col("resting_bp_mmhg") + is_chosen)
