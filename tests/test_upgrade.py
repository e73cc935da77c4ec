"""What users stored with a release opens, whole, under today's code.

The workspace is made by the released commit's own code, taken from git's history.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from datetime import date
from pathlib import Path

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.records import Evidence
from tests.hospital import QUICK, Hospital, changed, patients

pytestmark = pytest.mark.slow

FORMAT_1 = "3c1b92d"
REPOSITORY = Path(__file__).parents[1]
# Between them, these hold every class of ours that a skops file can name. The last stays pinned.
SKOPS_LEARNERS = (
    *(["linear_svm"], ["rotation_forest"], ["hevo"], ["catboost_interactions"]),
    ["stacking", "--smote"],
)
STORED_VIEWS = (
    *("scores", "latest_scores", "files", "quarantine", "models", "leaderboard", "drift", "audit"),
    *("verdicts", "runs", "observed_performance", "heart_scores", "heart_training", "own_scores"),
    "framingham_training",
)
# Runs several commands in one process, which spares importing everything for each.
DRIVER = """
import json, sys
from cad_tasks.flows.cli import app
for arguments in json.loads(sys.argv[1]):
    app(arguments, standalone_mode=False)
"""


class Release:
    def __init__(self, commit, folder):
        self.code, self.root = folder / "code", folder / "workspace"
        archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(self.code, filter="data")

    def cadrisk(self, *commands):
        lines = [[*map(str, command), "--workspace", str(self.root)] for command in commands]
        return subprocess.run(
            [sys.executable, "-c", DRIVER, json.dumps(lines)],
            cwd=self.code,
            env=os.environ | {"PYTHONPATH": str(self.code)},
            capture_output=True,
            text=True,
        )

    def do(self, *commands):
        ended = self.cadrisk(*commands)
        assert ended.returncode == 0, ended.stderr

    def send(self, study, role, name, rows):
        path = self.root / "inbox" / study / role / name
        (rows.drop("outcome") if role == "scoring" else rows).write_csv(path)


def probe(study, prefix="Q"):
    """The same patients for every model, some with a blank."""
    if study == "framingham":
        rows, column = patients(200, 9, prefix, study), "glucose_mg_dl"
    else:
        rows, column = patients(200, 9, prefix), "peak_heart_rate_bpm"
    return rows.drop("outcome").with_columns(pl.when(pl.int_range(200) % 5 > 0).then(column))


def play_three_nights(release):
    release.do(["init"])
    (release.root / "cadrisk.toml").write_text(QUICK)
    cohort, own = patients(600, 0, "T"), release.root.parent / "own.csv"
    cohort.write_csv(own)
    release.do(["study", "new", "own", own, "--outcome", "outcome"])
    clinic = changed(patients(300, 1), "P2", age_years=300)
    archive = patients(400, 2, "F", "framingham").with_columns(examined_on=date(2010, 5, 1))
    for study in ("heart", "own"):
        release.send(study, "training", "cohort.csv", cohort)
        release.send(study, "scoring", "clinic.csv", clinic)
    release.send("framingham", "training", "cohort.csv", patients(1500, 3, "T", "framingham"))
    release.send("framingham", "scoring", "archive.csv", archive)
    release.do(["run"])

    release.send("heart", "outcomes", "angiography.csv", clinic["patient_id", "outcome"])
    release.send("framingham", "outcomes", "follow-up.csv", archive["patient_id", "outcome"])
    release.send("heart", "scoring", "corrected.csv", changed(clinic, "P3", age_years=71))
    release.send("heart", "scoring", "mistake.csv", patients(30, 4, "M"))
    release.send("heart", "scoring", "no-ages.csv", patients(30, 5, "N").drop("age_years"))
    assert "was refused" in release.cadrisk(["run"]).stderr

    (mistake,) = read(release.root, "FROM files WHERE file_name = 'mistake.csv'")["file_id"]
    release.do(["files", "withdraw", mistake], ["forget", "P7"], ["run"])


def score_with_every_model(release):
    """Each model's risks for the probe, as the release gave them."""
    release.do(*(["models", "promote", *each, "--study", "heart"] for each in SKOPS_LEARNERS))
    commands, outputs = [], {}
    for model_id, study in (
        read(release.root, "SELECT model_id, study FROM models").sort("model_id").rows()
    ):
        path, out = (release.root.parent / name for name in (f"{study}.csv", f"{model_id}.csv"))
        probe(study).write_csv(path)
        commands += [
            ["models", "promote", model_id, "--study", study],
            ["score", path, "--study", study, "--out", out],
        ]
        outputs[model_id, study] = out
    release.do(*commands, *(["models", "release", "--study", s] for s in ("own", "framingham")))
    return {model: pl.read_csv(out) for model, out in outputs.items()}


