import io
import zipfile

import openpyxl
import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples
from sqlnb.formats.input_file import FREE_EXPANSION

TICKETS = [["Tickets"], [], [None, "Text", "Label"], [None, "my card", 42], [None, 7.0, 1.5]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_the_sheet_with_the_table_is_read_and_the_others_named(save):
    said = []
    path = save("a.xlsx", workbook(Notes=[["a note"]] * 9, Tickets=TICKETS))
    examples = Examples([path], notify=said.append)
    assert [example[:2] for example in examples] == [("my card", "42"), ("7", "1.5")]
    assert "sheet 'Tickets' only, not 'Notes'" in said[0]


def test_an_error_names_the_row(read):
    with pytest.raises(InputError, match="row 6: The label"):
        read(workbook(A=[[], *TICKETS[:4], [None, "hi", "x" * 501]]), "a.xlsx")


def test_a_damaged_workbook(read):
    with pytest.raises(InputError, match="not a workbook"):
        read(workbook(A=TICKETS)[:-100], "a.xlsx")


def test_a_sheet_of_billions_of_empty_cells_is_refused(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "corner"
    book.save(file)
    with pytest.raises(InputError, match="limit"):
        read(file.getvalue(), "a.xlsx")


def test_the_limit_on_expansion(read):
    file = io.BytesIO(workbook(A=TICKETS))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("padding", "")
        archive.getinfo("padding").file_size = FREE_EXPANSION + 1
    with pytest.raises(InputError, match="expands to over"):
        read(file.getvalue(), "a.xlsx")


@pytest.mark.parametrize("sheet", ["April", "april", "3", 3])
def test_a_sheet_is_chosen_by_name_or_position(read, sheet):
    content = workbook(March=TICKETS, April=[["text", "label"], ["a refund", "billing"]])
    assert read(content, "a.xlsx", sheet=sheet) == [("a refund", "billing")]


def test_a_sheet_that_is_not_there(read):
    with pytest.raises(InputError, match=r"no sheet '0'.* 1 'Sheet', 2 'March'.*--sheet"):
        read(workbook(March=TICKETS), "a.xlsx", sheet=0)
    with pytest.raises(InputError, match=r"not a workbook.*--sheet"):
        read("text,label\nhi,a\n", sheet="March")
