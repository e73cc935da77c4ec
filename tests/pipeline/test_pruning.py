import pytest

from cad_tasks.pipeline.reporting import prune_documents
from cad_tasks.pipeline.writer import open_run
from cad_tasks.warehouse import runs

OLD = {"reports/heart/run-1/report.html", "reports/heart/run-1/report.pdf"}
OLD |= {"reports/heart/run-2/report.html", "worklists/heart/run-1.xlsx"}
RECENT = {f"reports/heart/run-{n}/report.{form}" for n in (3, 4) for form in ("html", "pdf")}
NEWEST_WORKLIST = "worklists/heart/run-2.xlsx"
SOMEONES_OWN = {"worklists/heart/run-1 - Copy.xlsx", "reports/heart/run-2/notes.txt"}


@pytest.mark.parametrize(("setting", "deleted"), [("", set()), ("keep_documents_days = 30", OLD)])
def test_documents_go_only_past_an_age_that_the_hospital_sets(trained, setting, deleted):
    trained.configure(f"[schedule]\n{setting}\n")
    root, every = trained.workspace.root, OLD | RECENT | SOMEONES_OWN | {NEWEST_WORKLIST}
    for name in every:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    with open_run(trained.workspace, "test") as run:
        for _ in (3, 4):
            runs.start_run(run.db, "run", None, 3)
        run.db.run("UPDATE store.runs SET started_at = started_at - to_days(31) WHERE run_id < 3")
        assert prune_documents(run) == len(deleted)
    assert {name for name in every if not (root / name).exists()} == deleted
    assert (root / "reports/heart/run-1").exists() == (not deleted)
