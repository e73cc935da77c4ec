"""python -m benchmarks.speed --data DIR [PART...]"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.speed import (
    cohorts,
    commands,
    deployments,
    growth,
    nights,
    scoring,
    stages,
    suite,
    table,
    tour,
)
from benchmarks.speed.bench import Bench

PARTS = {
    "scoring": scoring.against_the_usual_script,
    "unrounded": scoring.unrounded_numbers,
    "small": commands.a_small_file,
    "commands": commands.quick_commands,
    "suite": suite.against_a_plain_loop,
    "nights": nights.against_the_release,
    "rows": growth.scoring_ten_times_the_rows,
    "training": growth.training_ten_times_the_rows,
    "year": growth.the_365th_night,
    "cohort": cohorts.ten_times_the_measurements,
    "tour": tour.everything_else,
    "deployments": deployments.through_prefect,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run it on a machine that is otherwise idle.")
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default all"
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of public cohorts")
    parser.add_argument("--scratch", type=Path, help="keeps inputs and workspaces between runs")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print(table.HEADER)
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(arguments.data.resolve(), (arguments.scratch or Path(temporary)).resolve())
        for part in arguments.parts or PARTS:
            PARTS[part](bench)
    if bench.profiles:
        print(f"\n{stages.table(bench.profiles)}")
    print("", *bench.notes, sep="\n")
