"""The manual is true: its examples run, its reference is complete, and its map matches the code."""

import ast
import inspect
import os
import re
import subprocess
import sys
from dataclasses import is_dataclass
from pathlib import Path

import pytest
import typer
from servers import program
from support import ROOT

import sqlnb
from sqlnb.cli import app
from sqlnb.predict.confidence import Fit

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def section(page, title):
    return (ROOT / page).read_text("utf-8").split(f"\n## {title}\n")[1].split("\n## ")[0]


def unwrapped(text):
    """With each paragraph, and each row of a table, on one line."""
    return re.sub(r"(?<=[^\n|])\n *(?=[^\n|])", " ", text)


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_examples_run(page, language, tmp_path, request):
    """An `output` block is what the block above it prints; "..." stands for any lines."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    steps = re.findall(
        rf"^```{language}\n(.*?)^```\n(?:\n```output\n(.*?)^```)?",
        page.read_text("utf-8"),
        re.M | re.S,
    )
    mark = "echo @@@\n" if language == "sh" else "print('@@@')\n"
    script = "".join(code + mark for code, _ in steps)
    if "sqlite3 " in script:
        program("sqlite3")
    if "semantic" in script or "--compare" in script:
        request.getfixturevalue("semantic_model")
    runner = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable, "-u"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*runner, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stdout
    for (code, shown), printed in zip(steps, done.stdout.split("@@@\n")[:-1], strict=True):
        if shown:
            pattern = ".*".join(map(re.escape, shown.strip().split("\n...")))
            assert re.fullmatch(pattern, printed.strip(), re.S), f"{code}prints\n{printed}"


def test_the_formats_example_imports(tmp_path):
    (tmp_path / "file").write_text(blocks(ROOT / "docs/export.md", "json")[0])
    nb = sqlnb.Classifier(":memory:")
    nb.import_(tmp_path / "file")
    assert nb.classify("lunch").label == "ham"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def commands(group, prefix=""):
    for name, command in getattr(group, "commands", {}).items():
        yield prefix + name, command
        yield from commands(command, f"{name} ")


COMMANDS = dict(commands(typer.main.get_command(app)))


def options_of(command):
    return {o for p in command.params for o in (*p.opts, *p.secondary_opts) if o[0] == "-"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_option_and_default_is_in_the_reference(name):
    options = options_of(COMMANDS[name])
    titles = [f"`{name}`", "Options of every command"]
    if "--format" in options:
        titles.append("Options of commands that read files")
    if name == "watch":  # which "takes every option of `sync`"
        assert options >= options_of(COMMANDS["sync"])
        titles.append("`sync`")
    text = unwrapped("\n".join(section("docs/cli.md", title) for title in titles))
    assert set(re.findall(r"`(--?[a-z][a-z-]*)`", text)) == options
    for parameter in COMMANDS[name].params:
        if parameter.default:
            option = f"`{parameter.opts[0]}`" if parameter.opts[0] in options else ""
            assert re.search(f"{option}.*`{re.escape(str(parameter.default))}`", text), option


def as_written(name, function):
    """Its signature without types, as in `drop(*, missing_ok=False)`."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`".replace("'", '"')


def test_each_public_name_argument_and_default_is_in_the_reference():
    text = unwrapped((ROOT / "docs/library.md").read_text("utf-8"))
    public = {name: getattr(sqlnb, name) for name in sqlnb.__all__}
    assert [name for name in public if not re.search(rf"`{name}\b", text)] == []
    assert all(each.__doc__ for each in public.values())
    signatures = [as_written(name, public[name]) for name in ("Classifier", "Example")] + [
        as_written(name, each)
        for name, each in (public | vars(sqlnb.Classifier)).items()
        if inspect.isfunction(each) and not name.startswith("_")
    ]
    assert [signature for signature in signatures if signature not in text] == []


def test_dasks_arguments_and_defaults_are_on_its_page():
    dask = pytest.importorskip("sqlnb.dask")
    text = unwrapped((ROOT / "docs/dask.md").read_text("utf-8"))
    assert as_written("train", dask.train) in text
    assert as_written("classify", dask.classify) in text


def test_each_field_of_a_result_is_in_the_reference():
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", section("docs/library.md", "Results"), re.M))
    rows["Prediction"] = section("docs/library.md", "Prediction")
    rows["Evaluation"] += section("docs/measuring.md", "Evaluate")
    public = [getattr(sqlnb, name) for name in sqlnb.__all__]
    results = [each for each in public if is_dataclass(each) and each is not sqlnb.Record]
    for result in [*results, sqlnb.Settings]:
        names = inspect.signature(result).parameters
        assert [name for name in names if f"`{name}`" not in rows[result.__name__]] == []


def test_the_export_format_names_each_key_of_a_fit():
    text = section("docs/export.md", "The format, version 2")
    assert [key for key in Fit._fields if f"`{key}`" not in text] == []


def test_imports_point_down_the_map():
    rows = [
        line.split("|")[2]
        for line in section("CONTRIBUTING.md", "The map").splitlines()
        if line.startswith("|")
    ]
    depth = {
        name: level for level, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)
    }
    for path in (ROOT / "sqlnb").rglob("*.py"):
        if (own := path.relative_to(ROOT / "sqlnb").parts[0].removesuffix(".py")).startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("sqlnb"):
                for name in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert depth[name] >= depth[own], f"{path} imports {name}"
