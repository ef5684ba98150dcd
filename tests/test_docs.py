"""The manual is true: its examples run, its reference is complete, and its map matches the code."""

import ast
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from servers import program
from support import ROOT

import sqlnb
from sqlnb.cli import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def section(page, title):
    return (ROOT / page).read_text("utf-8").split(f"\n## {title}\n")[1].split("\n## ")[0]


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in PAGES for language in ("sh", "python") if blocks(page, language)],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_examples_run(page, language, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = "\n".join(blocks(page, language))
    if "sqlite3 " in script:
        program("sqlite3")
    runner = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [*runner, "-c", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
    )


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


def test_every_command_and_option_is_in_the_reference():
    shared = "".join(
        section("docs/cli.md", f"Options of {which}")
        for which in ("every command", "commands that read files")
    )
    for name, command in commands(typer.main.get_command(app)):
        text = shared + section("docs/cli.md", f"`{name}`")
        options = {o for p in command.params for o in (*p.opts, *p.secondary_opts) if o[0] == "-"}
        assert {option for option in options if f"`{option}`" not in text} == set(), name


def test_every_public_name_and_argument_is_in_the_reference():
    text = (ROOT / "docs/library.md").read_text("utf-8")
    assert [name for name in sqlnb.__all__ if not re.search(rf"`{name}\b", text)] == []
    assert all(getattr(sqlnb, name).__doc__ for name in sqlnb.__all__)
    for name, method in vars(sqlnb.Classifier).items():
        if not name.startswith("_"):
            documented = re.search(rf"`{name}\((.*?)\)`", text)[1]
            assert re.findall(r"\w+", documented) == list(inspect.signature(method).parameters)[1:]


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
