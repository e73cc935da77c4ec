import io
import shutil
import zipfile
from unittest.mock import Mock

import duckdb
import numpy as np
import polars as pl
import pytest

from cad_tasks.admin import forget
from cad_tasks.models.store import load_model
from cad_tasks.pipeline import writer
from cad_tasks.warehouse import models
from tests.hospital import changed, patients
from tests.models.test_migrations import HIGHEST, TABLES, released_blend, write_format_1

pytestmark = pytest.mark.slow

MARKER = "Zq7Kx9Wv3Jt5"


def holders(workspace, text):
    """The files outside the inbox that hold the text, as it is or packed."""
    found = []
    for path in workspace.root.rglob("*"):
        if path.is_file() and workspace.inbox not in path.parents:
            content = path.read_bytes()
            if zipfile.is_zipfile(path):
                with zipfile.ZipFile(path) as archive:
                    content = b"".join(map(archive.read, archive.namelist()))
            elif path.suffix == ".parquet":
                content += pl.read_parquet(io.BytesIO(content)).write_csv().encode()
            elif path.suffix == ".duckdb":
                content += repr(every_row(path)).encode()
            if text.encode() in content:
                found.append(path.relative_to(workspace.root).as_posix())
    return found


def every_row(database):
    with duckdb.connect(database, read_only=True) as db:
        tables = db.execute(
            "SELECT schema_name || '.' || table_name FROM duckdb_tables()"
        ).fetchall()
        return [db.execute(f"FROM {table}").fetchall() for (table,) in tables]


def test_a_forgotten_patient_is_gone_stays_out_and_is_trained_without(trained):
    def with_marker(rows, patient_id):
        return changed(
            changed(rows, patient_id, total_cholesterol_mg_dl=187.65), patient_id, patient_id=MARKER
        )

    trained.send("training", "more.csv", with_marker(patients(60, seed=2, prefix="M"), "M5"))
    tonight = with_marker(patients(30, seed=1), "P3")
    scoring = trained.send("scoring", "a.csv", tonight)
    with scoring.open("a") as file:
        file.write(f"stray,{MARKER},61\n")
    trained.send("scoring", "b.csv", changed(tonight, MARKER, age_years=400))
    trained.night()
    trained.cadrisk("models", "promote", "knn", "--study", "heart")
    assert {"cadrisk.duckdb", "worklists/heart/run-2.xlsx"} < set(
        holders(trained.workspace, MARKER)
    )

    forgetting = trained.cadrisk("forget", MARKER, "--reason", f"{MARKER} asked")
    assert forgetting.status == 0
    assert all(name in forgetting.out for name in ("more.csv", "a.csv", "b.csv"))
    assert "cohort.csv" not in forgetting.out
    assert holders(trained.workspace, MARKER) == holders(trained.workspace, "187.65") == []
    assert not trained.workspace.model_file(3).exists()
    assert trained.counts(3) == (31, 29, 2, 0)
    assert (
        trained.one(
            "SELECT count(*) FROM duckdb_columns() "
            "WHERE table_name = 'scores' AND schema_name = 'main' AND comment IS NULL"
        )
        == 0
    )

    trained.send("scoring", "c.csv", tonight.reverse())
    trained.night()
    assert trained.counts(5) == (30, 0, 1, 29)
    assert trained.one("SELECT learner, n_rows FROM models WHERE is_champion") == ("knn", 659)
    assert trained.one("SELECT count(*) FROM heart_training") == 659
    assert holders(trained.workspace, MARKER) == []


