"""Which format a file has: as asked, else by its extension, else by how it starts."""

import re
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from sqlnb.formats.hints import Hints

if TYPE_CHECKING:
    from sqlnb.formats.input_file import InputFile

FASTTEXT_LABEL = r"(?<!\S)__label__(\S*)"

_FORMAT_OF = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".eml": "eml",
    **dict.fromkeys([".mbox", ".mbx"], "mbox"),
}
_TEXT_EXTENSIONS = (".txt", ".text", ".md", ".html", ".htm")
# What would pass for text or for a table, and teach nonsense; and what people hope is read.
_FOREIGN = {
    "an ARFF file": rb"(?i)(?:%.*+\s*+)*+@relation\s",
    "an OFX statement": rb"(?i)OFXHEADER:|(?:<\?xml[^>]*>\s*)?<\??OFX[\s>]",
    "a QIF statement": rb"(?i)!(?:Type:|Account\s*\n|Option:)",
    "an MT940 statement": rb"(?:\{1:.*\s*)?:20:.*\s*(?::21:.*\s*)?:25:",
    "an XML file": rb"<\?xml[^>]*>(?![\s\S]{0,500}<(?i:html))",
    "an iCalendar or vCard file": rb"BEGIN:V(?:CALENDAR|CARD)",
    "a SQL dump": rb"--\s*(?:--\s*)?(?:PostgreSQL database|MySQL|MariaDB) dump|PRAGMA foreign_keys",
    "an Apple Mail .emlx file": rb"\d+ *\n(?i:Return-Path|Received|Delivered-To|From):",
    "an Outlook mailbox": rb"!BDN",
    "a PDF file": rb"%PDF-",
    "an RTF file": rb"\{\\rtf",
    "a SQLite database": rb"SQLite format 3\0",
    "an Arrow file": rb"ARROW1\0",
    "compressed with bzip2, xz or zstd": rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd",
}


def extension(path: PurePath) -> str:
    """In lower case, and from before any ".gz"."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def is_data_file(argument: str) -> bool:
    """Whether a text to classify is really the name of a file that sqlnb could read."""
    path = Path(argument)
    try:
        if extension(path) in (*_FORMAT_OF, *_TEXT_EXTENSIONS):
            return path.exists()
        return re.search(r"\w/", argument) is not None and path.exists()
    except (OSError, ValueError):
        return False


def detect_format(file: "InputFile", hints: Hints, plain: str | None) -> str:
    """`plain` is the format for plain text, or None if the file must hold its own labels."""
    if hints.format:
        return hints.format
    suffix = extension(file.path)
    if _FORMAT_OF.get(suffix) in ("eml", "mbox"):
        return _FORMAT_OF[suffix]
    if file.start.startswith(b"PAR1\x15"):
        return "parquet"
    if file.start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    refuse_foreign(file)
    if suffix in _FORMAT_OF:
        return _FORMAT_OF[suffix]
    if mail := mail_format(file.start):
        return mail
    asked = [hints.delimiter, hints.text_columns, hints.field_columns, hints.fields]
    asks_for_table = any(asked) or bool(hints.label_column) or hints.header is not None
    if plain == "text" and not asks_for_table and (file.is_piped or suffix in _TEXT_EXTENSIONS):
        return "lines" if file.is_piped else "text"
    if plain and suffix in (".html", ".htm"):
        return "text"
    head = file.head.lstrip()
    if re.match(r'(\[\s*)?\{\s*"', head):
        return "json"
    if re.search(FASTTEXT_LABEL, head.partition("\n")[0]):
        return "fasttext"
    if asks_for_table or (plain != "text" and _is_table(head, plain)):
        return "csv"
    if plain is None and head:
        raise file.error(
            "This looks like plain text, which holds no labels. "
            "Give it a --label, or name its --format."
        )
    return plain or "lines"


def refuse_foreign(file: "InputFile") -> None:
    start = file.start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        start = start.decode("utf-16", "ignore").encode().lstrip()
    for name, signature in _FOREIGN.items():
        if re.match(signature, start):
            raise file.error(
                f"This is {name}, which sqlnb does not read. Convert it to CSV, JSON or text."
            )


def mail_format(start: bytes) -> str | None:
    header = rb"(?:\xef\xbb\xbf)?\s*(From .*\n)?((?:[!-9;-~]+[ \t]*:.*\n(?:[ \t].*\n)*)+)"
    if (block := re.match(header, start)) is None:
        return None
    names = set(re.findall(rb"(?m)^[^\s:]+(?=:)", block[2].lower()))
    usual = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path"}
    usual |= {b"delivered-to", b"mime-version", b"content-type"}
    if block[1] and names & usual:
        return "mbox"
    is_memo = names <= {b"to", b"subject", b"date"}
    return "eml" if len(names & usual) >= 2 and not is_memo else None


def _is_table(head: str, plain: str | None) -> bool:
    """Under a familiar header, or with a delimiter in nearly every line: in prose, only a tab."""
    from sqlnb.formats.detect.dialect import DELIMITERS
    from sqlnb.formats.detect.names import LABELS, TEXTS, fold

    first, *_ = lines = re.split(r"[\r\n]\s*", head.strip())
    names = [fold(name).strip('"') for name in re.split(f"[{DELIMITERS}]", first[:500])]
    if ", " not in first and (
        names == ["text"] or (len(names) > 1 and {*names} & (TEXTS | LABELS))
    ):
        return True
    found = (
        sum(mark in line.strip() for line in lines) for mark in ("\t" if plain else DELIMITERS)
    )
    return len(lines) > 1 and max(found) > 0.8 * len(lines)
