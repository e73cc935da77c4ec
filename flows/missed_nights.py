"""Prefect starts every missed night at once when its worker returns. Only the last should run."""

from datetime import UTC, datetime, timedelta

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.context import FlowRunContext

# A run that starts sooner than this after its time was asked for just now, and is not missed.
MISSED_AFTER = timedelta(hours=1)


def is_superseded() -> bool:
    """Whether this flow run was missed, and a later one just like it is due as well."""
    context = FlowRunContext.get()
    this, now = context.flow_run if context else None, datetime.now(UTC)
    if not (this and this.deployment_id and this.expected_start_time):
        return False
    if now - this.expected_start_time < MISSED_AFTER:
        return False
    later = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [this.deployment_id]},
            "expected_start_time": {
                "after_": this.expected_start_time + timedelta(seconds=1),
                "before_": now,
            },
        }
    )
    with get_client(sync_client=True) as client:
        return any(
            _asked_of(run.parameters) == _asked_of(this.parameters)
            and not (run.state and run.state.is_cancelled())
            for run in client.read_flow_runs(flow_run_filter=later)
        )


def _asked_of(parameters: dict[str, object]) -> dict[str, object]:
    """A run that has started has its defaults filled in, and those are all empty or false."""
    return {name: value for name, value in parameters.items() if value}
