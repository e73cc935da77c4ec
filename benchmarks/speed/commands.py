"""The commands that should answer at once, against what Python needs to begin such work."""

import sys

from benchmarks.speed import table
from benchmarks.speed.bench import CADRISK, Bench, Timing, median, timed

REPEATS = 11
QUERY = "SELECT band, count(*) FROM scores GROUP BY band"
BASELINE = (
    "import duckdb, sys; print(duckdb.connect(sys.argv[1], True).sql(sys.argv[2]).fetchall())"
)


def quick_commands(bench: Bench) -> None:
    def typical(*command: object) -> Timing:
        return median([timed(*command) for _ in range(REPEATS)])

    bench.score(bench.scoring_file(1000))
    baseline = typical(sys.executable, "-c", BASELINE, bench.workspace / "cadrisk.duckdb", QUERY)
    work = "`--help`, against Python running a small DuckDB query"
    table.slower(work, typical(CADRISK, "--help"), baseline, 3)
    for command, *arguments in (["status"], ["sql", QUERY]):
        ours = typical(CADRISK, command, *arguments, "--workspace", bench.workspace)
        table.slower(f"`{command}`, against the same", ours, baseline, 3)


def a_small_file(bench: Bench) -> None:
    file, imports = bench.scoring_file(100), "import duckdb, polars, numpy"
    baseline = median([timed(sys.executable, "-c", imports) for _ in range(REPEATS)])

    def afresh(command: str) -> Timing:
        bench.start_trained()
        return bench.cadrisk(command, file, "--study", "framingham")

    for command in ("score", "check"):
        work = f"`{command}`, 100 rows, against importing DuckDB, Polars and NumPy"
        table.slower(work, median([afresh(command) for _ in range(REPEATS)]), baseline, 4)
    bench.start_trained()
    bench.profile("100 rows", *bench.scoring(file))
