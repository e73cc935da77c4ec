"""A whole night on a real Dask cluster."""

import shutil

import pytest

from tests.core.workers.cluster import dask_cluster
from tests.hospital import Hospital, patients

RESULTS = (
    "SELECT row_number, risk, risk_low, reason_1, clinical_risk FROM scores ORDER BY 1",
    "SELECT learner, smote, auc, log_loss FROM leaderboard ORDER BY ALL",
)


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_night_as_one_machine(trained, tmp_path):
    trained.send("training", "more.csv", patients(200, seed=2, prefix="M"))
    trained.send("scoring", "a.csv", patients(2000, seed=1))
    alone = Hospital(shutil.copytree(trained.workspace.root, tmp_path / "alone"))
    alone.night(learners="random_forest")

    with dask_cluster() as cluster:
        trained.configure(f'[compute]\ndask_address = "{cluster.address}"\n')
        with trained.start("run", "--learners", "random_forest") as run:
            assert any("cross-validated" in line for line in run.stderr)
            cluster.workers[0].kill()
            run.communicate()
    assert run.returncode == 0
    assert [trained.sql(query) for query in RESULTS] == [alone.sql(query) for query in RESULTS]
