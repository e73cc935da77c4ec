import os
import stat

import duckdb
import polars as pl
import pytest

from tests.hospital import patients

# The columns that analysts' scripts are promised.
SCORES = (
    "study file_id file_name row_number patient_id examined_on run_id model_id scored_at risk "
    "risk_low risk_high band clinical_risk reason_1 reason_2 reason_3 missing_inputs"
)
PROMISED = {
    "runs": "run_id started_at finished_at status",
    "verdicts": "study run_id verdict reasons",
    "audit": "happened_at actor action study reason",
    "files": "file_id study role file_name status problem rows_received rows_accepted "
    "rows_quarantined rows_duplicate rows_excluded",
    "exclusions": "study file_id file_name row_number patient_id message",
    "expectation_results": "study file_id expectation column_name success",
    "quarantine": "study file_id file_name row_number patient_id column_name value message",
    "scores": SCORES,
    "latest_scores": f"{SCORES} is_stale centre verdict previous_risk previous_band outcome",
    "findings": "finding_id study kind severity message advice file_id model_id is_open",
    "cohort_flow": "study model_id reason n_rows",
    "outcomes": "study patient_id",
    "predictions": "study model_id patient_id fold risk outcome",
    "validations": "study model_id file_name n_rows n_events auc observed_over_expected "
    "calibration_slope",
    "heart_scores": f"{SCORES} age_years chest_pain",
    "heart_training": "patient_id age_years chest_pain outcome",
    "models": "model_id study learner is_champion decision n_rows n_events auc log_loss",
    "leaderboard": "study run_id learner smote auc auc_low auc_high log_loss brier accuracy "
    "precision recall specificity f1 mcc seconds",
    "drift": "study file_id file_name column_name distance is_alert",
    "observed_performance": "study model_id n_rows n_events auc observed_over_expected",
    "replications": "paper cohort learner protocol metric published measured",
}


def test_every_view_has_its_columns_and_comments_and_opens_under_any_name(trained):
    with duckdb.connect(config={"autoload_known_extensions": False}) as db:
        db.execute(f"ATTACH '{trained.workspace.snapshot}' AS theirs (READ_ONLY)")
        for view, columns in PROMISED.items():
            result = db.execute(f"FROM theirs.{view}")
            assert set(columns.split()) <= {column[0] for column in result.description}
            result.fetchall()
        ours = "database_name = 'theirs' AND schema_name = 'main' AND NOT internal"
        views = db.execute(f"SELECT view_name, comment FROM duckdb_views() WHERE {ours}").fetchall()
        bare = db.execute(f"FROM duckdb_columns() WHERE {ours} AND comment IS NULL").fetchall()
    assert {name for name, comment in views if comment.startswith("One row per")} == set(PROMISED)
    assert bare == []


def test_an_open_connection_neither_blocks_a_night_nor_sees_half_of_one(trained):
    trained.send("scoring", "a.csv", patients(20, seed=1))
    with duckdb.connect(trained.workspace.snapshot, read_only=True) as analyst:
        trained.night()
        assert analyst.execute("SELECT count(*) FROM scores").fetchone() == (0,)
    assert trained.one("SELECT count(*) FROM scores") == 20


def test_a_workspace_is_private_and_publishing_keeps_what_analysts_were_given(hospital):
    workspace = hospital.workspace
    for path in (workspace.root, workspace.snapshot, workspace.private, workspace.worklists):
        assert path.stat().st_mode & 0o077 == 0

    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown(workspace.snapshot, -1, group)
    workspace.snapshot.chmod(0o440)
    hospital.night()
    published = workspace.snapshot.stat()
    assert hospital.one("SELECT count(*) FROM runs") == 1
    assert (stat.S_IMODE(published.st_mode), published.st_gid) == (0o440, group)


def test_the_snapshot_holds_no_column_that_the_study_does_not_use(trained):
    trained.send(
        "scoring",
        "a.csv",
        patients(20, seed=1).with_columns(surname=patients(20, 1, "Xyzzy")["patient_id"]),
    )
    file = trained.workspace.inbox / "heart/scoring/a.csv"
    rows = pl.read_csv(file)
    rows.select("surname", pl.exclude("surname")).write_csv(file)
    file.write_text(file.read_text().replace("Xyzzy7,", "Smith, Xyzzy7,"))
    trained.night()
    assert trained.sql("SELECT row_number, patient_id FROM quarantine") == [(8, None)]
    assert trained.one("SELECT extra_columns FROM files WHERE file_id = 2") == ["surname"]
    assert b"Xyzzy" not in trained.workspace.snapshot.read_bytes()


@pytest.mark.parametrize("query", ["DELETE FROM store.scores", "DROP VIEW scores"])
def test_sql_cannot_change_the_snapshot(trained, query):
    refused = trained.cadrisk("sql", query)
    assert (refused.status, "read-only" in refused.err) == (1, True)


def test_a_command_that_changes_nothing_publishes_nothing(trained):
    file, snapshot = trained.aside(patients(20, seed=1)), trained.workspace.snapshot
    commands = ("score", file, "--study", "heart"), ("files", "withdraw", 2), ("files", "accept", 2)
    for command in commands:
        stamps = [snapshot.stat().st_mtime_ns]
        for _ in range(2):
            assert trained.cadrisk(*command).status == 0
            stamps.append(snapshot.stat().st_mtime_ns)
        assert stamps[0] != stamps[1] == stamps[2]
