"""As much of CSS as tells whether a text can be seen."""

import re
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|opacity|font-size|font|(?:max-)?(?:height|width)|overflow)"
    r"\s*+:\s*+([^;!\s]{0,30})"
)
_LENGTH = re.compile(r"(\d*\.?\d+)([a-z%]*)")


class Look(NamedTuple):
    removed: bool = False  # with all that is in it; an inner element can undo the other two
    invisible: bool = False
    tiny: bool = False


SHOWN = Look()


def restyled(outer: Look, style: str) -> Look:
    """The look of an element with these declarations, within one that has the `outer` look."""
    values = _declarations(style)
    if not values:
        return outer
    sizes = (values.get(name, "") for name in ("height", "max-height", "width", "max-width"))
    removed = (
        values.get("display") == "none"
        or _length(values.get("opacity", ""))[0] == 0
        or (values.get("overflow") == "hidden" and any(_length(size)[0] == 0 for size in sizes))
    )
    visibility = values.get("visibility")
    invisible = visibility in ("hidden", "collapse") or (
        outer.invisible and visibility != "visible"
    )
    # Layouts set a size of 0 around their columns, and a real one within them.
    font = values.get("font-size") or values.get("font") or "inherit"
    size, unit = _length(font)
    is_relative = unit in ("em", "%") or font in ("inherit", "smaller", "larger")
    tiny = size == 0 or (outer.tiny if is_relative else unit in ("px", "pt") and size <= 1)
    return Look(outer.removed or removed, invisible, tiny)


def style_rules(sheet: str) -> dict[str, str]:
    """What each selector declares, outside @media and its like, which hold on some screens only."""
    rules: dict[str, str] = {}
    depth, selectors = 0, ""
    for text, brace in re.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub("", sheet)):
        if brace == "{":
            selectors = text.rpartition(";")[2] if depth == 0 else ""
            depth += 1
        elif brace and depth:
            depth -= 1
            declared = ";".join(map(":".join, _declarations(text).items()))
            for selector in map(str.strip, selectors.split(",") if declared else ()):
                rules[selector] = f"{rules.get(selector, '')};{declared}"[-300:]
            selectors = ""
    return rules


def _declarations(style: str) -> dict[str, str]:
    return dict(_DECLARATION.findall(_COMMENT.sub("", style.lower())))


def _length(value: str) -> tuple[float, str]:
    found = _LENGTH.match(value)
    return (float(found[1]), found[2]) if found else (float("inf"), "")
