"""Every other feature, through the command that users call, on small and large inputs."""

from datetime import date

import polars as pl

from benchmarks.speed import table
from benchmarks.speed.bench import Bench, patients
from cad_tasks.demo.patients import followed_until

FRAMINGHAM = ("--study", "framingham")
QUERIES = {
    "bands in `scores`": "SELECT band, count(*) FROM scores GROUP BY band",
    "the top 20 of `latest_scores`": "FROM latest_scores ORDER BY risk DESC LIMIT 20",
    "one patient in `latest_scores`": "FROM latest_scores WHERE patient_id = 'SYN-00000500'",
    "risk by sex in `framingham_scores`": "SELECT sex, avg(risk) FROM framingham_scores GROUP BY 1",
}


def everything_else(bench: Bench) -> None:
    _files(bench)
    _guideline_and_follow_up(bench)
    _validation(bench)
    for n in (1_000, 1_000_000):
        _rescoring(bench, n)
    _among_those_patients(bench)


def _files(bench: Bench) -> None:
    million = bench.scoring_file(1_000_000)
    rows = pl.read_csv(million, infer_schema_length=10_000)
    parquet, xlsx, bad = (bench.scratch / f"other.{kind}" for kind in ("parquet", "xlsx", "csv"))
    rows.write_parquet(parquet)
    rows.head(100_000).write_excel(xlsx)
    is_tenth = pl.int_range(pl.len()) % 10 == 0
    rows.with_columns(age_years=pl.when(is_tenth).then(400).otherwise("age_years")).write_csv(bad)

    as_csv = bench.score(million, "--out", bench.scratch / "scores.csv")
    table.alone("`score`, 1 million rows, results as CSV", as_csv)
    table.alone("`score --explain`, 1 million rows", bench.score(million, "--explain"))
    table.alone("`score`, 1 million rows of Parquet", bench.score(parquet))
    table.alone("`score`, 100,000 rows of xlsx", bench.score(xlsx))
    table.alone("`score`, 1 million rows, a tenth of them bad", bench.score(bad))
    wide = bench.score(bench.scoring_file(200_000, "alizadeh"), study="alizadeh")
    table.alone("`score`, 200,000 rows of 55 columns", wide)
    bench.start_trained()
    table.alone("`check`, 1 million rows", bench.cadrisk("check", million, *FRAMINGHAM))


def _guideline_and_follow_up(bench: Bench) -> None:
    for n in (100, 1_000_000):
        bench.start_empty()
        ours = bench.cadrisk(*bench.scoring(bench.scoring_file(n, "prevent"), "prevent"))
        table.alone(f"`score`, {n:,} rows by PREVENT", ours)
    for n in (2_000, 50_000):
        bench.start_empty()
        cohort = followed_until(patients(n, n, "prevent"), date(2026, 1, 1), (0, 12), seed=n)
        cohort.write_csv(bench.inbox("training", "prevent") / "cohort.csv")
        work = f"`run`, correcting PREVENT by the unfinished follow-up of {n:,} patients"
        table.alone(work, bench.cadrisk("run"))


def _validation(bench: Bench) -> None:
    for n in (500, 200_000):
        bench.start_trained()
        patients(n, seed=n).write_csv(cohort := bench.scratch / "cohort.csv")
        table.alone(f"`validate`, {n:,} rows", bench.cadrisk("validate", cohort, *FRAMINGHAM))


def _rescoring(bench: Bench, n: int) -> None:
    bench.start_trained()
    (bench.inbox("scoring") / "all.csv").hardlink_to(bench.scoring_file(n))
    table.alone(f"`run`, {n:,} patients and their report", bench.cadrisk("run"))
    patients(500, seed=1, offset=n).write_csv(bench.inbox("training") / "more.csv")
    bench.cadrisk("run")
    table.alone("`rescore` of those, after a refit", bench.cadrisk("rescore", *FRAMINGHAM))


def _among_those_patients(bench: Bench) -> None:
    for name, query in QUERIES.items():
        table.alone(f"`sql` among those: {name}", bench.cadrisk("sql", query))
    patient = patients(1, seed=0)["patient_id"][0]
    table.alone("`explain`, among those", bench.cadrisk("explain", patient, *FRAMINGHAM))
    table.alone("`forget`, among those", bench.cadrisk("forget", patient))
