"""The files in a folder, and the labels that its subfolders give them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sqlnb.errors import InputError
from sqlnb.formats.hints import Notify

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}
# Learned under the label of the Maildir around them, these would teach the opposite.
_NOT_KEPT = r"(?i)(?:^|[./])(?:junk|spam|trash|drafts|deleted)(?: [\w-]+)?(?:\.|$)"


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def files_in(folder: Path, notify: Notify) -> Iterator[tuple[Path, str | None]]:
    """Every visible file at any depth, in name order, with its format if its place tells it."""
    seen = set()  # links can lead in circles
    waiting: list[tuple[Path, str | None]] = [(folder, None)]
    while waiting:
        path, format = waiting.pop()
        if not path.is_dir():
            if path.is_file() or not path.exists():  # a broken link is reported when read
                yield path, format
        elif (real := path.resolve()) not in seen:
            seen.add(real)
            if is_maildir(path):  # beside these are drafts in transit and a server's indexes
                waiting += [(inner, None) for inner in reversed(_inner_maildirs(path, notify))]
                waiting += [(path / "new", "eml"), (path / "cur", "eml")]
            else:
                waiting += [(child, format) for child in reversed(_visible(path))]


def _inner_maildirs(maildir: Path, notify: Notify) -> list[Path]:
    """Both "Work" and ".Work", also below a folder that is no Maildir itself."""
    found = []
    for parent, children, _ in os.walk(maildir):
        inner = [Path(parent, name) for name in children if is_maildir(Path(parent, name))]
        passed = {"cur", "new", "tmp", *(path.name for path in inner)}
        children[:] = [name for name in children if name not in passed]
        for path in inner:
            if re.search(_NOT_KEPT, path.relative_to(maildir).as_posix()):
                notify(f"Left out {path}; to read it, name it by itself.")
            else:
                found.append(path)
    return sorted(found)


def label_folders(folder: Path) -> tuple[list[Path], list[Path]]:
    """The subfolders, each named for a label, and the loose files beside them."""
    children = _visible(folder)
    labels = [child for child in children if child.is_dir()]
    if not labels or is_maildir(folder):
        raise InputError(
            f"{folder} has no folder for each label. Sort its files into such folders, "
            "give them all one --label, or name the files that hold labels."
        )
    return labels, [child for child in children if not child.is_dir()]


def _visible(folder: Path) -> list[Path]:
    return sorted(
        child
        for child in folder.iterdir()
        if not child.name.startswith((".", "~$"))
        and child.name.lower() not in _LITTER
        and child.suffix != ".msf"  # Thunderbird's index of a mailbox
    )