def test_forgetting_a_short_id_leaves_other_patients_with_that_number_in_a_cell(trained):
    rows = patients(60, seed=1, prefix="").with_columns(age_years=55)
    file = trained.aside(rows)
    with file.open("a") as stream:
        stream.write("61,55,male\n")
    trained.cadrisk("score", file, "--study", "heart")
    trained.cadrisk("forget", "55.0")
    assert trained.one("SELECT count(*), count(*) FILTER (patient_id = '55') FROM scores") == (
        59,
        0,
    )
    assert trained.sql("SELECT row_number, patient_id FROM quarantine ORDER BY 1") == [
        (56, None),
        (62, "61"),
    ]

    # Neither row has cells any more, yet both stay counted when the file is typed again.
    trained.redefine('label = "age"', 'label = "age at referral"')
    trained.night()
    rescored = trained.cadrisk("score", file, "--study", "heart").csv
    assert rescored["risk"].is_null().arg_true().to_list() == [54, 60]
    assert trained.counts(2) == (61, 59, 2, 0)


def test_an_id_that_is_stored_as_it_was_typed_is_not_taken_for_a_number(trained):
    rows = changed(patients(30, seed=1), "P1", patient_id="12e3")
    rows = changed(rows, "P2", patient_id="12000")
    trained.cadrisk("score", trained.aside(rows), "--study", "heart")
    trained.cadrisk("forget", "12e3")
    assert trained.sql("SELECT patient_id FROM scores WHERE patient_id LIKE '12%'") == [("12000",)]


def test_a_name_that_may_be_a_patients_never_travels_and_is_erased_with_them(trained, capsys):
    rows = changed(patients(30, seed=1), "P1", patient_id=MARKER)
    trained.send("scoring", "Jane Roe.csv", rows.head(1))
    trained.send("scoring", f"clinic_{MARKER.lower()}.csv", changed(rows, MARKER, age_years=88))
    trained.send("scoring", "Jane Roe again.csv", rows.head(1).drop("age_years"))
    trained.send("scoring", "ward.csv", patients(11, seed=2, prefix="W"))
    said = trained.failing_night(documents=True) + "".join(capsys.readouterr()) + trained.report()
    assert ("Roe" in said, MARKER.lower() in said) == (False, False)
    assert all(name in said.lower() for name in ("file 2", "file 3", "file 4", "ward.csv"))

    trained.cadrisk("forget", MARKER)
    assert (
        holders(trained.workspace, "Jane Roe") == holders(trained.workspace, MARKER.lower()) == []
    )


def test_erasing_a_files_name_spares_the_longer_names_that_hold_it(trained):
    others = ["ward-1.csv", "ward 1.csv"]
    trained.send("scoring", "1.csv", changed(patients(1, seed=1), "P1", patient_id=MARKER))
    for seed, name in enumerate(others):
        trained.send("scoring", name, patients(20, seed, prefix="W").drop("age_years"))
    trained.failing_night()
    trained.cadrisk("files", "withdraw", 2, "--reason", "1.csv was a slip")
    page = trained.workspace.reports / "page.html"
    page.write_text("<p>ward-1.csv, ward 1.csv and 1.csv.</p>")

    trained.cadrisk("forget", MARKER)
    assert page.read_text() == "<p>ward-1.csv, ward 1.csv and file 2.</p>"
    for column, view in (("reason", "audit"), ("message", "findings")):
        said = trained.one(f"SELECT string_agg({column}) FROM {view}")
        assert all(name in said for name in others)
    assert "file 2 was a slip" in trained.one("SELECT string_agg(reason) FROM audit")


def test_a_forgotten_id_stays_neither_in_a_reason_nor_travels_in_a_later_files_name(trained):
    rows = changed(patients(30, seed=1), "P1", patient_id=MARKER)
    trained.cadrisk("score", trained.aside(rows.drop("age_years")), "--study", "heart")
    assert trained.cadrisk("findings", "acknowledge", 1, "--reason", f"{MARKER} left").status == 0
    trained.cadrisk("forget", MARKER)
    assert holders(trained.workspace, MARKER) == []

    again = trained.cadrisk("score", trained.aside(rows, f"{MARKER}.csv"), "--study", "heart")
    assert ("file 3" in again.err, MARKER in again.err) == (True, False)
    assert holders(trained.workspace, MARKER) == []


