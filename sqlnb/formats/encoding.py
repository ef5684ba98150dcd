"""Which encoding turns these bytes into text."""

import codecs
import io
from contextlib import suppress

from sqlnb.errors import InputError


def check_encoding(name: str) -> str:
    """The codec to read with: UTF-8 means with or without a byte-order mark."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # unlike codecs.lookup, refuses "zip" and "hex"
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {name!r}; --encoding takes names like utf-8, cp1252 or gbk."
        ) from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def is_ascii(data: bytes) -> bool:
    """UTF-16 and ISO-2022 can hide in seven bits, behind NULs and escapes."""
    return data.isascii() and not _hides_wide_characters(data)


def _hides_wide_characters(data: bytes) -> bool:
    return data.count(b"\0", 0, 4096) * 20 > min(len(data), 4096) or b"\x1b$" in data


def detect_encoding(sample: bytes) -> str | None:
    """None if the sample, which may end within a character, is not text."""
    if not _hides_wide_characters(sample):
        with suppress(UnicodeDecodeError):  # the usual case is spared chardet's start-up
            codecs.utf_8_decode(sample, "strict", sample.endswith(b"\n") or len(sample) < 4096)
            return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    return chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"]
