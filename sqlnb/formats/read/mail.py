"""Files of mail: one message, or an mbox of many."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from sqlnb.formats.contents import DELETED, Contents
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import InputFile
from sqlnb.formats.read.message import COLUMNS, MAX_MESSAGE, SENDER_COLUMNS, message_row

_ENVELOPE = re.compile(rb"From (?:.*\d:\d\d|\S*\s*$)")
_HEADER = re.compile(rb"[!-9;-~]+:")
_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)\Z")  # in a Maildir's file name


def read_eml(file: InputFile, hints: Hints) -> Contents:
    with file.binary() as stream:
        row = message_row(stream.read(MAX_MESSAGE), hints.encoding)
    if flags := _FLAGS.search(file.path.name):
        row[DELETED] = "T" in flags[1]  # and not as a header says, which the sender wrote
    return Contents(COLUMNS, iter([(1, row)]), unit="message", nested=SENDER_COLUMNS, fixed=True)


def read_mbox(file: InputFile, hints: Hints) -> Contents:
    start = file.start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if start and not start.startswith(b"From "):
        raise file.error('An mbox starts with a "From " line. Give the right --format.', 1)
    if b"\r" in start and b"\n" not in start:
        raise file.error("Its lines end in CR alone, so its messages cannot be told apart. Use LF.")
    rows = enumerate((message_row(data, hints.encoding) for data in _split_mbox(file)), 1)
    return Contents(COLUMNS, rows, unit="message", nested=SENDER_COLUMNS, fixed=True)


def _split_mbox(file: InputFile) -> Iterator[bytes]:
    """`mailbox.mbox` reads no gzip, and cuts a message at any line that starts with "From "."""
    message = bytearray()
    with file.binary() as stream:
        lines = iter(lambda: stream.readline(MAX_MESSAGE), b"")
        for line, following in pairwise(chain(lines, [b""])):
            starts = (
                line.startswith(b"From ") and _ENVELOPE.match(line) and _HEADER.match(following)
            )
            if starts and message.strip():
                yield bytes(message)
                message.clear()
            if len(message) < MAX_MESSAGE:
                message += line
    if message.strip():
        yield bytes(message)
