"""Spreadsheets: xlsx, xls and ods."""

import io
from typing import TYPE_CHECKING, Any

from sqlnb.errors import InputError
from sqlnb.formats.header import MAX_PREAMBLE, grid_table
from sqlnb.formats.names import LABELS, TEXTS, fold, look_up
from sqlnb.formats.options import Options
from sqlnb.formats.source import Source
from sqlnb.formats.table import Table

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

Sheet = list[tuple[int, list[Any]]]


def read_workbook(source: Source, options: Options) -> Table:
    """Read the asked-for sheet, else the first with familiar column names, else the longest."""
    sheets = _visible_sheets(source, options.sheet)
    if not sheets:
        return Table([], iter(()))
    asked = {fold(column) for column in options.columns}

    def familiarity(name: str) -> int:
        rows = [{fold(str(cell)) for cell in cells} for _, cells in sheets[name][:MAX_PREAMBLE]]
        return max(2 * len(row & asked) + bool(row & TEXTS) + bool(row & LABELS) for row in rows)

    name = max(sheets, key=familiarity)
    if familiarity(name) < 2:
        name = max(sheets, key=lambda name: len(sheets[name]))
    table = grid_table(iter(sheets.pop(name)), source, options, unit="row")
    if sheets:
        others = ", ".join(map(repr, sheets))
        table.remarks.insert(0, f"sheet {name!r} only, not {others} (choose with --sheet)")
    return table


def _visible_sheets(source: Source, asked: str | int | None) -> dict[str, Sheet]:
    """Those that hold anything, as their rows that do; only one, if one is asked for."""
    import zipfile

    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with source.binary() as file:
        data = file.read()
    sheets = {}
    try:
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                expanded = sum(member.file_size for member in archive.infolist())
            source.check_expansion(expanded, len(data))
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
                and sheet.visible == SheetVisibleEnum.Visible
            ]
            for name in names if asked is None else [_sheet_named(source, str(asked), names)]:
                sheets[name] = _filled_rows(workbook, name)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zipfile and calamine have many ways to say "damaged"
        raise source.error(
            f"This is not a workbook that can be read ({error}). "
            "Save it again as xlsx with no password, or give the right --format."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _sheet_named(source: Source, asked: str, names: list[str]) -> str:
    if (found := look_up(asked, names)) is None:
        listed = ", ".join(f"{position} {name!r}" for position, name in enumerate(names[:30], 1))
        raise source.error(
            f"There is no sheet {asked!r}. The sheets are {listed}. Choose with --sheet."
        )
    return found


def _filled_rows(workbook: "CalamineWorkbook", name: str) -> Sheet:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return [
        (number, [*map(_whole, cells)])
        for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1)
        if cells.count("") < len(cells) and any(str(cell).strip() for cell in cells)
    ]


def _whole(cell: Any) -> Any:
    """A sheet stores 42 as 42.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
