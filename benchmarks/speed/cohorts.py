"""How the time and memory of building a cohort from OMOP grow with its measurements."""

from pathlib import Path

import duckdb

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, Timing

RESULTS_EACH = 50
# Every measurement is one that `prevent` reads, and patients' rows are scattered: the worst case.
TABLES = {
    "person": """
        SELECT i AS person_id, 8507 + 25 * (i % 2) AS gender_concept_id,
            1935 + i % 50 AS year_of_birth
        FROM range($n_patients) AS t(i)""",
    "observation_period": """
        SELECT i AS person_id, DATE '2008-01-01' AS observation_period_start_date,
            DATE '2024-01-01' AS observation_period_end_date
        FROM range($n_patients) AS t(i)""",
    "condition_occurrence": """
        SELECT i AS person_id, [201826, 4329847, 381316][1 + i % 3] AS condition_concept_id,
            DATE '2008-01-01' + (hash(i) % 5000)::INTEGER AS condition_start_date
        FROM range(0, $n_patients, 5) AS t(i)""",
    "measurement": f"""
        SELECT hash(i) % $n_patients AS person_id,
            [3027114, 3007070, 3016723, 3004249][1 + i % 4] AS measurement_concept_id,
            [8840, 8840, 8840, 8876][1 + i % 4] AS unit_concept_id,
            [160, 40, 0.7, 110][1 + i % 4] * (1 + hash(i, 1) % 500 / 1000) AS value_as_number,
            DATE '2008-01-01' + (hash(i, 2) % 3000)::INTEGER AS measurement_date
        FROM range($n_patients * {RESULTS_EACH}) AS t(i)""",
}


def ten_times_the_measurements(bench: Bench) -> None:
    small, large = (extract(bench, n) for n in (1_000_000, 10_000_000))
    table.slower("`extract omop`, 10 million measurements, against 1 million", large, small, 11)
    table.memory(large, small, under_gib=2)


def extract(bench: Bench, n_measurements: int) -> Timing:
    cdm = _cdm(bench.scratch / f"omop-{n_measurements}", n_measurements // RESULTS_EACH)
    options = ("--study", "prevent", "--role", "training", "--on", "2015-01-01")
    out = bench.scratch / "cohort.csv"
    bench.start_empty()
    return bench.cadrisk("extract", "omop", cdm, *options, "--out", out)


def _cdm(folder: Path, n_patients: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with duckdb.connect(config={"threads": 1}) as db:
        for name, query in TABLES.items():
            rows = db.sql(query.replace("$n_patients", str(n_patients)))
            rows.write_parquet(str(folder / f"{name}.parquet"))
    return folder
