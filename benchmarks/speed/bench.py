"""What the speed benchmarks share: inputs, workspaces, and the timing of a whole process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cad_tasks.admin.init import make_workspace
from cad_tasks.demo.patients import synthetic_patients

CADRISK = Path(sys.executable).with_name("cadrisk")
COHORTS = {"framingham": "framingham.csv", "alizadeh": "z_alizadeh_sani.xlsx"}
CHUNK = 1_000_000


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gib: float


def timed(*command: object) -> Timing:
    """From the process's start to its end, imports included."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise RuntimeError(f"The timing is void, as {command} failed:\n{errors.read()}")
    return Timing(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)


def cadrisk(workspace: Path, *arguments: object) -> Timing:
    return timed(CADRISK, *arguments, "--workspace", workspace)


def median(timings: list[Timing]) -> Timing:
    return sorted(timings)[len(timings) // 2]


def ratio_row(work: str, baseline: str, theirs: float, ours: float) -> None:
    print(
        f"{work}: {ours:.2f} s; {baseline}: {theirs:.2f} s; "
        f"{ours / theirs:.2f} times the time, {theirs / ours:.2f} times the speed",
        flush=True,
    )


def patients(n: int, seed: int, study: str = "framingham", offset: int = 0) -> pl.DataFrame:
    return synthetic_patients(study, n, seed, id_offset=offset).drop("true_risk")


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path

    def scoring_file(self, n: int, study: str = "framingham") -> Path:
        """Invented patients with ids, as CSV."""
        path = self.scratch / f"{study}-{n}.csv"
        if not path.exists():
            self.scratch.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as stream:
                for start in range(0, n, CHUNK):
                    rows = patients(min(CHUNK, n - start), n + start, study, start).drop("outcome")
                    rows.write_csv(stream, include_header=start == 0)
        return path

    def empty_workspace(self) -> Path:
        shutil.rmtree(self.scratch / "workspace", ignore_errors=True)
        return make_workspace(self.scratch / "workspace").root

    def trained_workspace(self, study: str = "framingham", cohort: Path | None = None) -> Path:
        """A fresh copy of one whose champion was fitted on `cohort`, or else the public one."""
        cohort = cohort or self.data / COHORTS[study]
        template, workspace = self.scratch / f"trained-{cohort.stem}", self.scratch / "workspace"
        if not template.exists():
            self.empty_workspace()
            (workspace / "cadrisk.toml").write_text('[training]\nlearners = ["blend"]\n')
            shutil.copy(cohort, workspace / "inbox" / study / "training")
            cadrisk(workspace, "run")
            workspace.rename(template)
        return self.copy_of(template)

    def copy_of(self, template: Path) -> Path:
        shutil.rmtree(self.scratch / "workspace", ignore_errors=True)
        return Path(shutil.copytree(template, self.scratch / "workspace"))

    def score(self, file: Path, *options: object, study: str = "framingham") -> Timing:
        out = ("--out", self.scratch / "scores.parquet") if "--out" not in options else ()
        return cadrisk(
            self.trained_workspace(study), "score", file, "--study", study, *out, *options
        )
