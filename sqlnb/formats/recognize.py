"""Which format a file has: as asked, else by its extension, else by how it starts."""

import re
from pathlib import Path, PurePath

from sqlnb.formats.delimited import DELIMITERS, header_delimiter
from sqlnb.formats.options import Options
from sqlnb.formats.plain import FASTTEXT_LABEL
from sqlnb.formats.source import Source

_FORMAT_OF = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".json": "json",
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    ".eml": "eml",
    **dict.fromkeys([".mbox", ".mbx"], "mbox"),
}
_TEXT_EXTENSIONS = (".txt", ".text", ".md", ".html", ".htm")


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


def recognize(source: Source, options: Options, plain: str | None) -> str:
    """`plain` is the format for plain text, or None if the file must hold its own labels."""
    if options.format:
        return options.format
    asks_for_table = bool(options.delimiter or options.text_columns or options.label_column)
    asks_for_table |= options.header is not None
    if source.is_stdin and options.label is not None and not asks_for_table:
        return "lines"
    suffix = extension(source.path)
    if suffix in _FORMAT_OF:
        return _FORMAT_OF[suffix]
    if source.start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if mail := _mail_format(source.start):
        return mail
    if plain == "text" and suffix in _TEXT_EXTENSIONS and not asks_for_table:
        return plain
    head = source.head.lstrip()
    if re.match(r'(\[\s*)?\{\s*"', head):
        return "json"
    if re.search(FASTTEXT_LABEL, head.partition("\n")[0]):
        return "fasttext"
    if asks_for_table or (plain != "text" and _is_table(head, "\t" if plain else DELIMITERS)):
        return "csv"
    if plain is None and head:
        raise source.error(
            "This looks like plain text, which holds no labels. "
            "Give it a --label, or name its --format."
        )
    return plain or "lines"


def _mail_format(start: bytes) -> str | None:
    block = re.match(rb"(From .*\n)?((?:[!-9;-~]+:.*\n(?:[ \t].*\n)*)+)", start)
    if block is None:
        return None
    names = set(re.findall(rb"(?m)^[^\s:]+(?=:)", block[2].lower()))
    usual = {b"from", b"to", b"subject", b"date", b"received", b"message-id", b"return-path"}
    if block[1] and names & usual:
        return "mbox"
    is_memo = names <= {b"to", b"subject", b"date"}
    return "eml" if len(names & usual) >= 2 and not is_memo else None


def _is_table(head: str, delimiters: str) -> bool:
    """Under a familiar header, or with one of the delimiters in nearly every line."""
    lines = [line for line in re.split(r"[\r\n]+", head) if line.strip()]
    if lines and len(lines[0]) < 500 and ", " not in lines[0] and header_delimiter(head):
        return True
    return len(lines) > 1 and any(
        sum(delimiter in line.strip() for line in lines) > 0.8 * len(lines)
        for delimiter in delimiters
    )
