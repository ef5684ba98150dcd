"""Choose the text and label columns: as asked, else by their names, else by what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlnb.errors import InputError
from sqlnb.formats.names import (
    HEADINGS,
    LABELS,
    PAYEES,
    TEXTS,
    count_words,
    fold,
    is_figure,
    last_word,
    look_up,
)
from sqlnb.formats.options import Options
from sqlnb.formats.table import SAMPLE_ROWS, Table
from sqlnb.values import as_text


@dataclass(frozen=True)
class Columns:
    texts: list[str]
    label: str | None = None
    id: str | None = None
    date: str | None = None


def choose_columns(table: Table, options: Options, needs_label: bool) -> Columns:
    texts = [_look_up(table, name, "--text-column") for name in options.text_columns]
    label, id, date = (
        None if name is None else _look_up(table, name, option)
        for name, option in [
            (options.label_column, "--label-column"),
            (options.id_column, "--id-column"),
            (options.date_column, "--date-column"),
        ]
    )
    if label in texts:
        raise InputError(f"The column {label!r} cannot be both --text-column and --label-column.")
    if table.fixed:
        return Columns(texts or ["text"], label or "label", id, date)
    free = [
        column
        for column in table.columns
        if column not in (*texts, label, id, date) and last_word(column) != "id"
    ]
    texts = texts or _find_texts(table, free)
    last = max(texts, key=table.columns.index)
    texts += [column for column in _spill(table, last) if column in free]
    if needs_label and label is None:
        label = _find_label(table, [column for column in free if column not in texts])
    return Columns(texts, label, id, date)


def spare_columns(table: Table, chosen: Columns) -> list[str]:
    """The nameless columns at the end of a CSV that must stay empty.

    A cell there may have been pushed along by an unquoted delimiter, and the label with it.
    """
    if table.delimiter is None or not table.titles:
        return []
    named = max((place for place, title in enumerate(table.titles, 1) if title), default=0)
    used = [*chosen.texts, chosen.label, chosen.id, chosen.date]
    spare = table.columns[named:]
    if chosen.label in spare:
        return spare[spare.index(chosen.label) + 1 :]
    before_label = table.columns[: table.columns.index(chosen.label)] if chosen.label else []
    if chosen.texts and chosen.texts[0] in before_label and chosen.texts[0] not in spare:
        used = [chosen.id, chosen.date]  # a subject that spills moves the label, unlike a body
    return [column for column in spare if column not in used]


def _look_up(table: Table, name: str, option: str) -> str:
    if (column := look_up(name, table.columns)) is None:
        raise _ask(table, f"There is no column {name!r}", option)
    return column


def _ask(table: Table, problem: str, option: str) -> InputError:
    listed = []
    for position, column in enumerate(table.columns[:30], 1):
        cells = _cells(table, column)
        listed.append(f"{position} {column[:40]!r}" + (f" ({cells[0][:25]!r})" if cells else ""))
    return InputError(f"{problem}. The columns are {', '.join(listed)}. Choose with {option}.")


def _cells(table: Table, column: str) -> list[str]:
    """The column's filled cells in the sample."""
    cells = (row.get(column) for row in table.sample)
    texts = (as_text(cell).strip() for cell in cells if not isinstance(cell, list | dict))
    return [text for text in texts if text]


def _named(columns: Sequence[str], plainest: str, names: frozenset[str]) -> list[str]:
    return (
        [column for column in columns if fold(column) == plainest]
        or [column for column in columns if fold(column) in names]
        or [column for column in columns if last_word(column) in names]
    )


def _find_texts(table: Table, free: list[str]) -> list[str]:
    named = _named(free, "text", TEXTS)
    if len(named) == 1 and fold(named[0]) == "text":
        return named
    others = [column for column in free if last_word(column) not in PAYEES]
    named = _named(others, "text", TEXTS)
    # Who was paid says more than a payment's reference, also as "Auftraggeber / Empfänger".
    named = [column for column in free if column in named or column not in others]
    labels = _named(free, "label", LABELS)
    prose = [column for column in free if column not in labels and _is_prose(table, column)]
    if prose and not set(prose) & set(named):  # a "title" of Mr and Ms, a "review" of 1 to 5
        named = [column for column in named if _words(table, column) * 3 > _words(table, prose[0])]
    bodies = [column for column in named if last_word(column) not in HEADINGS]
    most = max((_words(table, column) for column in bodies), default=0)
    if len(bodies) > 1 and most:  # a bank's "Description" beside a mostly empty "Memo"
        minor = [column for column in bodies if 3 * _words(table, column) < most]
        named = [column for column in named if column not in minor]
        bodies = [column for column in bodies if column not in minor]
    if len(bodies) == 1 or (len(named) == 1 and set(prose) <= set(named)):
        return named  # a subject goes with its body
    if not named and len(prose) < 2:
        words = {column: _words(table, column) for column in free if column not in labels}
        best, second, *_ = [*sorted(words.values(), reverse=True), 0, 0]
        if best > 1.5 * second:
            return [max(words, key=words.__getitem__)]
    raise _ask(table, "Cannot tell which column holds the text", "--text-column (once or more)")


def _words(table: Table, column: str) -> int:
    """How much the column has to say; repeats and figures say nothing."""
    return sum(count_words(cell) for cell in set(_cells(table, column)) if not is_figure(cell))


def _is_prose(table: Table, column: str) -> bool:
    cells = _cells(table, column)
    return _words(table, column) >= 2.5 * max(len(cells), len(table.sample) / 2, 1)


def _spill(table: Table, column: str) -> list[str]:
    """Nameless, nearly empty columns at the end take what badly quoted texts spill over."""
    after = table.columns.index(column) + 1
    rest = table.columns[after:]
    if table.titles is None or any(table.titles[after:]):
        return []
    return rest if all(2 * len(_cells(table, other)) < len(table.sample) for other in rest) else []


def _find_label(table: Table, free: list[str]) -> str:
    found = _named(free, "label", LABELS)
    if not found:
        filled = {column: cells for column in free if (cells := _cells(table, column))}
        found = [column for column in filled if _holds_labels(filled[column], len(filled) == 1)]
    if len(found) != 1:
        raise _ask(
            table,
            "Cannot tell which column holds the label",
            "--label-column, or give every row one --label",
        )
    return found[0]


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
