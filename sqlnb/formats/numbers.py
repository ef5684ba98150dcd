"""Numbers as a CSV spells them: 1234.50, or where a comma marks decimals, 1.234,50."""

import re
from typing import Any

from sqlnb.formats.table import Table

_WITH_POINT = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_WITH_COMMA = r"-?(?:0|[1-9][0-9]*)(?:,[0-9]+)?|-?[1-9][0-9]{0,2}(?:\.[0-9]{3})+,[0-9]+"


def has_decimal_comma(table: Table) -> bool:
    """As most of its amounts have it. With none, semicolons tell, as they stand in for commas."""
    if table.delimiter is None:
        return False
    amount = re.compile(r"[+-]?[0-9.,']*[0-9]([.,])[0-9]{1,2}(?: ?[€$£]| [A-Z]{3})?").fullmatch
    cells = (cell for row in table.sample for cell in row.values() if len(cell) < 30)
    marks = [found[1] for found in map(amount, cells) if found and found[0].count(found[1]) == 1]
    return marks.count(",") > marks.count(".") if marks else table.delimiter == ";"


def as_number(cell: Any, decimal_comma: bool) -> Any:
    """A CSV's "12.50" as a number; but "007" and a card's 16 digits would lose by it."""
    spelling = _WITH_COMMA if decimal_comma else _WITH_POINT
    if not (isinstance(cell, str) and len(cell) <= 15 and re.fullmatch(spelling, cell)):
        return cell
    return float(cell.replace(".", "").replace(",", ".") if decimal_comma else cell)
