"""`cadrisk score` on two million rows, against the usual script and against the floor."""

import sys
from pathlib import Path

import polars as pl

from benchmarks.speed.bench import Bench, Timing, cadrisk, median, ratio_row, timed
from cad_tasks.models.learners.registry import catboost

N_ROWS = 2_000_000
FLOOR = "import duckdb, sys; duckdb.connect(sys.argv[2]).read_csv(sys.argv[1]).create('patients')"


def against_the_usual_script(bench: Bench) -> None:
    file = bench.scoring_file(N_ROWS)
    ours = median([bench.score(file) for _ in range(3)])
    print(f"Scoring {N_ROWS:,} rows: {ours}")
    usual = _usual_script(bench, file)
    print(f"The usual script: {usual}")
    ratio_row("Scoring", "usual script", usual.seconds, ours.seconds)
    trees = _with_the_same_trees(bench, file)
    ratio_row("Scoring with `catboost` as champion", "usual script", usual.seconds, trees.seconds)
    floor = timed(sys.executable, "-c", FLOOR, file, _new_database(bench))
    ratio_row("Scoring", "only reading and storing", floor.seconds, ours.seconds)


def _with_the_same_trees(bench: Bench, file: Path) -> Timing:
    workspace, study = bench.trained_workspace(), ("--study", "framingham")
    cadrisk(workspace, "models", "promote", "catboost", *study)
    return cadrisk(workspace, "score", file, *study, "--out", bench.scratch / "scores.parquet")


def _usual_script(bench: Bench, file: Path) -> Timing:
    cohort = pl.read_csv(bench.data / "framingham.csv", null_values="NA", infer_schema_length=None)
    learner, model = catboost(seed=0), bench.scratch / "usual.cbm"
    learner.fit(cohort.drop("TenYearCHD").to_numpy(), cohort["TenYearCHD"].to_numpy())
    learner.save_model(str(model))
    script = Path(__file__).with_name("usual_script.py")
    return timed(sys.executable, "-P", script, file, model, _new_database(bench))


def _new_database(bench: Bench) -> Path:
    path = bench.scratch / "usual.duckdb"
    path.unlink(missing_ok=True)
    return path
