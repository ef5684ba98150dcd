"""CSV and its relatives."""

import csv
import re
from typing import Any

from sqlnb.formats.header import MAX_PREAMBLE, Grid, grid_table
from sqlnb.formats.names import LABELS, TEXTS, fold
from sqlnb.formats.options import Options
from sqlnb.formats.source import Source
from sqlnb.formats.table import Table
from sqlnb.values import MAX_DOCUMENT

DELIMITERS = ",;\t|"
_QUOTED_FIELD = r'(?<![^,;\t|\r\n])"(?:[^"]|"")*+(?:(?<!\\)"(?![^,;\t|\r\n])|\Z)'
_EXCEL_HINT = r'"?sep=([^"\r\n])"?[\r\n]'


def read_delimited(source: Source, options: Options) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT))
    dialect = _dialect(source, options)
    literal = dialect["delimiter"] == "\t" and not _quotes_hold(source, dialect)
    if literal:
        dialect = {"delimiter": "\t", "quoting": csv.QUOTE_NONE}
    table = grid_table(_grid(source, dialect), source, options)
    table.delimiter = dialect["delimiter"]
    if literal:
        table.remarks.append("quotes read as part of the text")
    return table


def header_delimiter(head: str) -> str | None:
    """The delimiter that sets a familiar column name apart in the first line."""
    line = head.lstrip().partition("\n")[0].partition("\r")[0]
    if fold(line) == "text":
        return ","
    for delimiter in "\t" if "\t" in line else sorted(DELIMITERS, key=line.count, reverse=True):
        names = {fold(cell).strip('"') for cell in line.split(delimiter)}
        if delimiter in line and names & (TEXTS | LABELS):
            return delimiter
    return None


def _dialect(source: Source, options: Options) -> dict[str, Any]:
    head = source.head
    hint = re.match(_EXCEL_HINT, head)
    delimiter = options.delimiter or (hint[1] if hint else None)
    if options.format == "tsv":
        delimiter = delimiter or "\t"
    dialect = {"delimiter": delimiter or header_delimiter(head)}
    if not delimiter and (not dialect["delimiter"] or '\\"' in head):
        import clevercsv

        # It stops at a NUL, and is misled by long quoted texts and by one that the head cuts.
        sample = re.sub(_QUOTED_FIELD, '"text"', head.replace("\0", ""))
        found = clevercsv.Detector().detect(sample, dialect["delimiter"] or DELIMITERS)
        if found and found.delimiter:
            dialect["delimiter"] = found.delimiter
            dialect["quotechar"] = "'" if found.quotechar == "'" else '"'
            dialect["escapechar"] = "\\" if found.escapechar == "\\" else None
    delimiter = dialect["delimiter"] or ("\t" if ".tsv" in source.path.suffixes else ",")
    lines = [line for line in head.splitlines()[:MAX_PREAMBLE] if delimiter in line]
    spaced = bool(lines) and all(f"{delimiter} " in line for line in lines)
    # Without `strict`, a stray quote would swallow the rows after it unnoticed.
    return {**dialect, "delimiter": delimiter, "skipinitialspace": spaced, "strict": True}


def _quotes_hold(source: Source, dialect: dict[str, Any]) -> bool:
    """Whether tab-separated fields are quoted as in CSV: as often, a quote is just a character."""
    if re.match(r'"[^"\t\n]*"\t"', source.head):  # every field is quoted
        return True
    swallows_rows = False
    try:
        for cells in csv.reader(source.lines(), **dialect):
            lines = [line for line in "\t".join(cells).split("\n") if line.strip()]
            if len(lines) > 1:
                if any(line.count("\t") != len(cells) - 1 for line in lines):
                    return True  # a real text of several lines
                swallows_rows = True
    except csv.Error:
        return False
    return not swallows_rows


def _grid(source: Source, dialect: dict[str, Any]) -> Grid:
    reader = csv.reader(source.lines(), **dialect)
    number = 1
    if re.match(_EXCEL_HINT, source.head):
        next(reader)
        number = 2
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            problem = f"A field is limited to {MAX_DOCUMENT:,} characters. Is a quote left open?"
        else:
            problem = (
                "A quoted field is not closed where it ends. Close it, and double the quotes "
                "within it; or give the right --delimiter."
            )
        raise source.error(problem, number) from None
