"""Plain text: a document a file, a document a line, and fastText's labelled lines."""

import re
from collections.abc import Iterator

from sqlnb.formats.contents import Contents, Row
from sqlnb.formats.detect.format import FASTTEXT_LABEL, extension
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read.markup import html_text
from sqlnb.values import MAX_DOCUMENT


def read_text(file: InputFile, hints: Hints) -> Contents:
    text = file.read(MAX_DOCUMENT)
    if extension(file.path) in (".html", ".htm"):
        text = html_text(text, title=True)
    row = {"file": file.name, "text": text}
    return Contents(["file"], iter([(1, row)]), fixed=True)


def read_lines(file: InputFile, hints: Hints) -> Contents:
    """Blank lines stay, so that the answers line up with the input."""
    rows = ({"text": line.rstrip("\r\n")} for line in file.lines())
    return Contents(["text"], enumerate(rows, 1), fixed=True)


def read_fasttext(file: InputFile, hints: Hints) -> Contents:
    return Contents(["label", "text"], _fasttext_records(file), fixed=True)


def _fasttext_records(file: InputFile) -> Iterator[tuple[int, Row]]:
    split = re.compile(FASTTEXT_LABEL).split
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            pieces = split(line)
            labels = list(dict.fromkeys(pieces[1::2])) or [""]
            label = labels[0] if len(labels) == 1 else labels
            yield number, {"label": label, "text": "".join(pieces[::2]).strip()}
