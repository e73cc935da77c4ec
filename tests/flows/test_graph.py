"""What Prefect is shown of a night."""

import errno
import time
from unittest import mock

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from cad_tasks.flows import steps
from cad_tasks.pipeline import loading
from tests.hospital import patients


def edges_of(flow_run_id):
    """Each task with those that fed it. Prefect hears of tasks a moment after they end."""
    only = FlowRunFilter(id={"any_": [flow_run_id]})
    deadline = time.monotonic() + 120
    with get_client(sync_client=True) as client:
        while True:
            runs = client.read_task_runs(flow_run_filter=only)
            names = {run.id: run.name for run in runs}
            if any(run.name.startswith("write_index") for run in runs):
                break
            assert time.monotonic() < deadline
            time.sleep(0.5)
    return {
        run.name: {names.get(each.id) for fed in run.task_inputs.values() for each in fed}
        for run in runs
    }


def test_each_task_shows_what_fed_it(trained):
    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()
    edges = edges_of(trained.one("SELECT flow_run_id FROM store.runs WHERE run_id = 2"))

    loads = {f"heart: load the {role} files" for role in ("training", "outcomes")}
    assert edges["heart: retrain"] >= {"heart: read the definition", *loads}
    assert edges["heart: score"] >= {"heart: check the champion", "heart: load the scoring files"}
    assert "heart: score" in edges["heart: measure drift"]
    assert "heart: measure drift" in edges["heart: update the findings"]
    assert "heart: update the findings" in edges["heart: write the report"]


def test_a_fault_that_passes_is_retried_and_costs_the_night_nothing(trained, monkeypatch):
    monkeypatch.setattr(steps, "RETRY_DELAYS_SECONDS", [0.01, 0.01])
    trained.send("scoring", "a.csv", patients(20, seed=1))
    faults = [OSError(errno.ESTALE, ""), mock.DEFAULT]
    with mock.patch.object(loading, "read_table", wraps=loading.read_table, side_effect=faults):
        trained.night()
    assert trained.one("SELECT count(*) FROM scores") == 20
    assert trained.verdict == ("use", "")
