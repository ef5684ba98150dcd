"""Choose the columns: as asked, else by their names, else by what they hold."""

from dataclasses import dataclass, field

from sqlnb.errors import InputError
from sqlnb.formats.contents import SAMPLE_ROWS, Contents
from sqlnb.formats.detect.guesses import guess_label, guess_texts, unnumbered
from sqlnb.formats.detect.names import LABELS, LISTS, TEXTS, fold, last_word, look_up
from sqlnb.formats.hints import Hints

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
        return None if name is None else _look_up(contents, name, option)

    chosen = Columns(
        [_look_up(contents, name, "--text-column") for name in hints.text_columns],
        _fields(contents, hints),
        id=find(hints.id_column, "--id-column"),
        date=find(hints.date_column, "--date-column"),
    )
    label = find(hints.label_column, "--label-column")
    if label in (taken := [*chosen.texts, *chosen.fields.values()]):
        raise InputError(f"The column {label!r} cannot be both --label-column and a text or field.")
    if contents.fixed:
        chosen.texts, chosen.labels = chosen.texts or ["text"], [label or "label"]
        return chosen
    taken += filter(None, [label, chosen.id, chosen.date])
    familiar = TEXTS | LABELS | LISTS
    free = [
        column
        for place, column in enumerate(contents.columns + contents.nested)
        if column not in taken and last_word(column) != "id"
        if place < _SEARCHED or last_word(column) in familiar
    ][: 2 * _SEARCHED]
    if not chosen.texts:
        texts = guess_texts(contents, free)
        if texts is None or not (texts or chosen.fields):
            problem = "Cannot tell which column holds the text"
            raise _ask(contents, problem, "--text-column (once or more)")
        chosen.texts = texts
    chosen.texts += [column for column in _spill(contents, chosen.texts) if column in free]
    if needs_label and label is None:
        label = guess_label(
            contents, [column for column in free if column not in chosen.texts], hints.multilabel
        )
        if label is None:
            remedy = "--label-column, or give every row one --label"
            raise _ask(contents, "Cannot tell which column holds the label", remedy)
        is_long = len(contents.texts(label)) > SAMPLE_ROWS / 2
        chosen.must_vary = is_long and len(free) > 2 and last_word(label) not in LABELS
    if label is not None:
        by_place = hints.label_column is not None and fold(hints.label_column) != fold(label)
        numbered = hints.multilabel and hints.label_column is None
        chosen.labels = [label] if by_place else _namesakes(contents, label, numbered)
    return chosen


def _fields(contents: Contents, hints: Hints) -> dict[str, str]:
    """A field is named as the model names it, else as the file does."""
    fields = {}
    for name in hints.fields:
        if (column := _find(contents, name)) is None:
            raise InputError(
                f"The model has the field {name!r}, but there is no such column. "
                f"The columns are {_listed(contents)}. Add it, or rename the one that holds it."
            )
        fields[name] = column
    asked = [_look_up(contents, name, "--field-column") for name in hints.field_columns]
    return fields | {column: column for column in asked if column not in fields.values()}


def _find(contents: Contents, name: str) -> str | None:
    found = look_up(name, contents.columns + contents.nested)
    return name if found is None and "." in name and contents.texts(name) else found


def _look_up(contents: Contents, name: str, option: str) -> str:
    if (column := _find(contents, name)) is None:
        raise _ask(contents, f"There is no column {name!r}", option)
    return column


def _ask(contents: Contents, problem: str, option: str) -> InputError:
    return InputError(f"{problem}. The columns are {_listed(contents)}. Choose with {option}.")


def _listed(contents: Contents) -> str:
    listed = []
    for position, column in enumerate((contents.columns + contents.nested)[:40], 1):
        cells = contents.texts(column)
        listed.append(f"{position} {column[:60]!r}" + (f" ({cells[0][:25]!r})" if cells else ""))
    return ", ".join(listed)


def _spill(contents: Contents, texts: list[str]) -> list[str]:
    """Nameless, nearly empty columns at the end take what badly quoted texts spill over."""
    if contents.titles is None or not texts:
        return []
    after = max(map(contents.columns.index, texts)) + 1
    rest = [] if any(contents.titles[after:]) else contents.columns[after:]
    return rest if all(2 * len(contents.texts(c)) < len(contents.sample) for c in rest) else []


def _namesakes(contents: Contents, label: str, numbered: bool) -> list[str]:
    """The columns of this one's title; if `numbered`, "tag 1" and "tag 2" have one title."""
    titles = dict(zip(contents.columns, contents.titles or contents.columns, strict=True))
    stems = {c: fold(unnumbered(title) if numbered else title) for c, title in titles.items()}
    if not stems.get(label) or fold(titles[label]) != fold(label):
        return [label]
    return [column for column, stem in stems.items() if stem == stems[label]]
