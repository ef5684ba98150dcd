"""Make commands of plain functions: shared groups of options, and the one error boundary."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import is_dataclass
from typing import Annotated, Any, get_args

import typer
from typer.models import OptionInfo

from sqlnb.cli.options import Target
from sqlnb.cli.terminal import discard_output, say
from sqlnb.errors import Error, NoModelError


def register(
    app: typer.Typer,
    *functions: Callable[..., None],
    name: str = "",
    as_default: bool = False,
    **more: Any,
) -> None:
    for function in functions:
        if as_default:
            app.callback(invoke_without_command=True)(_as_command(function))
        else:
            app.command(name or function.__name__.rstrip("_"), **more)(_as_command(function))


def _as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter that is a dataclass into one option for each of its fields."""
    own: list[inspect.Parameter] = []
    shared: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            fields = inspect.signature(parameter.annotation).parameters
            groups[name] = parameter.annotation, list(fields)
            shared = [*fields.values(), *shared]
        else:
            own.append(parameter)

    def command(**values: Any) -> None:
        for name, (group, fields) in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields})
        with _one_message(values.get("target")):
            function(**values)
            sys.stdout.flush()

    parameters = [_with_named_value(p).replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared)]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = function.__doc__
    return command


def _with_named_value(parameter: inspect.Parameter) -> inspect.Parameter:
    """So that the help says `--text-column COLUMN`, where Typer would show a Python type."""
    match get_args(parameter.annotation):
        case (kind, OptionInfo(metavar=None) as shared) if kind not in (bool, bool | None):
            option = copy(shared)
            name = shared.default if isinstance(shared.default, str) else parameter.name
            option.metavar = re.split("[-_]", name)[-1].upper()
            return parameter.replace(annotation=Annotated[kind, option])
    return parameter


@contextmanager
def _one_message(target: Target | None) -> Iterator[None]:
    try:
        yield
    except (Error, OSError, BrokenExecutor) as error:
        if isinstance(error, OSError):
            discard_output()
        if isinstance(error, BrokenPipeError):
            raise typer.Exit from None
        message = f"Error: {error}"
        if isinstance(error, NoModelError) and target:
            with suppress(Error):
                message += f" {target.known_models()}"
        say(message)
        raise typer.Exit(1) from None
