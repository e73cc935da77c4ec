"""What the speed benchmarks share: inputs, workspaces, and the timing of a whole process."""

import compileall
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from cad_tasks.demo.patients import synthetic_patients

REPOSITORY = Path(__file__).parents[2]
CADRISK = Path(sys.executable).with_name("cadrisk")
RELEASE = "3c1b92d"
COHORTS = {"framingham": "framingham.csv", "alizadeh": "z_alizadeh_sani.xlsx"}
CHUNK = 1_000_000


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    peak_gib: float = 0


def timed(*command: object, code: Path = REPOSITORY, **variables: str) -> Timing:
    """From the process's start to its end, imports included."""
    environment = os.environ | {"PYTHONPATH": str(code)} | variables
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            errors.seek(0)
            raise RuntimeError(f"The timing is void, as {command} failed:\n{errors.read()}")
    return Timing(seconds, usage.ru_maxrss / 2**20)


def median(timings: list[Timing]) -> Timing:
    return sorted(timings)[len(timings) // 2]


def patients(n: int, seed: int, study: str = "framingham", offset: int = 0) -> pl.DataFrame:
    return synthetic_patients(study, n, seed, id_offset=offset).drop("true_risk")


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    code: Path = REPOSITORY
    # For each piece of work that was profiled, the seconds of each stage.
    profiles: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scratch.mkdir(parents=True, exist_ok=True)
        # As installing it would, and as the libraries have been.
        for package in ("cad_tasks", "flows"):
            compileall.compile_dir(self.code / package, quiet=1)

    @property
    def workspace(self) -> Path:
        """The one that commands run in. Each method that makes a workspace makes it here."""
        return self.scratch / "workspace"

    def of_the_release(self) -> "Bench":
        """The same, with the released commit's own code."""
        code = self.scratch / "release" / "code"
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(code, filter="data")
        return Bench(self.data, code.parent, code)

    def cadrisk(self, *arguments: object) -> Timing:
        return timed(CADRISK, *arguments, "--workspace", self.workspace, code=self.code)

    def profile(self, work: str, *arguments: object) -> None:
        out, profiler = self.scratch / "stages.json", "benchmarks.speed.stages"
        timed(sys.executable, "-m", profiler, out, *arguments, "--workspace", self.workspace)
        self.profiles[work] = json.loads(out.read_text())

    def scoring_file(self, n: int, study: str = "framingham", offset: int = 0) -> Path:
        """Invented patients with ids, as CSV."""
        path = self.scratch / f"{study}-{n}-after-{offset}.csv"
        if not path.exists():
            with path.open("wb") as stream:
                for start in range(offset, offset + n, CHUNK):
                    rows = patients(min(CHUNK, n), n + start, study, start).drop("outcome")
                    rows.write_csv(stream, include_header=start == offset)
        return path

    def scoring(self, file: Path, study: str = "framingham") -> tuple[object, ...]:
        """The arguments that score a file, with its results as Parquet."""
        return "score", file, "--study", study, "--out", self.scratch / "scores.parquet"

    def score(self, file: Path, *options: object, study: str = "framingham") -> Timing:
        self.start_trained(study)
        return self.cadrisk(*self.scoring(file, study), *options)

    def inbox(self, role: str, study: str = "framingham") -> Path:
        return self.workspace / "inbox" / study / role

    def start_empty(self, only_the_blend: bool = True) -> None:
        shutil.rmtree(self.workspace, ignore_errors=True)
        timed(CADRISK, "init", self.workspace, code=self.code)
        if only_the_blend:
            (self.workspace / "cadrisk.toml").write_text('[training]\nlearners = ["blend"]\n')

    def start_trained(self, study: str = "framingham", cohort: Path | None = None) -> None:
        """With a champion that was fitted on `cohort`, or else on the study's public one."""
        cohort = cohort or self.data / COHORTS[study]
        template = self.scratch / f"trained-{cohort.stem}"
        if not template.exists():
            self.start_empty()
            shutil.copy(cohort, self.inbox("training", study))
            self.cadrisk("run")
            self.workspace.rename(template)
        self.start_from(template)

    def start_from(self, template: Path) -> None:
        shutil.rmtree(self.workspace, ignore_errors=True)
        shutil.copytree(template, self.workspace)
        # Or the timed command would pay for writing this copy, and the one before, to disk.
        os.sync()
