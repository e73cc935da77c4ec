"""The package as users install it, outside the checkout, running the demo."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pypdf
import pytest

from tests.hospital import patients

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def test_a_wheel_installs_one_name_and_its_demo_plays_three_nights(tmp_path):
    subprocess.run([UV, "build", "--wheel", "--out-dir", tmp_path, REPOSITORY], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"cad_tasks"}

    programs = tmp_path / "environment" / "bin"
    subprocess.run([UV, "venv", "--python", sys.executable, programs.parent], check=True)
    locked = ["--constraints", REPOSITORY / "requirements.lock"]
    subprocess.run(
        [UV, "pip", "install", "--python", programs / "python", *locked, wheel], check=True
    )
    environment = {name: value for name, value in os.environ.items() if "PREFECT" not in name}
    subprocess.run([programs / "cadrisk", "demo"], cwd=tmp_path, env=environment, check=True)

    demo = tmp_path / "cadrisk-demo"
    with duckdb.connect(demo / "cadrisk.duckdb", read_only=True) as db:
        drifted = db.execute("SELECT DISTINCT file_name FROM drift WHERE is_alert").fetchall()
        verdicts = db.execute("SELECT verdict FROM verdicts").fetchall()
        learners = db.execute("SELECT learner FROM models WHERE study = 'prevent'").fetchall()
        observed = db.execute("SELECT n_rows FROM observed_performance").fetchall()
    assert (drifted, verdicts, observed) == ([("new-clinic.csv",)], [("caution",)] * 6, [(997,)])
    assert sorted(learners) == [("blend",), ("equation",)]
    for page in pypdf.PdfReader(demo / "reports/framingham/latest.pdf").pages:
        assert "synthetic" in page.extract_text().lower()


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="DuckDB 1.1 has no wheel for this Python")
def test_an_old_duckdb_reads_every_view(trained, tmp_path):
    trained.cadrisk("score", trained.aside(patients(20, seed=1)), "--study", "heart")
    old = tmp_path / "old"
    subprocess.run(
        [UV, "pip", "install", "--python", sys.executable, "--target", old, "duckdb==1.1.3"],
        check=True,
    )
    read = """import duckdb, sys
db = duckdb.connect(sys.argv[1], read_only=True)
views = db.sql("SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal")
counts = {view: len(db.sql(f"FROM {view}").fetchall()) for (view,) in views.fetchall()}
print(duckdb.__version__, len(counts), counts["latest_scores"], counts["files"])"""
    command = [sys.executable, "-c", read, trained.workspace.snapshot]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(old)}, text=True)
    assert printed.split() == ["1.1.3", "21", "20", "2"]
