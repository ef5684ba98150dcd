"""Which columns hold the text and the label, when nobody has said. None: it is ambiguous."""

import re

from sqlnb.formats.contents import SAMPLE_ROWS, Contents, cell
from sqlnb.formats.detect import names
from sqlnb.formats.detect.names import count_words, fold, is_figure, last_word


def guess_texts(contents: Contents, free: list[str]) -> list[str] | None:
    """A body with its subject, by their names; else what has the most to say."""
    if plain := [column for column in free if fold(column) == "text"]:
        return plain[:1]
    labels = _named(contents, free, "label", names.LABELS)
    cells = {c: contents.texts(c) for c in free if c not in labels and not _has_lists(contents, c)}
    # Repeats and figures say nothing.
    sizes = {c: [count_words(v) for v in set(cells[c]) if not is_figure(v)] for c in cells}
    words = {c: sum(sizes[c]) for c in cells}
    mean = {c: words[c] / max(len(cells[c]), len(contents.sample) / 2, 1) for c in cells}
    prose = {column for column in cells if mean[column] >= 2.5}
    payees = [c for c in cells if last_word(c) in names.PAYEES and c in contents.columns]
    named = _named(contents, [c for c in cells if c not in payees], "text", names.TEXTS) + payees
    if prose and prose.isdisjoint(named):  # a "title" of Mr and Ms, a "review" of 1 to 5
        named = [column for column in named if max(sizes[column], default=0) > 1]
    headings = [column for column in named if last_word(column) in names.HEADINGS]
    bodies = _major({column: words[column] for column in named if column not in headings})
    if len(bodies) == 1 or (len(named) == 1 and prose <= set(named)):
        return [column for column in cells if column in bodies + headings]
    if prose and len(free) > 2 and "no header" in contents.remarks:
        return [column for column in cells if mean[column] > 1.2]
    best, second, *_ = [*sorted(words.values(), reverse=True), 0, 0]
    if named or len(prose) > 1 or 0 < best <= 1.5 * second:
        return None
    return [column for column in cells if words[column] == best > 0]


def guess_label(contents: Contents, free: list[str], multilabel: bool) -> str | None:
    free = [c for c in free if not re.search(r"status ?category$", fold(c))]  # in every Jira export
    listing = [column for column in free if multilabel or _has_lists(contents, column)]
    found = _named(contents, free, "label", names.LABELS)
    found = found or _named(contents, listing, "tags", names.LISTS)
    if not found:
        filled = {c: cells for c in free if c in contents.columns and (cells := contents.texts(c))}
        found = [column for column in filled if _holds_labels(filled[column], len(filled) == 1)]
        return found[0] if len(found) == 1 else None
    found = _major({column: _filled(contents, column) for column in found})
    return found[0] if len(set(map(unnumbered, found))) == 1 else None


def unnumbered(name: str) -> str:
    return re.sub(r"[ ._]?\d{1,3}$", "", name)


def _named(contents: Contents, free: list[str], plainest: str, usual: frozenset[str]) -> list[str]:
    """The best match wins, and within JSON the shallowest. Last come empty columns, and prose
    that is called a label, as French banks call a payment's text."""

    def rank(column: str) -> tuple[bool, int, int]:
        depth = 0 if column in contents.columns else column.count(".")
        name = fold(column.rpartition(".")[2] if depth else column)
        cells = contents.texts(column) if usual is names.LABELS else []
        is_prose = len(set(cells)) > max(0.75 * len(cells), 4) and min(map(count_words, cells)) > 2
        is_unfit = is_prose or not _filled(contents, column)
        return is_unfit, depth, (name != plainest) + (name not in usual)

    bare = str if usual is names.TEXTS else unnumbered
    ranks = {column: rank(column) for column in free if last_word(bare(column)) in usual}
    return [column for column in ranks if ranks[column] == min(ranks.values())]


def _has_lists(contents: Contents, column: str) -> bool:
    return any(isinstance(cell(row, column), list) for row in contents.sample)


def _filled(contents: Contents, column: str) -> int:
    """An object that stands for a label has a name."""
    return len(contents.texts(column) or contents.texts(f"{column}.name"))


def _major(sizes: dict[str, int]) -> list[str]:
    """Without those that hold far less than another, such as a bank's mostly empty "Memo"."""
    return [column for column in sizes if 3 * sizes[column] >= max(sizes.values())]


def _holds_labels(cells: list[str], alone: bool) -> bool:
    """Labels repeat, and are neither amounts nor dates. `alone`: no other column is left."""
    values = set(map(fold, cells))
    figures = [cell for cell in cells if is_figure(cell)]
    amounts = [cell for cell in figures if not cell.removesuffix(".0").lstrip("+-").isdecimal()]
    if 2 * len(amounts) > len(cells) or sum(map(count_words, values)) > 5 * len(values):
        return False
    if len(values) == 1:  # the start of a file that is sorted by label, or a currency
        return alone or len(cells) > SAMPLE_ROWS / 2
    too_few_to_repeat = alone and len(cells) < 20 and not figures
    return too_few_to_repeat or len(values) <= 0.75 * len(cells)
