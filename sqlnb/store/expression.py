"""SQL text that Python's arithmetic builds, so that a formula can be run on columns."""

from typing import TypeAlias

Operand: TypeAlias = "Sql | float"
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2}
_ATOM = 3


class Sql:
    def __init__(self, text: str, binding: int = _ATOM) -> None:
        self.text, self.binding = text, binding

    def __str__(self) -> str:
        return self.text

    def __add__(self, other: Operand) -> "Sql":
        return self if other == 0 else _infix(self, "+", other)

    def __radd__(self, other: Operand) -> "Sql":
        return self if other == 0 else _infix(other, "+", self)

    def __sub__(self, other: Operand) -> "Sql":
        return _infix(self, "-", other)

    def __rsub__(self, other: Operand) -> "Sql":
        return _infix(other, "-", self)

    def __mul__(self, other: Operand) -> "Sql":
        return self if other == 1 else _infix(self, "*", other)

    def __rmul__(self, other: Operand) -> "Sql":
        return self if other == 1 else _infix(other, "*", self)

    def __truediv__(self, other: Operand) -> "Sql":
        return self if other == 1 else _infix(self, "/", other)

    def __neg__(self) -> "Sql":
        return Sql(f"-{_within(self, _ATOM)}")

    def __abs__(self) -> "Sql":
        return Sql(f"abs({self})")


def _infix(left: Operand, operator: str, right: Operand) -> Sql:
    binding = _BINDING[operator]
    is_ordered = operator in "-/"
    return Sql(
        f"{_within(left, binding)} {operator} {_within(right, binding + is_ordered)}", binding
    )


def _within(operand: Operand, binding: int) -> str:
    return (
        f"({operand})" if isinstance(operand, Sql) and operand.binding < binding else f"{operand}"
    )
