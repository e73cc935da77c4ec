import contextlib
import copy
import os
import shutil
from pathlib import Path
from unittest import mock

import pytest

from cad_tasks.admin.init import make_workspace
from cad_tasks.core.workers import processes
from cad_tasks.flows.server import address
from cad_tasks.flows.server.local import free_port, local_server

# Prefect reads these as it is imported, and tests must not reach a developer's own server.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "CADRISK_WORKSPACE"))]:
    del os.environ[name]
os.environ.update(address.NO_TELEMETRY, PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public cohorts, which are not part of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CADRISK_DATA", default))
    if not folder.is_dir():
        reason = "the public cohorts were not found: set CADRISK_DATA to their folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder.resolve()


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One real server for the whole test run, which workspaces take to be the hospital's own."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import temporary_settings

    host, port = make_workspace(tmp_path_factory.mktemp("server")), free_port()
    variables = address.own_variables(host, port)
    del variables["CADRISK_WORKSPACE"]
    settings = {name: value for name, value in variables.items() if name.startswith("PREFECT_")}
    with (
        local_server(host, port, ["--no-ui", "--no-scheduler"]),
        mock.patch.dict(os.environ, variables),
        temporary_settings(settings),
    ):
        yield host
        APILogWorker.drain_all()
        EventsWorker.drain_all()


@pytest.fixture(scope="session")
def _lasting_pool():
    with contextlib.closing(processes.ProcessPool(cores=2)) as pool:
        yield pool


@pytest.fixture
def _warm_workers(_lasting_pool, monkeypatch):
    """Nights in this process share real worker processes, whose imports outlast a small night."""
    lent = copy.copy(_lasting_pool)
    lent.close = lambda: None
    monkeypatch.setattr(processes, "ProcessPool", lambda cores=1: lent)


@pytest.fixture
def hospital(prefect_server, _warm_workers, tmp_path):
    """A new workspace."""
    from tests.hospital import Hospital

    return Hospital(tmp_path / "workspace")


@pytest.fixture(scope="session")
def _trained_once(prefect_server, tmp_path_factory):
    from tests.hospital import Hospital, patients

    template = Hospital(tmp_path_factory.mktemp("trained") / "workspace")
    template.send("training", "cohort.csv", patients(600, seed=0, prefix="T"))
    template.night()
    return template.workspace.root


@pytest.fixture
def trained(_trained_once, _warm_workers, tmp_path):
    """A workspace whose `heart` study has had one night: file 1 trained model 1, in run 1."""
    from tests.hospital import Hospital

    return Hospital(shutil.copytree(_trained_once, tmp_path / "workspace"))
