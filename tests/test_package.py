"""What users install: it is whole, runs away from the checkout, and loads only what it needs."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distributions, packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from servers import unavailable
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
TICKETS = ROOT / "examples/tickets.csv"
MESSAGE = "From: a@example.com\nSubject: my parcel\n\nIt is late.\n"
READERS = ["chardet", "pyarrow", "python_calamine", "xlsxwriter"]
HEAVY = ["alembic", "multiprocessing", "numpy", "rich.console", "sqlalchemy.orm", *READERS]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the contents of the wheel that is built from the sdist."""
    if "build" not in packages_distributions():
        unavailable("build is not installed")
    folder = tmp_path_factory.mktemp("package")
    # What an earlier build left would supply the files that the settings forget.
    leftovers = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build", "dist", "*.db")
    shutil.copytree(ROOT, folder / "source", ignore=leftovers)
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "source"]
    subprocess.run(build, cwd=folder, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {p.as_posix() for p in paths if "__pycache__" not in p.parts and p.name[0] != "."}


def required_packages():
    """The required dependencies, with all that they bring."""
    needs = {canonicalize_name(found.name): found.requires or [] for found in distributions()}
    names, waiting = set(), list(map(Requirement, PROJECT["dependencies"]))
    while waiting:
        wanted = waiting.pop()
        names.add(name := canonicalize_name(wanted.name))
        for need in map(Requirement, needs[name]):
            extras = ({"extra": extra} for extra in ["", *wanted.extras])
            if not need.marker or any(map(need.marker.evaluate, extras)):
                waiting.append(need)
    return names


@pytest.fixture(scope="module")
def python(installed):
    """Runs code on the wheel, as if nothing but its required dependencies were installed."""
    kept = required_packages() | {"sqlnb"}
    hidden = [
        module
        for module, packages in packages_distributions().items()
        if not kept.intersection(map(canonicalize_name, packages))
    ]
    start = f"""import sys
for module in {hidden}: sys.modules.setdefault(module)
import sqlnb
assert sqlnb.__file__.startswith({str(installed)!r})
"""

    def run(code, *arguments, status=0, input=""):
        done = subprocess.run(
            [sys.executable, "-c", start + code, *arguments],
            cwd=installed.parent,
            env=os.environ | {"PYTHONPATH": str(installed)},
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def command(python):
    """Runs the wheel's command beside a trained model. Its last line lists what it loaded."""
    code = """import atexit
from importlib.metadata import entry_points
atexit.register(lambda: print("\\n", *(name for name, found in sys.modules.items() if found)))
entry_points(group="console_scripts")["sqlnb"].load()()"""

    def run(*arguments, **options):
        return python(code, *arguments, **options)

    run("train", TICKETS)
    return run


def loaded(output, names):
    modules = output.splitlines()[-1].split()
    assert "sqlnb.classifier" in modules
    return [name for name in names if name in modules]


def test_the_wheel_holds_every_file_of_the_package(installed):
    migrations = {f"migrations/{name}" for name in files_in(ROOT / "migrations")}
    assert files_in(installed / "sqlnb") == files_in(ROOT / "sqlnb") | migrations


def test_the_wheel_works_without_any_extra(command, python):
    assert command("--version").stdout.startswith(f"sqlnb {PROJECT['version']}\n")
    command("classify", "--input", TICKETS, "--output", "out.xlsx")
    assert "accuracy" in command("evaluate", "out.xlsx", "--json").stdout
    python("for name in sqlnb.__all__: getattr(sqlnb, name)")


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("ja", ["train", TICKETS, "--model", "new", "--tokenizer", "mecab"]),
        ("parquet", ["classify", "--input", TICKETS, "--output", "out.parquet"]),
        ("postgres", ["models", "--db", "postgresql:///?host=/nowhere"]),
        ("report", ["evaluate", TICKETS, "--report", "out.html"]),
        ("semantic", ["train", TICKETS, "--model", "new", "--tokenizer", "semantic"]),
    ],
    ids=["mecab", "parquet", "postgres", "report", "embedding"],
)
def test_a_command_names_the_extra_that_it_lacks(command, extra, arguments):
    assert extra in PROJECT["optional-dependencies"]
    said = command(*arguments, status=1).stderr
    assert re.search(rf"^Error: .*pip install .\.\[{extra}\]", said, re.M), said


@pytest.mark.parametrize("extra", ["dask", "django", "sklearn"])
def test_a_module_names_the_extra_that_it_lacks(python, extra):
    assert extra in PROJECT["optional-dependencies"]
    assert f".[{extra}]" in python(f"import sqlnb.{extra}", status=1).stderr.splitlines()[-1]


def test_classifying_a_text_loads_nothing_heavy(command):
    output = command("classify", "my parcel is late").stdout
    assert output.startswith("delivery\n")
    assert loaded(output, [*HEAVY, "sqlnb.formats.read"]) == []


def test_filtering_a_message_loads_nothing_heavy(command):
    output = command("filter", input=MESSAGE).stdout
    assert "X-Sqlnb: delivery" in output
    assert loaded(output, HEAVY) == []


def test_importing_the_library_loads_nothing_heavy(python):
    output = python("sqlnb.Classifier; print(*filter(sys.modules.get, sys.modules))").stdout
    assert loaded(output, [*HEAVY, "sqlnb.formats.read", "typer"]) == []