def test_a_file_that_is_sent_again_under_a_forgotten_patients_name_loses_it(trained):
    rows = changed(patients(30, seed=1), "P1", patient_id=MARKER)
    trained.cadrisk("score", trained.aside(rows), "--study", "heart")
    trained.cadrisk("forget", MARKER)
    trained.send("scoring", "Jane Roe.csv", rows.head(1))
    trained.send("scoring", "Jane Roe again.csv", rows.head(1).drop("age_years"))
    trained.send("scoring", "John Doe.csv", rows.tail(1))
    trained.send("scoring", "ward.csv", rows.reverse())
    trained.failing_night()
    assert holders(trained.workspace, "Jane Roe") == []
    names = trained.sql("SELECT file_name FROM files WHERE file_id > 2 ORDER BY file_id")
    assert names == [("file 3",), ("file 4",), ("John Doe.csv",), ("ward.csv",)]


@pytest.mark.parametrize("header", ["mrn", "NHS number"])
def test_a_name_with_the_id_of_another_column_does_not_travel(trained, header):
    rows = patients(30, seed=1).with_columns(
        pl.format("{}-{}", pl.lit(MARKER), "patient_id").alias(header)
    )
    sent = {
        f"clinic {MARKER}-P7.csv": rows,
        f"{MARKER}-P9.csv": rows.drop("age_years"),
        "ward.csv": rows.reverse(),
    }
    said = "".join(
        trained.cadrisk("score", trained.aside(each, name), "--study", "heart").err
        for name, each in sent.items()
    )
    assert MARKER not in said
    assert all(name in said.lower() for name in ("file 2", "file 3", "ward.csv"))


def test_an_analysts_copy_of_a_worklist_is_named_and_the_real_one_is_mended(trained):
    trained.send("scoring", "a.csv", changed(patients(30, seed=1), "P1", patient_id=MARKER))
    trained.night()
    real = trained.workspace.worklist_file("heart", 2)
    shutil.copy(real, real.with_name("run-2 - Copy.xlsx"))
    real.with_name("run-notes.xlsx").write_text("not a workbook")

    forgetting = trained.cadrisk("forget", MARKER)
    assert forgetting.status == 0
    assert all(name in forgetting.out for name in ("run-2 - Copy.xlsx", "run-notes.xlsx"))
    assert holders(trained.workspace, MARKER) == ["worklists/heart/run-2 - Copy.xlsx"]


@pytest.mark.parametrize("identity", ["", 'patient_id = ["patient_id"]'], ids=["usual", "drafted"])
def test_a_patient_is_found_by_the_mrn_beside_their_id(trained, identity):
    trained.redefine("[identity]", f"[identity]\n{identity}")
    rows = patients(30, seed=1).with_columns(mrn="M" + pl.col("patient_id"))
    rows = changed(rows, "P1", mrn=MARKER)
    trained.send("scoring", "a.csv", rows)
    trained.send("scoring", "b.csv", changed(rows, "P1", age_years=88).drop("mrn"))
    trained.night()
    trained.cadrisk("forget", MARKER)
    trained.send("scoring", "c.csv", changed(rows, "P1", patient_id="renumbered"))
    trained.night()
    assert trained.one("SELECT count(*), count(DISTINCT patient_id) FROM scores") == (29, 29)
    assert holders(trained.workspace, MARKER) == []


def with_mrns(**mrns):
    """P1 to P12, whose mrn is MP1 to MP12 unless another is given."""
    rows = patients(12, seed=1).drop("outcome")
    return rows.with_columns(
        mrn=pl.col("patient_id").replace_strict(mrns, default="M" + pl.col("patient_id"))
    )


def scored_ids(hospital, rows):
    """Of those that were let in."""
    results = hospital.cadrisk("score", hospital.aside(rows), "--study", "heart").csv
    return set(results.drop_nulls("risk")["patient_id"])


def older(rows):
    return rows.with_columns(pl.col("age_years") + 1)


