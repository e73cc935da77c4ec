"""The package as users install it, outside the checkout, running the demo."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pypdf
import pytest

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
        observed = db.execute("SELECT n_rows FROM observed_performance").fetchall()
    assert (drifted, verdicts, observed) == ([("new-clinic.csv",)], [("caution",)] * 3, [(997,)])
    for page in pypdf.PdfReader(demo / "reports/framingham/latest.pdf").pages:
        assert "synthetic" in page.extract_text().lower()
