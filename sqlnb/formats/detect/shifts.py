"""Notice a CSV row whose cells an unquoted delimiter has pushed into a nameless last column."""

from collections import Counter
from collections.abc import Callable

from sqlnb.formats.contents import Contents, Row
from sqlnb.formats.detect.columns import Columns
from sqlnb.formats.detect.names import is_figure


def shift_test(contents: Contents, chosen: Columns) -> Callable[[Row], bool] | None:
    """None where no shift can hide. A row is shifted if what follows its text is out of place."""
    if contents.delimiter is None or not contents.titles:
        return None
    columns = contents.columns
    named = max((place for place, title in enumerate(contents.titles, 1) if title), default=0)
    named = max([named, *(columns.index(label) + 1 for label in chosen.labels)])
    spare = columns[named:]
    first = min(map(columns.index, chosen.texts), default=named)
    followers = [
        column
        for before, column in zip(columns[first:], columns[first + 1 : named], strict=False)
        if column not in chosen.texts and (before in chosen.texts or column in chosen.labels)
    ]
    if not spare or not followers:
        return None
    seen = {column: Counter(contents.texts(column)) for column in followers}
    figures = [c for c in followers if 2 * sum(map(is_figure, seen[c])) > len(seen[c])]

    def in_place(column: str, cell: str) -> bool:
        return not cell or seen[column][cell] > 1 or (column in figures and is_figure(cell))

    return lambda row: (
        any(row.get(column, "").strip() for column in spare)
        and not all(in_place(column, row[column].strip()) for column in followers)
    )