def read(root, query):
    with duckdb.connect(root / "cadrisk.duckdb", read_only=True) as connection:
        return connection.sql(query).pl()


@pytest.fixture(scope="module")
def released(prefect_server, tmp_path_factory):
    release = Release(FORMAT_1, tmp_path_factory.mktemp("release"))
    play_three_nights(release)
    return release.root, score_with_every_model(release)


@pytest.fixture
def upgraded(released, tmp_path):
    return Hospital(shutil.copytree(released[0], tmp_path / "workspace"))


def test_every_stored_row_survives(released, upgraded):
    assert upgraded.cadrisk("models", "release", "--study", "own").status == 0

    assert upgraded.one("SELECT version FROM store.format") > 1
    for view in STORED_VIEWS:
        # The evidence is migrated, and the next test compares it.
        before = read(released[0], f"FROM {view}").drop("evidence", strict=False)
        after = read(upgraded.workspace.root, f"FROM {view}").select(before.columns)
        assert before.height, view
        assert before.join(after, before.columns, "anti", nulls_equal=True).is_empty(), view


def test_stored_evidence_gains_a_version_and_keeps_its_figures(released, upgraded):
    upgraded.cadrisk("models", "release", "--study", "own")
    for column, record in (("evidence", Evidence), ("description", CohortDescription)):
        query = f"SELECT {column} FROM store.models ORDER BY model_id"
        texts = (read(root, query)[column] for root in (released[0], upgraded.workspace.root))
        for before, after in zip(*texts, strict=True):
            found = record.model_validate_json(after).model_dump(mode="json", exclude_unset=True)
            assert found == json.loads(before) | {"version": 2}


def test_the_champions_predictions_move_from_their_files_into_the_view(upgraded):
    upgraded.cadrisk("models", "release", "--study", "own")
    outcomes, risks = zip(
        *upgraded.sql("SELECT outcome, risk FROM predictions WHERE study = 'own'"), strict=True
    )
    auc = upgraded.one("SELECT auc FROM models WHERE study = 'own' AND is_champion")
    assert roc_auc_score(outcomes, risks) == pytest.approx(auc)
    assert not any((upgraded.workspace.private / "predictions").iterdir())


def test_readers_work_before_any_writer_has_run(upgraded):
    assert "stacking, pinned" in upgraded.cadrisk("status").out
    explained = upgraded.cadrisk("explain", "Q1", "--study", "heart")
    assert explained.status == 0
    assert "(stacking)" in explained.out
    assert "cannot be worked out" not in explained.out


def test_each_model_id_gives_the_risks_that_it_gave(released, upgraded):
    for (model_id, study), before in released[1].items():
        assert upgraded.cadrisk("models", "promote", model_id, "--study", study).status == 0
        path = upgraded.aside(probe(study, prefix=f"NEW{model_id}-"))
        after = upgraded.cadrisk("score", path, "--study", study).csv

        assert after["model_id"].drop_nulls().unique().to_list() == [model_id]
        assert_frame_equal(after["risk", "band"], before["risk", "band"], rel_tol=1e-9)
    assert upgraded.one("SELECT count(*) FROM models") == len(released[1])


def test_the_next_night_goes_on_where_the_release_stopped(upgraded):
    pinned = upgraded.one("SELECT model_id FROM models WHERE is_pinned")
    n_files = upgraded.one("SELECT count(*) FROM files")
    sent_before = changed(patients(300, 1), "P3", age_years=71).slice(2, 10)
    upgraded.send("scoring", "next.csv", pl.concat([sent_before, patients(20, 6, "X")]))
    upgraded.night(documents=True)

    # The erased patient is still kept out, and the others are still known.
    assert upgraded.counts(n_files + 1) == (30, 20, 1, 9)
    new_scores = "FROM latest_scores WHERE patient_id LIKE 'X%'"
    assert upgraded.one(f"SELECT count(*), max(model_id) {new_scores}") == (20, pinned)
    assert (upgraded.workspace.reports / "heart" / "models" / f"model-{pinned}.pdf").exists()


def test_a_built_in_studys_wider_ranges_need_no_new_model(upgraded):
    pinned = upgraded.one("SELECT model_id FROM models WHERE is_pinned")
    upgraded.send("scoring", "next.csv", changed(patients(20, 6, "X"), "X1", resting_bp_mmhg=55))
    upgraded.night()

    model_id, unusual = upgraded.one(
        "SELECT model_id, unusual_inputs FROM latest_scores WHERE patient_id = 'X1'"
    )
    assert (model_id, "resting_bp_mmhg" in unusual) == (pinned, True)
    assert upgraded.one("SELECT max(version) FROM store.definitions") == 1
