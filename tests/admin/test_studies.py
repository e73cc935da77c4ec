from tests.hospital import STUDY, patients


def test_a_deleted_study_fails_each_night_until_it_is_retired(trained):
    (own := trained.workspace.studies / "clinic.toml").write_text(f'extends = "{STUDY}"')
    trained.workspace.make_inbox("clinic")
    trained.send("scoring", "a.csv", patients(30, seed=1), "clinic")
    trained.night()
    own.rename(aside := own.with_suffix(".old"))
    assert "`cadrisk study retire clinic`" in trained.failing_night()

    assert trained.cadrisk("study", "retire", "clinik").status == 2
    assert trained.cadrisk("study", "retire", "clinic", "--reason", "Renamed.").status == 0
    index = trained.workspace.reports / "index.html"
    assert "clinic (retired)" in index.read_text()
    trained.send("scoring", "b.csv", patients(30, seed=2, prefix="B"), "clinic")
    trained.night()
    assert "clinic is retired. Files unread in its inbox: 1" in trained.cadrisk("status").out
    assert trained.sql("SELECT file_name FROM files WHERE study = 'clinic'") == [("a.csv",)]
    assert not trained.sql("FROM findings WHERE is_open AND kind = 'definition_failed'")

    aside.rename(own)
    assert trained.cadrisk("study", "resume", "clinic").status == 0
    assert "retired" not in index.read_text()
    trained.night()
    assert trained.one("SELECT count(*) FROM files WHERE study = 'clinic'") == 2
