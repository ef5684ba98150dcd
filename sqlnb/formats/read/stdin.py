"""Standard input, line by line as it arrives."""

import codecs
import io
import sys
from collections.abc import Iterator
from typing import cast

from sqlnb.errors import InputError
from sqlnb.formats.detect.encoding import check_encoding
from sqlnb.values import MAX_DOCUMENT


def arrival() -> bytes:
    """Whatever has arrived, once anything has; nothing at the end."""
    try:
        return cast(io.BufferedReader, sys.stdin.buffer).read1(1 << 20)
    except OSError as error:
        raise InputError(f"Cannot read standard input: {error.strerror}.") from None


def stdin_lines(first: bytes, encoding: str | None) -> Iterator[list[str]]:
    """The whole lines of each arrival, from the `first` on, without their ends; blank ones too."""
    unfinished: list[str] = []
    size = 0
    for text in _arrivals(first, encoding):
        *lines, rest = text.split("\n")
        if lines:
            lines[0] = "".join(unfinished) + lines[0]
            unfinished, size = [], 0
            yield [line.removesuffix("\r") for line in lines]
        unfinished.append(rest)
        size += len(rest)
        if size > MAX_DOCUMENT:
            raise InputError(f"A line of standard input is limited to {MAX_DOCUMENT:,} characters.")
    if size:
        yield ["".join(unfinished).removesuffix("\r")]


def _arrivals(data: bytes, encoding: str | None) -> Iterator[str]:
    """What has arrived is too little to detect an encoding from, short of a byte-order mark."""
    try:
        marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = encoding or ("utf-16" if marked else "utf-8")
        decoder = codecs.getincrementaldecoder(check_encoding(encoding))()
        while data:
            yield decoder.decode(data)
            data = arrival()
        yield decoder.decode(b"", final=True)
    except UnicodeError:
        raise InputError(f"Standard input is not {encoding} text. Give its --encoding.") from None
