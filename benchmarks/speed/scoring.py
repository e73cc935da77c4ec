"""`cadrisk score` on millions of rows, against the usual script, the floor, and itself."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, Timing, median, patients, timed
from cad_tasks.models.learners.registry import catboost
from cad_tasks.models.store import load_model, sha256_of

N_ROWS = 2_000_000
FLOOR = "import duckdb, sys; duckdb.connect(sys.argv[2]).read_csv(sys.argv[1]).create('patients')"
MEASURED = ("age_years", "bmi", "^.*_(mmhg|mg_dl|bpm)$")


def against_the_usual_script(bench: Bench) -> None:
    file, cohort = bench.scoring_file(N_ROWS), _cohort_that_needs_trees(bench)
    usual = _usual_script(bench, file)

    def with_trees() -> Timing:
        bench.start_trained(cohort=cohort)
        return bench.cadrisk(*bench.scoring(file))

    ours = median([with_trees() for _ in range(3)])
    work = f"`score`, 2 million rows, a blend with {_count_trees(bench)} trees"
    table.faster(f"{work}, against the usual script", ours, usual, 10)
    table.memory(ours, usual)
    ours = median([bench.score(file) for _ in range(3)])
    table.faster("The same, a blend with no trees", ours, usual, 10)
    floor = timed(sys.executable, "-c", FLOOR, file, _new_database(bench))
    table.slower("That, against only reading and storing the file", ours, floor)

    bench.start_trained()
    bench.cadrisk("models", "promote", "catboost", "--study", "framingham")
    pinned = bench.cadrisk(*bench.scoring(file))
    table.faster("The same, `catboost` pinned, against the usual script", pinned, usual)

    for work, trained_on in (("2 million, trees", cohort), ("2 million, no trees", None)):
        bench.start_trained(cohort=trained_on)
        bench.profile(work, *bench.scoring(file))


def unrounded_numbers(bench: Bench) -> None:
    rounded, unrounded = bench.scoring_file(1_000_000), bench.scratch / "unrounded.csv"
    rows = pl.read_csv(rounded, infer_schema_length=10_000)
    random = np.random.default_rng(0)
    noisy = (column + random.random(rows.height) for column in rows.select(MEASURED))
    rows.with_columns(noisy).write_csv(unrounded)
    ours, baseline = (
        median([bench.score(file) for _ in range(3)]) for file in (unrounded, rounded)
    )
    work = "`score`, 1 million rows with seven unrounded columns, against rounded"
    table.slower(work, ours, baseline, 1.5)


def _cohort_that_needs_trees(bench: Bench) -> Path:
    """Invented patients, with a planted interaction that no product of predictors can fit."""
    rows, path = patients(20_000, seed=7), bench.scratch / "interacting.csv"
    is_odd = pl.col("systolic_bp_mmhg").is_between(120, 145) ^ pl.col("bmi").is_between(24, 28)
    is_odd ^= pl.col("total_cholesterol_mg_dl") > 235
    by_chance = pl.Series(np.random.default_rng(7).random(rows.height) < 0.2)
    rows.with_columns(pl.col("outcome") | (is_odd.fill_null(False) & by_chance)).write_csv(path)
    return path


def _count_trees(bench: Bench) -> int:
    (path,) = bench.workspace.glob("private/models/*.zip")
    return len(load_model(path, sha256_of(path)).scorer.interactions)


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
