"""Tests for the rows of a table that do not fit its columns. None where there can be none."""

import re
from collections import Counter
from collections.abc import Callable

from sqlnb.formats.contents import Contents, Row
from sqlnb.formats.detect.columns import Columns
from sqlnb.formats.detect.names import is_figure
from sqlnb.formats.detect.numbers import is_numeric
from sqlnb.values import as_text


def shift_test(contents: Contents, chosen: Columns) -> Callable[[Row], bool] | None:
    """A row fills a nameless last column, and an unquoted delimiter may have pushed it there."""
    columns, titles = contents.columns, contents.titles or []
    named = [at for at, title in enumerate(titles, 1) if title or columns[at - 1] in chosen.labels]
    end = max(named, default=0)
    after = columns[min(map(columns.index, chosen.texts), default=end) : end] if titles else []
    if contents.delimiter is None or not columns[end:] or set(after) <= set(chosen.texts):
        return None
    seen = {c: Counter(contents.texts(c)) for c in after if c not in chosen.texts}
    numeric = {column for column in seen if is_numeric(contents, column)}

    def is_shifted(row: Row) -> bool:
        """Unless the next cell is a known value or a figure, and the label is of its usual kind."""
        if not any(row.get(column, "").strip() for column in columns[end:]):
            return False
        cells = [(column, cell) for column in seen if (cell := row[column].strip())]
        return any(
            not (column in numeric and is_figure(cell))
            if at == 0
            else column in chosen.labels and is_figure(cell) != (column in numeric)
            for at, (column, cell) in enumerate(cells)
            if seen[column][cell] < 2
        )

    return is_shifted


def total_test(contents: Contents, chosen: Columns) -> Callable[[Row], bool] | None:
    """A row has words where others start with a date or a number, and a label all its own."""
    first = next((c for c in contents.columns if contents.texts(c)), "")
    if not (contents.delimiter or contents.sheet) or not chosen.labels or first in chosen.labels:
        return None
    labels = Counter(contents.texts(label := chosen.labels[0]))
    body = [row for row in contents.sample if labels[as_text(row.get(label)).strip()] > 1]
    if 2 * sum(is_figure(as_text(row.get(first))) for row in body) <= len(body):
        return None

    def is_total(row: Row) -> bool:
        start = row.get(first)
        if not isinstance(start, str) or not start.lstrip()[:1].isalpha():
            return False
        is_wordy = len(start.split()) > 2 * len(re.findall(r"\d+", start))  # unlike "June 3"
        return is_wordy and labels[as_text(row.get(label)).strip()] < 2

    return is_total
