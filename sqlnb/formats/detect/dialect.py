"""How a CSV is delimited and quoted: in the way that makes its rows most regular."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile

DELIMITERS = "\t;|,"  # the rarest in prose first, as a tie goes to it
EXCEL_HINT = r'"?sep=([^"\r\n])"?[;,\t]*[\r\n]'

# A quoted field, also one that the head cuts off; and a decimal comma beside another delimiter.
_NO_DELIMITERS = (
    r'(?<![^,;\t|\r\n]) ?"(?:[^"]|""|(?<=\\)"(?![,;\t|\r\n]))*+(?:"(?=[ ,;\t|\r\n])|"?\Z)'
    r"|(?<=[;\t|])[-+ ]?[\d.]++,\d++(?![.,])"
)


def detect_dialect(file: InputFile, hints: Hints) -> dict[str, Any]:
    """The settings for `csv.reader`."""
    head = file.head
    hint = re.match(EXCEL_HINT, head)
    delimiter = (
        hints.delimiter
        or (hint and hint[1])
        or (hints.format == "tsv" and "\t")
        or _delimiter(head)
        or ("\t" if ".tsv" in file.path.suffixes else ",")
    )
    lines = [line for line in head.splitlines()[:50] if delimiter in line]
    spaced = bool(lines) and all(f"{delimiter} " in line for line in lines)
    # Without `strict`, a stray quote would swallow the rows after it unnoticed.
    dialect = {"delimiter": delimiter, "skipinitialspace": spaced, "strict": True}
    if re.match(rf"'[^'\r\n]*'{re.escape(delimiter)} ?'", head):
        return dialect | {"quotechar": "'"}
    if delimiter == "\t" and not _quotes_hold(file, dialect):
        return {"delimiter": "\t", "quoting": csv.QUOTE_NONE}
    quotings: list[dict[str, Any]] = [{}]
    if '\\"' in head:
        quotings.append({"escapechar": "\\"})
    if "'" in head and not re.search(rf'(?m)(^|{re.escape(delimiter)}) ?"', head):
        quotings.append({"quotechar": "'"})
    return dialect | max(quotings, key=lambda quoting: _regular_rows(head, dialect | quoting))


def _delimiter(head: str) -> str | None:
    """It stands in most lines of the table, which may have other lines above and below it."""
    bare = re.sub(_NO_DELIMITERS, "x", head)
    lines = [line.strip(" ") for line in re.split(r"[\r\n]", bare) if line.strip()]

    def regularity(delimiter: str) -> tuple[int, bool, int]:
        places = [place for place, line in enumerate(lines) if delimiter in line]
        counts = Counter(lines[place].count(delimiter) for place in places)
        unspaced = bare.count(delimiter) - bare.count(f"{delimiter} ")  # prose has the space
        if len(places) < min(max(len(lines), 1), 2) or 2 * len(places) <= places[-1] - places[0]:
            return 0, False, 0
        if places[0] and not unspaced and 2 * len(places) <= len(lines):
            return 0, False, 0
        return len(places) + max(counts.values()), delimiter == "\t", unspaced

    best = max(DELIMITERS, key=regularity)
    return best if regularity(best)[0] else None


def _regular_rows(head: str, dialect: dict[str, Any]) -> int:
    """How many rows have the commonest width, up to the first that cannot be read."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        for cells in csv.reader(io.StringIO(head, newline=""), **dialect):
            widths[len(cells)] += 1
    return max((rows for width, rows in widths.items() if width > 1), default=0)


def _quotes_hold(file: InputFile, dialect: dict[str, Any]) -> bool:
    """Whether tab-separated fields are quoted as in CSV: as often, a quote is just a character."""
    if re.match(r'"[^"\t\n]*"\t"', file.head):  # every field is quoted
        return True
    swallows_rows = False
    try:
        for cells in csv.reader(file.lines(), **dialect):
            lines = [line for line in "\t".join(cells).split("\n") if line.strip()]
            if len(lines) > 1:
                if any(line.count("\t") != len(cells) - 1 for line in lines):
                    return True  # a real text of several lines
                swallows_rows = True
    except csv.Error:
        return False
    return not swallows_rows
