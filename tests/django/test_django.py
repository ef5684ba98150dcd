import os
import subprocess
import sys
from pathlib import Path

from support import ROOT


def test_a_django_project(db, tmp_path):
    """In a process of its own, since Django is configured once."""
    paths = os.pathsep.join(map(str, [Path(__file__).parent / "project", ROOT]))
    databases = f"{db}\nsqlite:///{tmp_path / 'other.db'}"
    command = "-m django test desk.checks --settings settings --keepdb --noinput"
    done = subprocess.run(
        [sys.executable, *command.split()],
        env=os.environ | {"PYTHONPATH": paths, "DESK_DATABASES": databases},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "Ran 21 tests" in done.stderr
