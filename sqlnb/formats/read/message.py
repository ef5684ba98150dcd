"""A message as its reader sees it: the subject, the sender and the body, decoded."""

import codecs
import hashlib
import re
from contextlib import suppress
from email import message_from_bytes
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from typing import Any

from sqlnb.errors import InputError
from sqlnb.formats.contents import DELETED, Row
from sqlnb.formats.detect.encoding import detect_encoding
from sqlnb.formats.read.markup import html_text
from sqlnb.values import MAX_DOCUMENT, check_name

MAX_MESSAGE = 200_000_000  # bytes, attachments included
_MAX_HEADER = 4000  # characters
_MAX_DEPTH = 30  # of parts within parts

COLUMNS = ["message_id", "date", "from", "subject"]
SENDER_COLUMNS = ["sender", "domain", "list"]  # to be asked for as fields

_SHOWN = ("text/plain", "text/html", "text/enriched")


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


def message_row(data: bytes, encoding: str | None) -> Row:
    """No message is refused, or its sender could make the whole mailbox unreadable."""
    data = data[:MAX_MESSAGE].removeprefix(codecs.BOM_UTF8)
    data = data.lstrip() if re.match(rb"\s+(From |[!-9;-~]+:)", data) else data
    if data.startswith(b"From "):  # as an mbox holds it, also when it comes alone
        data = data.replace(b"\n>From ", b"\nFrom ")
    try:
        message: Message = message_from_bytes(data, _ShallowMessage, policy=_ShortHeaders())
        body = _body(message, encoding)
    except (MessageError, TypeError, ValueError):  # the last two from malformed parameters
        message = BytesHeaderParser(policy=_ShortHeaders()).parsebytes(data)
        body = _decode(re.split(rb"\n\r?\n", data, maxsplit=1)[-1], None, encoding)
    row: Row = {name: _header(message, name.replace("_", "-"), encoding) for name in COLUMNS}
    try:
        row["date"] = parsedate_to_datetime(row["date"]).isoformat()
    except (ValueError, OverflowError):
        row["date"] = ""
    row["text"] = "\n".join([row["subject"], row["from"], body.replace("\r\n", "\n").rstrip()])[
        :MAX_DOCUMENT
    ]
    row["message_id"] = _id(row)
    row["sender"] = _address(row["from"])
    row["domain"] = row["sender"].rpartition("@")[2]
    row["list"] = _address(_header(message, "list-id", encoding))
    row[DELETED] = _is_deleted(message)
    return row


def _id(row: Row) -> str:
    """Its own, if that can be stored. Else one from what it says, which delivery keeps."""
    with suppress(InputError):
        return check_name(row["message_id"].strip().replace("<>", ""), "id")
    content = " ".join([row["date"], *row["text"].split()]).encode(errors="replace")
    return f"<{hashlib.sha256(content).hexdigest()[:32]}@sqlnb.invalid>"


def _address(header: str) -> str:
    return header.rpartition("<")[2].partition(">")[0].partition("(")[0].strip().lower()


def _is_deleted(message: Message) -> bool:
    """Mail programs flag a message, and remove it only when they compact the mailbox."""
    return bool(
        re.fullmatch(r"\w{3}[89a-f]", str(message.get("x-mozilla-status", "")).strip().lower())
        or re.fullmatch(r"[ADFT ]*D[AFT ]*", str(message.get("x-status", "")).strip())
        or "FOLDER INTERNAL DATA" in str(message.get("subject", "") if "x-imap" in message else "")
    )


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
        children = [c for c in payload if isinstance(c, Message) and not _is_attached(c, part)]
        texts = (_body(child, encoding) for child in reversed(children))
        if part.get_content_subtype() == "alternative":  # one content; a reader shows the last
            return next((text for text in texts if text.strip()), "")
        return "\n".join(reversed(list(texts)))
    # A multipart that is not split has lost its boundary.
    is_shown = part.get_content_type().startswith((*_SHOWN, "multipart/"))
    if not isinstance(payload, bytes) or not is_shown:
        return ""
    text = _decode(payload, part.get_content_charset(), encoding)
    if part.get_content_subtype().startswith("html"):
        return html_text(text)
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        return re.sub(r"(?<!\n--) \r?\n>* ?", joint, text)
    return text


def _is_attached(part: Message, whole: Message) -> bool:
    if disposition := part.get_content_disposition():
        return disposition == "attachment"
    is_message = part.get_content_maintype() == "message"
    return bool(part.get_filename()) or (is_message and whole.get_content_subtype() != "digest")


def _decode(data: bytes, declared: str | None, given: str | None) -> str:
    """Mail often declares no character set, a made-up one or the wrong one."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(declared or "ascii").name
        if codec not in ("punycode", "idna"):  # no character sets, and quadratic
            return data.decode(codec)
    return data.decode(given or detect_encoding(data) or "utf-8", "replace")
