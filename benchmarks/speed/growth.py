"""How time and memory grow with the rows, and with the nights."""

import subprocess
import sys
from pathlib import Path

from benchmarks.speed.bench import Bench, Timing, cadrisk, patients, ratio_row

N_NIGHTLY = 200


def scoring_ten_times_the_rows(bench: Bench) -> None:
    small, large = (bench.score(bench.scoring_file(n)) for n in (1_000_000, 10_000_000))
    ratio_row("Scoring 10 million rows", "1 million", small.seconds, large.seconds)
    print(f"Peak memory: {small.peak_gib:.2f} and {large.peak_gib:.2f} GiB")


def training_ten_times_the_rows(bench: Bench) -> None:
    small, large = (_first_night(bench, n) for n in (7_000, 70_000))
    ratio_row("A whole night on 70,000 training rows", "7,000", small.seconds, large.seconds)


def _first_night(bench: Bench, n: int) -> Timing:
    workspace = bench.empty_workspace()
    patients(n, seed=n).write_csv(workspace / "inbox/framingham/training/cohort.csv")
    send_cohort(workspace, night=1)
    return cadrisk(workspace, "run")


def the_365th_night(bench: Bench) -> None:
    year = a_year_of_nights(bench)
    second, last = _next_night(bench.trained_workspace(), 2), _next_night(bench.copy_of(year), 365)
    ratio_row("The 365th night", "the second", second.seconds, last.seconds)


def a_year_of_nights(bench: Bench) -> Path:
    year = bench.scratch / "364-nights"
    if not year.exists():
        workspace = bench.trained_workspace()
        between = [sys.executable, "-m", "benchmarks.speed.nights_between", workspace, "2", "364"]
        subprocess.run(between, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        workspace.rename(year)
    return year


def _next_night(workspace: Path, night: int) -> Timing:
    send_cohort(workspace, night)
    return cadrisk(workspace, "run")


def send_cohort(workspace: Path, night: int) -> None:
    cohort = patients(N_NIGHTLY, seed=night, offset=night * 100_000).drop("outcome")
    cohort.write_csv(workspace / f"inbox/framingham/scoring/night-{night}.csv")
