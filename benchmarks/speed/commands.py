"""The commands that should answer at once, against what Python needs to begin such work."""

import sys

from benchmarks.speed.bench import CADRISK, Bench, cadrisk, median, ratio_row, timed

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


def a_small_file(bench: Bench) -> None:
    file, imports = bench.scoring_file(100), "import duckdb, polars, numpy"
    baseline = median([timed(sys.executable, "-c", imports) for _ in range(5)]).seconds
    for command in ("score", "check"):
        arguments = (command, file, "--study", "framingham")
        ours = median([cadrisk(bench.trained_workspace(), *arguments) for _ in range(5)])
        ratio_row(f"`{command}`, 100 rows", imports, baseline, ours.seconds)
