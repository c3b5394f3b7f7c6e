"""A real PostgreSQL server for the tests, and fixtures that run a test on both databases."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest


def find_binaries():
    """Return the directory of `initdb`, or None. Debian installs it outside the PATH."""
    on_path = shutil.which("initdb")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return Path(on_path).parent if on_path else installed[-1].parent if installed else None


class Postgres:
    """A server on a free loopback port, with its data in a temporary directory."""

    def __init__(self, durable=False):
        self._binaries = find_binaries()
        self._user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
        self._directory = Path(tempfile.mkdtemp(prefix="newsprism-postgres-"))
        self._durable = durable
        self._counter = count()
        shutil.chown(self._directory, self._user or getpass.getuser())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run_program("initdb", "-U", "newsprism", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self._directory} -c shared_buffers=256MB"
        options += "" if self._durable else " -c fsync=off"
        self._run_program("pg_ctl", "start", "-w", "-l", self._directory / "log", "-o", options)

    def stop(self, mode="fast"):
        self._run_program("pg_ctl", "stop", "-w", "-m", mode)

    def remove(self):
        self.stop("immediate")
        shutil.rmtree(self._directory)

    def get_url(self, name):
        return f"postgresql://newsprism@127.0.0.1:{self.port}/{name}"

    def create_database(self):
        """Return the URL of a new, empty database."""
        import psycopg

        name = f"test_{next(self._counter)}"
        with psycopg.connect(self.get_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.get_url(name)

    def _run_program(self, program, *arguments):
        command = [self._binaries / program, "-D", self._directory / "data", *arguments]
        subprocess.run(
            command, check=True, user=self._user, cwd=self._directory, stdout=subprocess.DEVNULL
        )


@contextmanager
def run_postgres(durable=False):
    server = Postgres(durable)
    try:
        yield server
    finally:
        server.remove()


@pytest.fixture(scope="session")
def postgres(missing_tool):
    if not find_binaries():
        missing_tool("PostgreSQL is not installed")
    with run_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def make_storage_options(request, tmp_path):
    """Return a function that makes the storage settings of a new state, as keyword arguments."""
    counter = count()

    def make_options():
        options = {"state": tmp_path / f"state-{next(counter)}"}
        if request.param == "postgresql":
            options["database_url"] = request.getfixturevalue("postgres").create_database()
        return options

    return make_options
