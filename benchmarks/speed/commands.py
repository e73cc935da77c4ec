"""The commands that should answer at once, against Python opening DuckDB for a small query."""

import sys

from benchmarks.speed.bench import CADRISK, Bench, median, ratio_row, timed

QUERY = "SELECT band, count(*) FROM scores GROUP BY band"
BASELINE = (
    "import duckdb, sys; print(duckdb.connect(sys.argv[1], True).sql(sys.argv[2]).fetchall())"
)


def quick_commands(bench: Bench) -> None:
    bench.score(bench.scoring_file(1000))
    workspace = bench.scratch / "workspace"
    commands = {
        "baseline": (sys.executable, "-c", BASELINE, workspace / "cadrisk.duckdb", QUERY),
        "`--help`": (CADRISK, "--help"),
        "`status`": (CADRISK, "status", "--workspace", workspace),
        "`sql`": (CADRISK, "sql", QUERY, "--workspace", workspace),
    }
    seconds = {
        name: median([timed(*command) for _ in range(11)]).seconds
        for name, command in commands.items()
    }
    baseline = seconds.pop("baseline")
    for name, ours in seconds.items():
        ratio_row(name, "Python and DuckDB", baseline, ours)
