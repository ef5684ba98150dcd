"""Print results and messages. Users' text is never taken for control characters or markup."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Protocol, TypeVar

import typer

T = TypeVar("T")

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def safe(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(message: str) -> None:
    print(safe(message), file=sys.stderr)


def discard_output() -> None:
    """After a failure to write, or flushing at exit would fail once more."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def as_json(result: Any) -> str:
    line = json.dumps(result, ensure_ascii=sys.stdout.encoding != "utf-8", default=asdict)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def report(json: bool, result: Any, sentence: str) -> None:
    print(as_json(result) if json else safe(sentence))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def confirm(question: str, yes: bool) -> None:
    try:
        if yes or typer.confirm(safe(question), err=True):
            return
    except typer.Abort:
        say("")
    say("Nothing was changed. To go ahead without being asked, add --yes.")
    raise typer.Exit(1)


def bar(share: float, width: int = 20) -> str:
    whole, eighths = divmod(round(min(abs(share), 1) * width * 8), 8)
    if sys.stdout.encoding != "utf-8":
        return "#" * whole
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


def table(columns: list[str], rows: Iterable[Iterable[object]]) -> None:
    """A column whose title begins with ">" is aligned right. A (text, colour) cell is coloured."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, tuple):
            return Text(*value)
        return Text(f"{value:,}" if isinstance(value, int) else safe(str(value)))

    grid = Table(box=None, pad_edge=False, show_header=any(c.strip(">") for c in columns))
    for title in columns:
        right = title.startswith(">")
        grid.add_column(
            cell(title.removeprefix(">")), justify="right" if right else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*map(cell, row))
    console = Console(width=None if sys.stdout.isatty() else 2000)
    with console.capture() as captured:
        console.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")[:-1]))


class Measured(Protocol):
    @property
    def progress(self) -> float | None: ...


@contextmanager
def progress(
    items: Iterable[T], source: Measured, doing: str, *, hidden: bool = False
) -> Iterator[Iterable[T]]:
    """The same items, with a bar on a terminal while they are read."""
    if hidden or not sys.stderr.isatty():
        yield items
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    # No refresh thread: worker processes are forked while the bar is up.
    display = Progress(
        "{task.description}",
        BarColumn(),
        "{task.fields[read]:,} documents",
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = display.add_task(doing, total=None, read=0)

    def watched() -> Iterator[T]:
        due, read = 0.0, 0
        for read, item in enumerate(items, 1):
            if time.monotonic() > due:
                share = source.progress
                total = None if share is None else 1.01  # done only once it is written
                display.update(task, completed=share, total=total, read=read, refresh=True)
                due = time.monotonic() + 0.1
            yield item
        display.update(task, description="Finishing", completed=1, read=read, refresh=True)

    with display:
        yield watched()
