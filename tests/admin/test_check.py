import tempfile

from tests.hospital import changed, patients

TONIGHT = patients(40, seed=1)


def test_check_knows_what_was_sent_before_and_writes_nowhere(trained, tmp_path, monkeypatch):
    trained.send("scoring", "a.csv", TONIGHT.head(30))
    trained.night()
    trained.cadrisk("forget", "P1")
    good, bad = trained.aside(changed(TONIGHT, "P2", age_years=88)), tmp_path / "bad.csv"
    TONIGHT.drop("age_years").write_csv(bad)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", "/nonexistent")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    checked = trained.cadrisk("check", good, "--study", "heart", "--role", "scoring")
    refused = trained.cadrisk("check", bad, "--study", "heart", "--role", "training")
    assert "40 rows: 11 accepted, 1 quarantined, 28 duplicate" in checked.out
    assert (refused.status, "age_years" in refused.out) == (1, True)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_check_sets_outcomes_against_the_scores_that_they_would_judge(trained):
    rows = patients(300, seed=2)
    trained.send("scoring", "a.csv", rows)
    trained.night()
    inverted = trained.aside(rows.select("patient_id", ~rows["outcome"]))
    assert "look inverted" in trained.cadrisk("check", inverted, "--study", "heart").out
