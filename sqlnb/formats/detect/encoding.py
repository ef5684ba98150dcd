"""Which encoding turns these bytes into text."""

import codecs
import io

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


def _is_utf8(sample: bytes) -> bool:
    """Also if a stray byte is in it, which is better reported than every accent garbled."""
    text, size = codecs.utf_8_decode(sample, "ignore", len(sample) < 4096)
    stray = size - len(text.encode())
    return 4 * stray <= len(text) - len(text.encode("ascii", "ignore"))


def detect_encoding(sample: bytes) -> str | None:
    """None if the sample, which may end within a character, is not text."""
    if not _hides_wide_characters(sample) and _is_utf8(sample):
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet

    guesses = chardet.detect_all(sample, True, prefer_superset=True, compat_names=False)
    # A lone "£" or "à" fits many code pages about as well; the commonest wins a close call.
    close = [g["encoding"] for g in guesses if g["confidence"] >= 0.6 * guesses[0]["confidence"]]
    return "cp1252" if "cp1252" in close else close[0]
