"""Choose the columns: as asked, else by their names, else by what they hold."""

from dataclasses import dataclass, field

from sqlnb.errors import InputError
from sqlnb.formats.contents import SAMPLE_ROWS, Contents
from sqlnb.formats.detect.guesses import guess_label, guess_texts, unnumbered
from sqlnb.formats.detect.names import LABELS, LISTS, TEXTS, fold, last_word, look_up
from sqlnb.formats.hints import Hints

_FAMILIAR = TEXTS | LABELS | LISTS
_SEARCHED = 150  # columns; past them, only those with familiar names are looked into


@dataclass
class Columns:
    texts: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)  # the column of each field
    labels: list[str] = field(default_factory=list)  # several, where a title is repeated
    id: str | None = None
    date: str | None = None
    must_vary: bool = False  # the label was chosen for repeating, as a currency does too


def choose_columns(contents: Contents, hints: Hints, needs_label: bool) -> Columns:
    def find(name: str | None, option: str) -> str | None:
        return None if name is None else _column(contents, name, option)

    texts = [_column(contents, name, "--text-column") for name in hints.text_columns]
    fields = _fields(contents, hints)
    id, date = find(hints.id_column, "--id-column"), find(hints.date_column, "--date-column")
    label = find(hints.label_column, "--label-column")
    if label in (taken := [*texts, *fields.values()]):
        raise InputError(f"The column {label!r} cannot be both --label-column and a text or field.")
    if contents.fixed:
        return Columns(texts or ["text"], fields, [label or "label"], id, date)
    free = [
        column
        for place, column in enumerate(contents.columns + contents.nested)
        if column not in (*taken, label, id, date) and last_word(column) != "id"
        if place < _SEARCHED or last_word(column) in _FAMILIAR
    ][: 2 * _SEARCHED]
    guessed = texts or guess_texts(contents, free)
    if guessed is None or not (guessed or fields):
        remedy = "Choose with --text-column (once or more)"
        raise _ask(contents, "Cannot tell which column holds the text", remedy)
    texts = guessed + [column for column in _spill(contents, guessed) if column in free]
    must_vary = False
    if needs_label and label is None:
        label = guess_label(contents, [c for c in free if c not in texts], hints.multilabel)
        if label is None:
            remedy = "Choose with --label-column, or give every row one --label"
            raise _ask(contents, "Cannot tell which column holds the label", remedy)
        is_long = len(contents.texts(label)) > SAMPLE_ROWS / 2
        must_vary = is_long and len(free) > 2 and last_word(label) not in LABELS
    labels = [] if label is None else _namesakes(contents, label, hints)
    return Columns(texts, fields, labels, id, date, must_vary)


def _fields(contents: Contents, hints: Hints) -> dict[str, str]:
    """A field is named as the model names it, else as the file does."""
    fields = {name: _column(contents, name, None) for name in hints.fields}
    asked = [_column(contents, name, "--field-column") for name in hints.field_columns]
    return fields | {column: column for column in asked if column not in fields.values()}


def _column(contents: Contents, name: str, option: str | None) -> str:
    """The one that `option` asks for, or that the model does."""
    found = look_up(name, contents.columns + contents.nested)
    if found is not None or ("." in name and contents.texts(name)):
        return name if found is None else found
    if option:
        raise _ask(contents, f"There is no column {name!r}", f"Choose with {option}")
    problem = f"The model has the field {name!r}, but there is no such column"
    raise _ask(contents, problem, "Add it, or rename the one that holds it")


def _ask(contents: Contents, problem: str, remedy: str) -> InputError:
    listed = []
    for position, column in enumerate((contents.columns + contents.nested)[:40], 1):
        cells = contents.texts(column)
        listed.append(f"{position} {column[:60]!r}" + (f" ({cells[0][:25]!r})" if cells else ""))
    return InputError(f"{problem}. The columns are {', '.join(listed)}. {remedy}.")


def _spill(contents: Contents, texts: list[str]) -> list[str]:
    """Nameless, nearly empty columns at the end take what badly quoted texts spill over."""
    if contents.titles is None or not texts:
        return []
    after = max(map(contents.columns.index, texts)) + 1
    rest = [] if any(contents.titles[after:]) else contents.columns[after:]
    return rest if all(2 * len(contents.texts(c)) < len(contents.sample) for c in rest) else []


def _namesakes(contents: Contents, label: str, hints: Hints) -> list[str]:
    """The columns of this one's title, unless it was given by place. "tag 2" is like "tag 1"."""
    stem = unnumbered if hints.multilabel and hints.label_column is None else str
    titles = dict(zip(contents.columns, contents.titles or contents.columns, strict=True))
    if not fold(titles.get(label, "")) == fold(label) == fold(hints.label_column or label):
        return [label]
    return [column for column, title in titles.items() if fold(stem(title)) == fold(stem(label))]
