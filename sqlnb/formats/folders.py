"""The files in a folder, and the labels that its subfolders give them."""

from collections.abc import Iterator
from pathlib import Path

from sqlnb.errors import InputError

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}


def is_maildir(folder: Path) -> bool:
    return (folder / "cur").is_dir() and (folder / "new").is_dir()


def files_in(folder: Path) -> Iterator[tuple[Path, str | None]]:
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
            if is_maildir(path):  # beside these two are drafts in transit and a server's indexes
                waiting += [(path / "new", "eml"), (path / "cur", "eml")]
            else:
                waiting += [(child, format) for child in reversed(_visible(path))]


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
        if not child.name.startswith((".", "~$")) and child.name.lower() not in _LITTER
    )
