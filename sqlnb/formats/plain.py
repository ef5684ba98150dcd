"""Plain text: a document a file, a document a line, and fastText's labelled lines."""

import re
from collections.abc import Iterator

from sqlnb.formats.markup import html_text
from sqlnb.formats.options import Options
from sqlnb.formats.source import Source
from sqlnb.formats.table import Row, Table
from sqlnb.values import MAX_DOCUMENT

FASTTEXT_LABEL = r"(?<!\S)__label__(\S*)"


def read_text(source: Source, options: Options) -> Table:
    text = source.read(MAX_DOCUMENT)
    if source.path.suffix.lower() in (".html", ".htm"):
        text = html_text(text)
    row = {"file": source.name, "text": text}
    return Table(["file"], iter([(1, row)]), fixed=True)


def read_lines(source: Source, options: Options) -> Table:
    """Blank lines stay, so that the answers line up with the input."""
    rows = ({"text": line.rstrip("\r\n")} for line in source.lines())
    return Table(["text"], enumerate(rows, 1), fixed=True)


def read_fasttext(source: Source, options: Options) -> Table:
    return Table(["label", "text"], _fasttext_records(source), fixed=True)


def _fasttext_records(source: Source) -> Iterator[tuple[int, Row]]:
    split = re.compile(FASTTEXT_LABEL).split
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            pieces = split(line)
            labels = list(dict.fromkeys(pieces[1::2])) or [""]
            label = labels[0] if len(labels) == 1 else labels  # several are refused in training
            yield number, {"label": label, "text": "".join(pieces[::2]).strip()}
