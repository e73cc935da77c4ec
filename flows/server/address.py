"""Which Prefect server a workspace uses, as the variables that Prefect reads."""

import os
import secrets

from filelock import FileLock, Timeout

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Workspace

LOOPBACK = "127.0.0.1"
USER = "cadrisk"
# Prefect calls home unless it is told each of these.
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def hospital_variables(workspace: Workspace) -> dict[str, str] | None:
    """The hospital's own server, if the environment names one that `cadrisk env` did not."""
    url, login = os.environ.get("PREFECT_API_URL"), os.environ.get("PREFECT_API_AUTH_STRING")
    if not url or login == login_of(workspace):
        return None
    return _common(workspace) | {"PREFECT_API_URL": url}


def own_variables(workspace: Workspace, port: int) -> dict[str, str]:
    bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    return _common(workspace) | {
        "PREFECT_API_URL": f"http://{LOOPBACK}:{port}/api",
        "PREFECT_API_AUTH_STRING": login_of(workspace),
        # Or the password would be sent to the hospital's web proxy.
        "no_proxy": ",".join(dict.fromkeys(filter(None, [*bypassed.split(","), LOOPBACK]))),
    }


def served_variables(workspace: Workspace) -> dict[str, str] | None:
    """The server of a `cadrisk serve` that is running now."""
    try:
        with serve_lock(workspace).acquire(timeout=0):
            return None
    except Timeout:
        port = workspace.prefect_home / "port"
        return own_variables(workspace, int(port.read_text())) if port.exists() else None


def running_variables(workspace: Workspace) -> dict[str, str]:
    variables = hospital_variables(workspace) or served_variables(workspace)
    if variables is None:
        raise CadriskError(
            "No Prefect server is running for this workspace: start `cadrisk serve`."
        )
    return variables


def serve_lock(workspace: Workspace) -> FileLock:
    """Held by `cadrisk serve` for as long as it lives."""
    return FileLock(workspace.prefect_home / "serve.lock")


def login_of(workspace: Workspace) -> str:
    """Whoever reaches a Prefect server can run commands through it, so it always has a password."""
    workspace.make_folders()
    path = workspace.prefect_home / "password"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.read_text():
            path.touch(0o600)
            path.write_text(secrets.token_urlsafe(24))
        return f"{USER}:{path.read_text()}"


def _common(workspace: Workspace) -> dict[str, str]:
    return NO_TELEMETRY | {
        "CADRISK_WORKSPACE": str(workspace.root),
        "PREFECT_HOME": str(workspace.prefect_home),
    }
