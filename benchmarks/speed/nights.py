"""A quiet night and a night of many files, against the first release on the same machine."""

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, Timing, median, patients

N_FILES, ROWS_EACH = 1_000, 50


def against_the_release(bench: Bench) -> None:
    both = bench, bench.of_the_release()
    table.faster("`run`, nothing new, against version 0.1.0", *map(_quiet_night, both), 2)
    bench.profile("Nothing new", "run")
    work = f"`run`, {N_FILES:,} files of {ROWS_EACH} rows, against version 0.1.0"
    table.faster(work, *map(_night_of_many_files, both), 5)
    _send_many_files(bench)
    bench.profile(f"{N_FILES:,} files", "run")


def _quiet_night(bench: Bench) -> Timing:
    bench.start_trained()
    return median([bench.cadrisk("run") for _ in range(3)])


def _night_of_many_files(bench: Bench) -> Timing:
    _send_many_files(bench)
    return bench.cadrisk("run")


def _send_many_files(bench: Bench) -> None:
    bench.start_trained()
    rows = patients(N_FILES * ROWS_EACH, seed=100).drop("outcome")
    for number, ward in enumerate(rows.iter_slices(ROWS_EACH)):
        ward.write_csv(bench.inbox("scoring") / f"ward-{number}.csv")
