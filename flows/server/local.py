"""A Prefect server on loopback, and the choice of a server for a flow that is run by hand."""

import atexit
import contextlib
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator

from filelock import FileLock

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.progress import Progress
from cad_tasks.core.workspace import Workspace

from . import address
from .child_process import child_process

START_SECONDS = 300


def connect(workspace: Workspace, progress: Progress, meanwhile: Callable[[], object]) -> None:
    """Point this process at the hospital's server, that of `cadrisk serve`, or one of its own.

    Call it before Prefect is imported. `meanwhile` may import it while a server starts.
    """
    # Progress is printed in plain words; Prefect's own account of it goes to the server alone.
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    if variables := address.hospital_variables(workspace) or address.served_variables(workspace):
        os.environ.update(variables)
        require_answer()
        return
    progress("Starting a Prefect server for this run")
    port = free_port()
    os.environ.update(address.own_variables(workspace, port))
    # Exit handlers run in reverse, so Prefect's own send their last events before it stops.
    until_exit = contextlib.ExitStack()
    atexit.register(until_exit.close)
    until_exit.enter_context(
        local_server(workspace, port, ["--no-ui", "--no-scheduler"], meanwhile)
    )


def require_answer() -> None:
    """Say so plainly if the server that the environment names is down or refuses the login."""
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except Exception as error:
        raise CadriskError(
            f"The Prefect server in PREFECT_API_URL did not answer ({type(error).__name__}). "
            "Check it and PREFECT_API_AUTH_STRING, or unset both to have cadrisk start its own."
        ) from None


@contextlib.contextmanager
def local_server(
    workspace: Workspace,
    port: int,
    options: list[str],
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[subprocess.Popen[bytes]]:
    environment = {
        # Or its database would keep every run for ever.
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        **os.environ,
        **address.own_variables(workspace, port),
        "PREFECT_SERVER_API_AUTH_STRING": address.login_of(workspace),
        # Or Prefect would write the interface's files into its own installation.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(workspace.prefect_home / "ui"),
    }
    arguments = ["server", "start", "--host", address.LOOPBACK, "--port", str(port), *options]
    log = workspace.prefect_home / "server.log"
    with contextlib.ExitStack() as running:
        # Two servers must not make Prefect's tables at once.
        with FileLock(workspace.prefect_home / "start.lock"):
            server = running.enter_context(child_process(arguments, environment, log))
            meanwhile()
            if not _comes_up(server, port):
                raise CadriskError(f"The Prefect server did not start. Its output is in {log}.")
        yield server


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((address.LOOPBACK, preferred)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


def _comes_up(server: subprocess.Popen[bytes], port: int) -> bool:
    """The server opens its port only when it is ready to answer."""
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((address.LOOPBACK, port)) == 0:
                return True
        time.sleep(0.05)
    return False
