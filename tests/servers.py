"""Throwaway Postgres servers, run from the installed programs."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import sqlnb

# Postgres refuses to run as root.
USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def unavailable(reason):
    if os.environ.get("SQLNB_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: -float(p.parent.name))
    folders = [os.environ.get("SQLNB_TEST_POSTGRES_BIN"), *debian, os.environ["PATH"], "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(str(f) for f in folders if f))
    return found or unavailable(f"{name} is not installed")


def run(name, *arguments):
    subprocess.run(
        [program(name), *map(str, arguments)],
        user=USER,
        cwd=tempfile.gettempdir(),
        check=True,
        stdout=subprocess.DEVNULL,
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def private_folder():
    with tempfile.TemporaryDirectory(prefix="sqlnb-") as folder:
        if USER:
            shutil.chown(folder, USER)
        yield Path(folder)


@contextmanager
def postgres_server(*, replica_of=None, durable=False):
    """Yields the URL of a new server, or of a streaming replica of the one at this URL."""
    with private_folder() as folder:
        data, port = folder / "data", free_port()
        if replica_of:
            run("pg_basebackup", "-D", data, "-d", replica_of, "-R", "--checkpoint=fast", "-N")
        else:
            run("initdb", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        settings = f"-p {port} -h 127.0.0.1 -k {folder} {'' if durable else '-F'}"
        run("pg_ctl", "start", "-w", "-D", data, "-o", settings, "-l", folder / "log")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-D", data, "-m", "immediate")


def wait_until(condition):
    for _ in range(600):
        with suppress(sqlnb.DatabaseError):
            if condition():
                return
        time.sleep(0.05)
    assert condition()
