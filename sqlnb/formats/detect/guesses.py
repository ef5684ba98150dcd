"""Which columns hold the text and the label, when nobody has said. None: it is ambiguous."""

import re
from collections.abc import Callable

from sqlnb.formats.contents import SAMPLE_ROWS, Contents
from sqlnb.formats.detect.names import (
    HEADINGS,
    LABELS,
    PAYEES,
    TEXTS,
    count_words,
    fold,
    is_figure,
    last_word,
)


def guess_texts(contents: Contents, free: list[str]) -> list[str] | None:
    """A body with its subject, by their names; else what has the most to say."""
    if "text" in map(fold, free) and (plain := _named(contents, free, "text", TEXTS)):
        return plain[:1]
    payees = [c for c in free if last_word(c) in PAYEES and c in contents.columns]
    named = _named(contents, [c for c in free if c not in payees], "text", TEXTS) + payees
    labels = _named(contents, free, "label", LABELS)
    # Repeats and figures say nothing.
    words = {
        column: sum(
            count_words(cell) for cell in set(contents.texts(column)) if not is_figure(cell)
        )
        for column in free
        if column not in labels
    }

    def wordy(column: str, least: float) -> bool:
        rows = max(len(contents.texts(column)), len(contents.sample) / 2, 1)
        return words[column] >= least * rows

    prose = [column for column in words if wordy(column, 2.5)]
    if prose and not set(prose) & set(named):  # a "title" of Mr and Ms, a "review" of 1 to 5
        named = [column for column in named if words[column] * 3 > words[prose[0]]]
    bodies = _major([column for column in named if last_word(column) not in HEADINGS], words.get)
    named = [c for c in free if c in bodies or (c in named and last_word(c) in HEADINGS)]
    if len(bodies) == 1 or (len(named) == 1 and set(prose) <= set(named)):
        return named
    if named or (len(prose) > 1 and "no header" not in contents.remarks):
        return None
    if prose and len(free) > 2 and "no header" in contents.remarks:
        return [column for column in words if wordy(column, 1.5)]
    best, second, *_ = [*sorted(words.values(), reverse=True), 0, 0]
    if best > 1.5 * second:
        return [max(words, key=words.__getitem__)]
    return None if best else []


def guess_label(contents: Contents, free: list[str]) -> str | None:
    found = _named(contents, free, "label", LABELS)
    titles = dict(zip(contents.columns, contents.titles or contents.columns, strict=True))
    if len({re.sub(r"[ ._]?\d+$", "", titles.get(column, column)) for column in found}) == 1:
        return found[0]
    found = _major(found, lambda column: _filled(contents, column))
    if not found:
        filled = {c: cells for c in free if c in contents.columns and (cells := contents.texts(c))}
        found = [column for column in filled if _holds_labels(filled[column], len(filled) == 1)]
    return found[0] if len(found) == 1 else None


def _named(contents: Contents, free: list[str], plainest: str, names: frozenset[str]) -> list[str]:
    """The best match wins, and within JSON the shallowest. An empty column comes last."""

    def rank(column: str) -> tuple[bool, int, int]:
        depth = 0 if column in contents.columns else column.count(".")
        name = fold(column.rpartition(".")[2] if depth else column)
        return not _filled(contents, column), depth, (name != plainest) + (name not in names)

    def kind(column: str) -> str:
        return last_word(re.sub(r"\d+$", "", column) if names is LABELS else column)

    ranks = {column: rank(column) for column in free if kind(column) in names}
    best = min(ranks.values(), default=None)
    return [column for column in ranks if ranks[column] == best]


def _filled(contents: Contents, column: str) -> int:
    """An object that stands for a label has a name."""
    return len(contents.texts(column) or contents.texts(f"{column}.name"))


def _major(columns: list[str], size: Callable[[str], int | None]) -> list[str]:
    """Without those that hold far less than another, such as a bank's mostly empty "Memo"."""
    sizes = {column: size(column) or 0 for column in columns}
    return [column for column in columns if 3 * sizes[column] >= max(sizes.values())]


def _holds_labels(cells: list[str], alone: bool) -> bool:
    """Labels repeat, and are neither amounts nor dates. `alone`: no other column is left."""
    values = set(map(fold, cells))
    figures = [cell for cell in cells if is_figure(cell)]
    amounts = [cell for cell in figures if not cell.removesuffix(".0").lstrip("+-").isdecimal()]
    if 2 * len(amounts) > len(cells) or sum(map(count_words, values)) > 5 * len(values):
        return False
    if len(values) == 1:  # the start of a file that is sorted by label, or a currency
        return alone or len(cells) > SAMPLE_ROWS / 2
    if alone and len(cells) < 20 and not figures:  # too few to repeat
        return True
    return len(values) <= 0.75 * len(cells)
