"""A throwaway PostgreSQL server on a loopback port."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from tests.support.processes import free_port

# PostgreSQL refuses to run as root.
USER = "nobody" if os.geteuid() == 0 else None


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._numbers = programs, folder, count()
        self._port = free_port()
        self._run("initdb", "--username=handcue", "--auth=trust", "--encoding=UTF8", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        """Its URL."""
        server, name = f"postgresql://handcue@127.0.0.1:{self._port}", f"sets{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "--pgdata=data"]
        subprocess.run(command, cwd=self._folder, user=USER, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres():
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    if not (initdb := shutil.which("initdb") or max(debian, default=None)):
        pytest.skip("needs PostgreSQL's `initdb` on the PATH")
    with TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Postgres(Path(initdb).resolve().parent, folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