def test_a_patient_is_followed_into_a_feed_that_knows_only_their_mrn(trained):
    rows = with_mrns(P1=MARKER)
    scored_ids(trained, rows)
    assert MARKER in scored_ids(trained, rows.drop("patient_id"))
    assert "Erased 2 rows" in trained.cadrisk("forget", "P1").out
    assert holders(trained.workspace, MARKER) == []

    assert len(scored_ids(trained, older(rows).drop("patient_id"))) == 11
    assert len(scored_ids(trained, changed(rows, "P1", patient_id="renumbered"))) == 11
    scored = trained.aside(rows.drop("patient_id", "age_years"), "refused.csv")
    assert trained.cadrisk("score", scored, "--study", "heart").status == 1
    assert holders(trained.workspace, MARKER) == []


@pytest.mark.parametrize(("typed", "other"), [("P1", "P2"), ("P2", "P1")])
def test_one_patient_s_mrn_may_be_another_s_id(trained, typed, other):
    rows = with_mrns(P1="P2")
    scored_ids(trained, rows)
    scored_ids(trained, older(rows).drop("patient_id"))
    said = trained.cadrisk("forget", typed).out
    assert "Erased 2 rows" in said
    assert f"`cadrisk forget {other}`" in said
    assert trained.one(f"SELECT count(*) FROM scores WHERE patient_id = '{other}' AND file_id = 2")
    assert scored_ids(trained, older(older(rows))) == set(rows["patient_id"]) - {typed}


def test_an_id_is_followed_to_a_feed_that_has_it_as_mrn_beside_a_number_of_its_own(trained):
    scored_ids(trained, changed(with_mrns(), "P1", patient_id=MARKER).drop("mrn"))
    scored_ids(trained, changed(older(with_mrns(P1=MARKER)), "P1", patient_id="episode-1"))
    assert "Erased 2 rows" in trained.cadrisk("forget", MARKER).out
    assert holders(trained.workspace, MARKER) == []


@pytest.mark.parametrize("doubt", ["shared", "centres"])
def test_an_mrn_that_may_be_someone_else_s_is_named_and_not_followed(trained, doubt):
    rows = with_mrns(P1="77", P2="77") if doubt == "shared" else with_mrns(P1="77")
    centres = ("north", "north" if doubt == "shared" else "south")
    scored_ids(trained, rows.with_columns(centre=pl.lit(centres[0])))
    feed = rows.drop("patient_id").head(1).with_columns(centre=pl.lit(centres[1]))
    scored_ids(trained, feed)
    said = trained.cadrisk("forget", "P1").out
    assert "Erased 1 row." in said
    assert "`cadrisk forget 77`" in said
    assert scored_ids(trained, older(feed)) == {"77"}


@pytest.mark.parametrize("crash_in", [None, "record_sha256", "sweep"])
def test_a_first_release_model_loses_its_extremes_and_keeps_its_risks(
    trained, monkeypatch, crash_in
):
    path = trained.workspace.model_file(1)
    with duckdb.connect(trained.workspace.database) as db:
        digest = write_format_1(path, released_blend, tables=TABLES)
        db.execute("UPDATE store.models SET sha256 = ?", [digest])
    (patient,) = trained.sql("SELECT patient_id FROM heart_training LIMIT 1")[0]
    assert holders(trained.workspace, str(HIGHEST)) == ["private/models/1.zip"]

    if crash_in:
        monkeypatch.setattr(
            forget if crash_in == "sweep" else models, crash_in, Mock(side_effect=OSError)
        )
        monkeypatch.setattr(writer, "_finish", Mock())
        assert trained.cadrisk("forget", patient).status == 1
        monkeypatch.undo()
    assert trained.cadrisk("forget", patient).status == 0

    ages = np.linspace(20, 100, 200)[:, None]
    model = load_model(path, trained.one("SELECT sha256 FROM store.models"))
    assert model.risks_of_matrix(ages) == pytest.approx(released_blend(ages), rel=1e-12)
    assert holders(trained.workspace, str(HIGHEST)) == []
    assert list(path.parent.iterdir()) == [path]
