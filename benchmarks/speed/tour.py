"""Every other feature, through the command that users call, on small and large inputs."""

import polars as pl

from benchmarks.speed.bench import Bench, Timing, cadrisk, patients

FRAMINGHAM = ("--study", "framingham")
QUERIES = {
    "bands in `scores`": "SELECT band, count(*) FROM scores GROUP BY band",
    "top 20 of `latest_scores`": "FROM latest_scores ORDER BY risk DESC LIMIT 20",
    "one patient in `latest_scores`": "FROM latest_scores WHERE patient_id = 'SYN-0000500'",
    "risk by sex in `framingham_scores`": "SELECT sex, avg(risk) FROM framingham_scores GROUP BY 1",
}


def everything_else(bench: Bench) -> None:
    _files(bench)
    _nights(bench)
    _a_million_patients(bench)


def _show(work: str, timing: Timing) -> None:
    print(f"{work}: {timing.seconds:.1f} s", flush=True)


def _files(bench: Bench) -> None:
    million = bench.scoring_file(1_000_000)
    rows = pl.read_csv(million, infer_schema_length=10_000)
    parquet, xlsx, bad = (bench.scratch / f"other.{kind}" for kind in ("parquet", "xlsx", "csv"))
    rows.write_parquet(parquet)
    rows.head(100_000).write_excel(xlsx)
    is_tenth = pl.int_range(pl.len()) % 10 == 0
    rows.with_columns(age_years=pl.when(is_tenth).then(400).otherwise("age_years")).write_csv(bad)

    _show(
        "`score`, 1 million rows, out as CSV",
        bench.score(million, "--out", bench.scratch / "o.csv"),
    )
    _show("`score --explain`, 1 million rows", bench.score(million, "--explain"))
    _show("`score`, 1 million rows of Parquet", bench.score(parquet))
    _show("`score`, 100,000 rows of xlsx", bench.score(xlsx))
    _show("`score`, 1 million rows, a tenth bad", bench.score(bad))
    guideline = ("score", bench.scoring_file(200_000, "prevent"), "--study", "prevent")
    _show("`score`, 200,000 rows by PREVENT", cadrisk(bench.empty_workspace(), *guideline))
    wide = bench.scoring_file(200_000, "alizadeh")
    _show("`score`, 200,000 rows of 55 columns", bench.score(wide, study="alizadeh"))
    _show(
        "`check`, 1 million rows", cadrisk(bench.trained_workspace(), "check", million, *FRAMINGHAM)
    )


def _nights(bench: Bench) -> None:
    workspace = bench.trained_workspace()
    _show("`run`, nothing new", cadrisk(workspace, "run"))
    for number, rows in enumerate(patients(5000, seed=100).drop("outcome").iter_slices(50)):
        rows.write_csv(workspace / f"inbox/framingham/scoring/ward-{number}.csv")
    _show("`run`, 100 files of 50 rows", cadrisk(workspace, "run"))
    patients(5000, seed=101, offset=5000).write_csv(cohort := bench.scratch / "cohort.csv")
    _show("`validate`, 5,000 rows", cadrisk(workspace, "validate", cohort, *FRAMINGHAM))


def _a_million_patients(bench: Bench) -> None:
    workspace = bench.trained_workspace()
    (workspace / "inbox/framingham/scoring/all.csv").hardlink_to(bench.scoring_file(1_000_000))
    _show("`run`, 1 million patients and their report", cadrisk(workspace, "run"))
    for name, query in QUERIES.items():
        _show(f"`sql`, {name}", cadrisk(workspace, "sql", query))
    patient = patients(1, seed=0)["patient_id"][0]
    _show("`explain`, among 1 million", cadrisk(workspace, "explain", patient, *FRAMINGHAM))
    _show("`forget`, among 1 million", cadrisk(workspace, "forget", patient))
