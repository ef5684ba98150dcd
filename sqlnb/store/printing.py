"""The GROUP BY as a person reads it: in short lines, with its parameters written in."""

import json
import re
from collections.abc import Iterator, Mapping

from sqlnb.methods import Formula
from sqlnb.store import group_by
from sqlnb.store.catalog import ModelRow
from sqlnb.store.dialects.dialect import Dialect

_WIDTH = 100
_INDENT = " " * 12
_PIECES = re.compile(r'"[^"]*"|[()]|(?P<gap>(?<=,) | (?=[-+*/] |FROM |WHERE |AND |END))')


def printable(
    sql: Dialect, model: ModelRow, formula: Formula, frequencies: Mapping[str, float]
) -> str:
    lines = group_by.text(sql, formula, model.revision, "").split("\n")
    visible = "WHERE l.name <> '' " if model.multilabel else ""
    lines = [*filter(str.strip, lines), f"{visible}ORDER BY score DESC, label;"]
    values = {"model": model.name, "document": _json_in_lines(frequencies)}

    def literal(match: re.Match[str]) -> str:
        return "'{}'".format(values[match[1]].replace("'", "''")) if match[1] else ":"

    statement = "\n".join(part for line in lines for part in _wrapped(line))
    return re.sub(r"\\:|:(model|document)\b", literal, statement)


def _wrapped(line: str) -> Iterator[str]:
    """Break after a comma or before an operator, inside as few brackets as can be."""
    while len(line) > _WIDTH:
        depth, gaps = 0, []
        for piece in _PIECES.finditer(line):
            depth += (piece[0] == "(") - (piece[0] == ")")
            if piece["gap"] and _WIDTH / 2 < piece.start() <= _WIDTH:
                gaps.append((-depth, piece.start()))
        if not gaps:
            break
        _, at = max(gaps)
        yield line[:at]
        line = _INDENT + line[at + 1 :]
    yield line


def _json_in_lines(frequencies: Mapping[str, float]) -> str:
    lines = [""]
    for token, frequency in frequencies.items():
        member = f"{json.dumps(token, ensure_ascii=False)}: {frequency:.15g}, "
        if lines[-1] and len(lines[-1] + member) > _WIDTH - (16 if len(lines) > 1 else 28):
            lines.append("")
        lines[-1] += member
    return "{" + f"\n{_INDENT}".join(map(str.rstrip, lines)).removesuffix(",") + "}"
