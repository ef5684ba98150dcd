"""The text of an HTML page, in one pass.

A parser that builds a tree takes quadratic time on deep nesting, and anyone can send a mail.
Here a piece of markup that is never closed runs to the end, so nothing is scanned again.
"""

import html
import re

_VALUE = r"""\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+)"""
_ATTRIBUTE = re.compile(rf"([^\s/=]++)\s*+(?:=({_VALUE}))?")
_MARKUP = re.compile(
    rf"""<!--(?:-?>|.*?(?:--!?>|\Z))
    | <(?P<hidden>script|style)[\s/>].*?(?:</(?P=hidden)(?=[\s/>])[^>]*+>?|\Z)
    | </?(?P<tag>[a-z][^\s/>]*+)(?P<attributes>(?:[^>=]++|={_VALUE})*+)>?
    | <[!?/][^>]*+>?""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
# These part words; inline tags and comments do not.
_BLOCK = re.compile("p|div|[bh]r|li|d[td]|t[dh]|h[1-6]|blockquote|pre|title|option|section")
_LONG_NUMBER = re.compile(r"&#0*([0-9]{1,8})[0-9]*")


def html_text(page: str) -> str:
    """The words that a browser shows, then where the links lead, as plain text would spell out."""
    links: list[str] = []

    def replace(markup: re.Match[str]) -> str:
        tag = (markup["tag"] or "").lower()
        if tag == "a":
            attributes = _ATTRIBUTE.findall(markup["attributes"])
            links.extend(url.strip("\"' ") for name, url in attributes if name.lower() == "href")
        return "\n" if _BLOCK.fullmatch(tag) else ""

    text = "\n".join([_MARKUP.sub(replace, page), *links]).replace("\0", "")
    return html.unescape(_LONG_NUMBER.sub(r"&#\1", text))  # it fails on thousands of digits
