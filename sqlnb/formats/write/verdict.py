"""A message with the classifier's verdict in a header, and not a byte changed otherwise."""

import re
from base64 import b64encode
from collections.abc import Sequence

# With the lines that continue it; or after a lone CR, where some parsers start a header too.
_OLD_VERDICT = re.compile(
    rb"(?im)^x-sqlnb[ \t]*:.*(?:\n[ \t].*)*\n?|(?<=.)\rx-sqlnb[ \t]*:[^\r\n]*"
)
# An mbox's "From " line must stay first, and so must a stray line that would continue ours.
_BEFORE = re.compile(rb"(?:>?From (?![ \t]*:).*\n)*(?:[ \t].*\n)*")


def with_verdict(message: bytes, labels: Sequence[str], details: str) -> bytes:
    """A verdict that came with the message is removed, as its sender may have forged it."""
    before = _BEFORE.match(message)
    start = before.end() if before else 0
    end_of_line = b"\r\n" if re.compile(rb".*\r\n").match(message, start) else b"\n"
    # Where lines end in LF, a delivery agent takes a line with a lone CR for a header.
    blank = re.compile(rb"(?m)^\r?\n" if end_of_line == b"\r\n" else rb"(?m)^\n")
    end = found.start() if (found := blank.search(message, start)) else len(message)
    first, *more = [*(f"{word}," for word in map(_word, labels[:-1])), f"{_word(labels[-1])};"]
    lines = [f"X-Sqlnb: {first}"]
    for word in [*more, details]:
        lines += [f"{lines.pop()} {word}"] if len(lines[-1]) + len(word) < 900 else [f" {word}"]
    header = "\n".join([*lines, ""]).encode().replace(b"\n", end_of_line)
    above, below = (_OLD_VERDICT.sub(b"", part) for part in (message[:start], message[start:end]))
    return b"".join([above, header, below, message[end:]])


def _word(label: str) -> str:
    """As it is, if that cannot be mistaken; else encoded as mail encodes a subject."""
    if re.fullmatch(r"[ -~]+", label) and not re.search(r"[;,]|=\?", label):
        return label
    pieces = (b64encode(label[at : at + 11].encode()).decode() for at in range(0, len(label), 11))
    return "\n ".join(f"=?utf-8?b?{piece}?=" for piece in pieces)
