"""How time and memory grow with the rows, with what is stored, and with the nights."""

import subprocess
import sys
from pathlib import Path

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, Timing, median, patients

N_NIGHTLY = 200
TEN_MILLION = 10_000_000


def scoring_ten_times_the_rows(bench: Bench) -> None:
    small, large = (bench.score(bench.scoring_file(n)) for n in (1_000_000, TEN_MILLION))
    table.slower("`score`, 10 million rows, against 1 million", large, small, 11)
    table.memory(large, small, under_gib=2)

    def a_hundred_more() -> Timing:
        files = [bench.scoring_file(100, offset=2 * TEN_MILLION + 100 * n) for n in range(3)]
        return median([bench.cadrisk(*bench.scoring(file)) for file in files])

    bench.cadrisk(*bench.scoring(bench.scoring_file(TEN_MILLION, offset=TEN_MILLION)))
    full = a_hundred_more()
    again = bench.cadrisk(*bench.scoring(bench.scoring_file(100, offset=2 * TEN_MILLION)))
    bench.start_trained()
    work = "`score`, 100 rows with 20 million scores stored, against none"
    table.slower(work, full, a_hundred_more())
    table.alone("The same file again, which publishes nothing", again)


def training_ten_times_the_rows(bench: Bench) -> None:
    small, large = (_first_night(bench, n) for n in (5_000, 50_000))
    table.slower("`run`, every learner on 50,000 training rows, against 5,000", large, small, 11)


def _first_night(bench: Bench, n: int) -> Timing:
    bench.start_empty(only_the_blend=False)
    patients(n, seed=n).write_csv(bench.inbox("training") / "cohort.csv")
    return _next_night(bench, 1)


def the_365th_night(bench: Bench) -> None:
    bench.start_trained()
    second = _next_night(bench, 2)
    bench.start_from(_a_year_of_nights(bench))
    work = f"`run`, the 365th night of {N_NIGHTLY} patients, against the second"
    table.slower(work, _next_night(bench, 365), second, 1.5)
    table.alone("`findings list`, after those nights", bench.cadrisk("findings", "list"))


def _a_year_of_nights(bench: Bench) -> Path:
    year = bench.scratch / "364-nights"
    if not year.exists():
        bench.start_trained()
        between = [sys.executable, "-m", "benchmarks.speed.nights_between", bench.workspace]
        quietly = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([*between, "2", "364"], check=True, **quietly)
        bench.workspace.rename(year)
    return year


def _next_night(bench: Bench, night: int) -> Timing:
    send_cohort(bench.workspace, night)
    return bench.cadrisk("run")


def send_cohort(workspace: Path, night: int) -> None:
    cohort = patients(N_NIGHTLY, seed=night, offset=night * 100_000).drop("outcome")
    cohort.write_csv(workspace / f"inbox/framingham/scoring/night-{night}.csv")
