import socket
from functools import partial

import dask
import numpy as np
import pytest
import trustme
import yaml

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers import cluster as cluster_module
from cad_tasks.core.workers.pool import Failure, open_workers
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from tests.core.workers import faults
from tests.core.workers.cluster import dask_cluster, wait_until
from tests.evaluate.cross_validation.cohorts import invented_cohort

pytestmark = pytest.mark.slow


def on(cluster):
    return open_workers(Compute(dask_address=cluster.address))


def test_the_suite_is_the_same_as_here_even_when_a_worker_is_killed():
    study, training = invented_cohort("uci", 300)
    arguments = (study, training, ["blend", "random_forest", "stacking", "catboost"])
    with open_workers(Compute(cores=2)) as workers:
        here = cross_validate(*arguments, Training(folds=3), workers)

    with dask_cluster() as cluster, on(cluster) as workers:
        there = cross_validate(
            *arguments, Training(folds=3), workers, lambda _: cluster.workers[0].kill()
        )
        assert cluster.workers[0].poll() is not None

    for ours, theirs in zip(here.trials, there.trials, strict=True):
        assert ours.problem is theirs.problem is None
        np.testing.assert_array_equal(ours.calibrated, theirs.calibrated)


def test_a_job_moves_when_its_worker_is_killed_until_nobody_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "NO_WORKER_SECONDS", 1)
    with dask_cluster() as cluster, on(cluster) as workers:

        def killing_the_worker_of(signature):
            yield signature
            pid = int(wait_until(lambda: signature.exists() and signature.read_text()))
            {worker.pid: worker for worker in cluster.workers}[pid].kill()

        moved = workers.stream(faults.hang_once, killing_the_worker_of(tmp_path / "first"))
        assert list(moved) == ["survived"]
        with pytest.raises(CadriskError, match="has had no worker"):
            list(workers.stream(faults.hang_once, killing_the_worker_of(tmp_path / "second")))


def test_faults_under_a_nanny_are_told_as_here_and_never_logged(tmp_path, monkeypatch):
    jobs = [1, "hang", "die", faults.MARKER, 2]
    with open_workers(Compute(cores=2)) as workers:
        here = list(workers.run(faults.act, jobs, 1))

    with dask_cluster(nanny=True) as cluster, on(cluster) as workers:
        assert list(workers.run(faults.act, jobs, 1)) == here
        assert list(workers.stream(abs, range(0, -20, -1))) == list(range(20))
        a, b = tmp_path / "a", tmp_path / "b"
        assert list(workers.run(faults.meet, [(a, b), (b, a)], 60)) == ["a", "b"]
        assert faults.MARKER not in cluster.log.read_text()

        installed = cluster_module.versions()
        for library in ("catboost", "lightgbm", "scipy", "xgboost-cpu"):
            monkeypatch.setattr(cluster_module, "versions", partial(dict, {library: "99"}))
            (refused,) = workers.run(abs, [1], 60)
            assert refused == Failure(
                f"a Dask worker has {library} {installed[library]}: install 99 there"
            )


def test_a_lost_scheduler_is_an_error_and_not_a_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 3)
    with dask_cluster(n_workers=1) as cluster, on(cluster) as workers:

        def batches():
            yield tmp_path / "started"
            wait_until((tmp_path / "started").exists)
            cluster.scheduler.kill()

        with pytest.raises(CadriskError, match="was lost"):
            list(workers.stream(faults.sign_and_hang, batches()))


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 1)
    with socket.socket() as ours_but_deaf:
        ours_but_deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours_but_deaf.getsockname()[1]}"
        with (
            open_workers(Compute(dask_address=address)) as workers,
            pytest.raises(CadriskError, match=f"{address} could not be reached"),
        ):
            list(workers.run(abs, [1], 60))


def test_tls_comes_from_dasks_own_configuration(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "node.pem"
    )
    node = {"cert": str(tmp_path / "node.pem")}
    tls = {"ca-file": str(tmp_path / "ca.pem"), "scheduler": node, "worker": node, "client": node}
    config = {"distributed": {"comm": {"require-encryption": True, "tls": tls}}}
    (tmp_path / "dask.yaml").write_text(yaml.safe_dump(config))
    environment = {"DASK_CONFIG": str(tmp_path / "dask.yaml")}

    with (
        dask.config.set(dask.config.merge(dask.config.config, config)),
        dask_cluster(1, "tls", environment=environment) as cluster,
        on(cluster) as workers,
    ):
        assert cluster.address.startswith("tls://")
        assert list(workers.run(abs, [-3], 60)) == [3]
