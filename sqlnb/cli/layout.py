"""The options that say which files to read, and how they are laid out."""

import glob
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from sqlnb import formats
from sqlnb.cli.options import one_of
from sqlnb.cli.terminal import say
from sqlnb.errors import InputError


@dataclass
class Layout:
    text_columns: Annotated[
        list[str] | None,
        Option(
            "--text-column",
            help="The column of texts (in a file, also by position); repeat to join.",
        ),
    ] = None
    field_columns: Annotated[
        list[str] | None,
        Option("--field-column", help="A column of categories or numbers; may be repeated."),
    ] = None
    label_column: Annotated[str | None, Option(help="The column of labels.")] = None
    label_separator: Annotated[
        str | None,
        Option(help="What parts several labels in a cell; by default the first of | ; , found."),
    ] = None
    format: Annotated[str | None, one_of(formats.FORMATS, "By default found out.")] = None
    encoding: Annotated[str | None, Option(help="Such as cp1252; by default found out.")] = None
    delimiter: Annotated[str | None, Option(help="One character, or 'tab'.")] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet, by name or position.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the columns have names.")
    ] = None

    def hints(self, **more: Any) -> formats.Hints:
        given = {name: value for name, value in (asdict(self) | more).items() if value is not None}
        try:
            return formats.Hints(**given)
        except InputError as error:
            raise BadParameter(str(error)) from None

    def examples(self, paths: list[str], **more: Any) -> "formats.Examples":
        """`more` are further `Hints`, such as the `fields` and `multilabel` of the model."""
        return formats.Examples(paths, self.hints(**more), say)


def input_paths(paths: list[str] | None, texts: list[str] | None = None) -> list[str]:
    if not paths and not texts and sys.stdin.isatty():
        raise BadParameter("give a file or a folder, or pipe documents in.")
    if sys.platform == "win32" and paths:  # its shells leave patterns to the program
        return [found for path in paths for found in _matches(path)]
    return paths or ([] if texts else ["-"])


def _matches(pattern: str) -> list[str]:
    return [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern)) or [pattern]  # noqa: PTH207
