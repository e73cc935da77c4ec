"""A real PostgreSQL on loopback, from Debian's package, that a test can stop and start."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from cad_tasks.flows.server.local import free_port

PASSWORD = "p@ss:/word"


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self.port = programs, folder, free_port()
        self.url = f"postgresql+psycopg://hospital@127.0.0.1:{self.port}/postgres"
        # It refuses to run as root.
        self._user = "postgres" if os.getuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
            shutil.chown(folder / "password", self._user)
        self._run("initdb", "-U", "hospital", "-A", "scram-sha-256", "--pwfile=password", "-N")

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._run("pg_ctl", "start", "--wait", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def sql(self, query):
        address = {"host": "127.0.0.1", "port": self.port, "user": "hospital", "dbname": "postgres"}
        with psycopg.connect(**address, password=PASSWORD, autocommit=True) as connection:
            result = connection.execute(query)
            return result.fetchall() if result.description else None

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, check=True, cwd=self._folder, user=self._user, capture_output=True)


@contextlib.contextmanager
def running_postgres():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(found[-1].parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            with contextlib.suppress(subprocess.CalledProcessError):
                server.stop()
