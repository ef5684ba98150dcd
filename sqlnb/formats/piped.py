"""Documents that come through a pipe. Mail is read as it is from a file."""

import io
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, cast

from sqlnb.errors import InputError
from sqlnb.formats.detect.format import mail_format
from sqlnb.formats.hints import Hints
from sqlnb.formats.input_file import HEAD
from sqlnb.formats.read.stdin import arrival, stdin_lines
from sqlnb.formats.reader import Reader
from sqlnb.text.record import Document


def piped_documents(hints: Hints) -> Iterator[list[Document] | list[str]]:
    """Lists of the lines that have arrived, or of the messages, if it is mail."""
    first = arrival()
    if not (format := mail_format(first)):
        yield from stdin_lines(first, hints.encoding)
        return
    rest = _Resumed(first)
    reader = Reader(io.BufferedReader(rest), replace(hints, format=format), "text")
    documents = (document for _, _, document in reader)
    while batch := list(islice(documents, 200)):
        yield batch


def single_document(hints: Hints) -> Document:
    """All of standard input: a message, or else a text."""
    data = sys.stdin.buffer.read(HEAD)
    format = mail_format(data)
    hints = replace(hints, format=format or "text", fields=hints.fields if format else ())
    documents = list(islice(Reader(io.BufferedReader(_Resumed(data)), hints, "text"), 2))
    if len(documents) > 1:
        raise InputError("Standard input holds several messages. Give one.")
    return documents[0][2]


def message_document(message: bytes, hints: Hints) -> Document:
    [(_, _, document)] = Reader(io.BytesIO(message), replace(hints, format="eml"), "text")
    return document


class _Resumed(io.RawIOBase):
    """Standard input from its start, though its `first` bytes have been taken."""

    name = "standard input"

    def __init__(self, first: bytes) -> None:
        self._first = io.BytesIO(first)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._first.readinto(buffer) or cast(Any, sys.stdin.buffer).readinto(buffer)
