"""Whole nights on real patients, through the installed command."""

import shutil

import polars as pl
import pypdf
import pytest

pytestmark = pytest.mark.slow

# Training rows, and the cross-validated AUC that independent reruns reach. Much more is a leak.
EXPECTED = {
    "alizadeh": (303, 0.92),
    "framingham": (4238, 0.72),
    "heart": (918, 0.93),
    "uci": (918, 0.90),
}


def test_the_four_reference_cohorts_go_from_the_inbox_to_scores_and_reports(hospital, public_data):
    inbox = hospital.workspace.inbox
    for study, pattern in {
        "framingham": "framingham.csv",
        "heart": "heart.csv",
        "uci": "*.data",
    }.items():
        for path in public_data.glob(pattern):
            shutil.copyfile(path, inbox / study / "training" / path.name)
            unlabelled = [line.rpartition(",")[0] for line in path.read_text().splitlines()]
            (inbox / study / "scoring" / path.name).write_text("\n".join(unlabelled) + "\n")
    workbook = shutil.copyfile(
        public_data / "z_alizadeh_sani.xlsx", inbox / "alizadeh/training/a.xlsx"
    )
    pl.read_excel(workbook).drop("Cath").write_excel(inbox / "alizadeh/scoring/a.xlsx")
    hospital.workspace.settings.write_text('[training]\nlearners = ["logistic_regression"]\n')

    for _ in range(2):
        assert hospital.shell("run").status == 0
        assert hospital.sql("SELECT study, n_rows, auc FROM models ORDER BY study") == [
            (study, n_rows, pytest.approx(auc, abs=0.025))
            for study, (n_rows, auc) in EXPECTED.items()
        ]
        assert hospital.one("SELECT count(*) FROM scores") == 303 + 4238 + 918 + 920
    assert hospital.one("SELECT sum(rows_quarantined), sum(rows_duplicate) FROM files") == (0, 2)
    assert hospital.sql("SELECT study, verdict FROM verdicts WHERE run_id = 1 ORDER BY study") == [
        (study, "do_not_use" if study == "heart" else "caution") for study in EXPECTED
    ]
    for study in EXPECTED:
        assert len(pypdf.PdfReader(hospital.workspace.reports / study / "latest.pdf").pages) >= 3
