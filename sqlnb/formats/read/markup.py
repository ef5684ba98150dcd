"""The text that a browser shows of an HTML page, in one pass.

A parser that builds a tree takes quadratic time on deep nesting, and anyone can send a mail.
Here a piece of markup that is never closed runs to the end, so nothing is scanned again.
"""

import html
import re
from collections import Counter

from sqlnb.formats.read.styles import SHOWN, Look, restyled, style_rules

_VALUE = r"""\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_ATTRIBUTE = re.compile(rf"([^\s/=]++)\s*+(?:=({_VALUE}))?")
_MATTERS = re.compile("href|style|hidden|class|id", re.IGNORECASE)
_MARKUP = re.compile(
    rf"""<!--(?:-?>|.*?(?:--!?>|\Z))
    | <(?P<raw>script|style|title)(?=[\s/>])[^>]*+>?
      (?P<content>.*?)(?:</(?P=raw)(?=[\s/>])[^>]*+>?|\Z)
    | <(?P<end>/)?(?P<tag>[a-z][^\s/>]*+)(?P<attributes>(?:[^>=]++|={_VALUE})*+)>?
    | <[!?/][^>]*+>?""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_LONG_NUMBER = re.compile(r"&#0*([0-9]{1,8})[0-9]*")

# These part words; inline tags, made-up tags and comments do not.
_BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing
    main marquee menu nav ol option p pre section select summary table tbody td textarea tfoot th
    thead tr ul xmp""".split()  # noqa: SIM905
)
_EMPTY = frozenset("area base br col embed hr img input link meta source track wbr".split())  # noqa: SIM905
# The open elements that a start tag ends, as their own end tags may be left out.
_ENDS = dict.fromkeys(_BLOCKS - {"br", "button", "select", "textarea"}, ("p",)) | {
    "li": ("p", "li"),
    "option": ("option",),
    "body": ("head",),
    "tr": ("p", "td", "th", "tr"),
    **dict.fromkeys(["td", "th"], ("p", "td", "th")),
    **dict.fromkeys(["dd", "dt"], ("p", "dd", "dt")),
}


def html_text(page: str, title: bool = False) -> str:
    """The words that are shown, then where the links lead, as plain text would spell out."""
    pieces: list[str] = []
    links: list[str] = []
    rules: dict[str, str] = {}
    elements = _OpenElements()
    position = 0
    for markup in _MARKUP.finditer(page):
        if elements.look == SHOWN:
            pieces.append(page[position : markup.start()])
        position = markup.end()
        raw, content, end, tag, attributes = markup.groups()
        if raw and raw.lower() == "style":
            rules |= style_rules(content)
        elif raw and raw.lower() == "title" and title:
            pieces.append(content + "\n")
        if not tag:
            continue
        tag = tag.lower()
        if end:
            look = elements.look
            elements.end(tag)
        else:
            values = _attributes(attributes) if _MATTERS.search(attributes) else {}
            look = elements.start(tag, _style(tag, values, rules))
            if tag == "a" and "href" in values and not look.removed:
                links.append(values["href"])
        if tag in _BLOCKS and not look.removed:
            pieces.append("\n")
    if elements.look == SHOWN:
        pieces.append(page[position:])
    return _unescape("\n".join(["".join(pieces), *links]).replace("\0", ""))


class _OpenElements:
    def __init__(self) -> None:
        self.look = SHOWN  # of text at this point
        self._open: list[tuple[str, Look]] = []  # each with the look outside it
        self._counts: Counter[str] = Counter()

    def start(self, tag: str, style: str) -> Look:
        while self._open and self._open[-1][0] in _ENDS.get(tag, ()):
            self.end(self._open[-1][0])
        look = restyled(self.look, style) if style else self.look
        if tag not in _EMPTY:
            self._open.append((tag, self.look))
            self._counts[tag] += 1
            self.look = look
        return look

    def end(self, tag: str) -> None:
        closed = None
        while self._counts[tag] and closed != tag:
            closed, self.look = self._open.pop()
            self._counts[closed] -= 1


def _attributes(text: str) -> dict[str, str]:
    """Of a repeated attribute the first counts."""
    found = reversed(_ATTRIBUTE.findall(text))
    return {name.lower(): value.strip().strip("\"'") for name, value in found}


def _style(tag: str, values: dict[str, str], rules: dict[str, str]) -> str:
    """The element's declarations, the weakest first."""
    styles = ["display:none"] if "hidden" in values or tag == "template" else []
    if rules and values:
        names = [f".{name}" for name in values.get("class", "").split()[:20]]
        names.append(f"#{values.get('id')}")
        styles += [rules.get(prefix + name, "") for prefix in ("", tag) for name in names]
    return ";".join(filter(None, [*styles, _unescape(values.get("style", ""))]))


def _unescape(text: str) -> str:
    if "&" not in text:
        return text
    return html.unescape(_LONG_NUMBER.sub(r"&#\1", text))  # it fails on thousands of digits
