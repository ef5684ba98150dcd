"""Mail as its reader sees it: the subject, the sender and the body, decoded."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from itertools import chain, pairwise
from typing import Any

from sqlnb.formats.encoding import detect_encoding
from sqlnb.formats.markup import html_text
from sqlnb.formats.options import Options
from sqlnb.formats.source import Source
from sqlnb.formats.table import Row, Table
from sqlnb.values import MAX_DOCUMENT

MAX_MESSAGE = 200_000_000  # bytes, attachments included
_MAX_HEADER = 4000  # characters
_MAX_DEPTH = 30  # of parts within parts

_COLUMNS = ["message_id", "date", "from", "subject"]
_ENVELOPE = re.compile(rb"From (?:.*\d:\d\d|\S*\s*$)")
_HEADER = re.compile(rb"[!-9;-~]+:")


class _ShortHeaders(Compat32):
    """Parsing a header takes quadratic time, and anyone can send a mail."""

    def header_fetch_parse(self, name: str, value: str) -> Any:
        return super().header_fetch_parse(name, value[:_MAX_HEADER])


class _ShallowMessage(Message):
    """Each line is compared with the boundary of every part around it."""

    depth = 0

    def attach(self, payload: Any) -> None:
        payload.depth = self.depth + 1
        if payload.depth > _MAX_DEPTH:
            raise MessageError("The parts are nested too deep.")
        super().attach(payload)


def read_eml(source: Source, options: Options) -> Table:
    with source.binary() as file:
        message = file.read(MAX_MESSAGE).removeprefix("\ufeff".encode())
    return _table(iter([message]), options)


def read_mbox(source: Source, options: Options) -> Table:
    if source.start.strip() and not source.start.lstrip().startswith(b"From "):
        raise source.error('An mbox starts with a "From " line. Give the right --format.', 1)
    return _table(_split_mbox(source), options)


def _split_mbox(source: Source) -> Iterator[bytes]:
    """`mailbox.mbox` reads no gzip, and cuts a message at any line that starts with "From "."""
    message = bytearray()
    with source.binary() as file:
        lines = iter(lambda: file.readline(MAX_MESSAGE), b"")
        for line, following in pairwise(chain(lines, [b""])):
            starts = _ENVELOPE.match(line) and _HEADER.match(following)
            if starts and message.strip():
                yield bytes(message).lstrip()
                message.clear()
            if len(message) < MAX_MESSAGE:
                message += line.removeprefix(b">") if line.startswith(b">From ") else line
    if message.strip():
        yield bytes(message).lstrip()


def _table(messages: Iterator[bytes], options: Options) -> Table:
    rows = (_row(data, options.encoding) for data in messages)
    return Table(_COLUMNS, enumerate(rows, 1), unit="message", fixed=True)


def _row(data: bytes, encoding: str | None) -> Row:
    """No message is refused, or its sender could make the whole mailbox unreadable."""
    try:
        message: Message = message_from_bytes(data, _ShallowMessage, policy=_ShortHeaders())
        body = _body(message, encoding)
    except (MessageError, TypeError, ValueError):  # the last two from malformed parameters
        message = BytesHeaderParser(policy=_ShortHeaders()).parsebytes(data)
        body = _decode(re.split(rb"\n\r?\n", data, maxsplit=1)[-1], None, encoding)
    row = {name: _header(message, name.replace("_", "-"), encoding) for name in _COLUMNS}
    try:
        row["date"] = parsedate_to_datetime(row["date"]).isoformat()
    except (ValueError, OverflowError):
        row["date"] = ""
    row["text"] = "\n".join([row["subject"], row["from"], body])[:MAX_DOCUMENT]
    return row


def _header(message: Message, name: str, encoding: str | None) -> str:
    value = message.get(name, "")
    if isinstance(value, str):  # else it holds raw 8-bit text
        value = " ".join(value.split())
    try:
        pieces = decode_header(value)
    except (MessageError, ValueError):
        return str(value)
    return "".join(
        piece if isinstance(piece, str) else _decode(piece, charset, encoding)
        for piece, charset in pieces
    )


def _body(part: Message, encoding: str | None) -> str:
    payload = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
    if isinstance(payload, list):
        texts = [_body(child, encoding) for child in payload if isinstance(child, Message)]
        if part.get_content_subtype() == "alternative":  # one content; a reader shows the last
            return next((text for text in reversed(texts) if text.strip()), "")
        return "\n".join(texts)
    is_text = part.get_content_maintype() in ("text", "multipart")  # one that lost its boundary
    if not is_text or not isinstance(payload, bytes):
        return ""
    if part.get_content_disposition() == "attachment":
        return ""
    text = _decode(payload, part.get_content_charset(), encoding)
    return html_text(text) if part.get_content_subtype() == "html" else text


def _decode(data: bytes, declared: str | None, given: str | None) -> str:
    """Mail often declares no character set, a made-up one or the wrong one."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(declared or "ascii").name
        if codec not in ("punycode", "idna"):  # no character sets, and quadratic
            return data.decode(codec)
    return data.decode(given or detect_encoding(data) or "utf-8", "replace")
