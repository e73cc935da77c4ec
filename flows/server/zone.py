"""The step of `prefect.yaml` that tells a schedule this machine's time zone."""

from cad_tasks.core.settings import Schedule


def local_zone() -> dict[str, str]:
    return {"zone": Schedule().zone.key}
