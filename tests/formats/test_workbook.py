import io
import re
import sys
import zipfile

import openpyxl
import pytest
import xlsxwriter

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, Rows, write_answers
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


def bomb(kind, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", "label"])
        if kind == "stray cell":
            sheet.write("CQ1048576", "x")
        for row in range(1, 201 if kind == "shared text" else 2):
            sheet.write_row(row, 0, ["word " * 6400] * 100)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
@pytest.mark.parametrize("kind", ["stray cell", "shared text"])
def test_a_small_workbook_cannot_take_gigabytes(tmp_path, kind):
    bomb(kind, tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="limit of 350 MB"):
        list(Examples([tmp_path / "a.xlsx"]))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_limit_holds_for_all_sheets_together(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlnb.formats.read.workbook.FREE_MEMORY", 60_000_000)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for _ in range(25):
            book.add_worksheet().write_column(0, 0, ["text", *["word " * 6400] * 100])
    assert len(list(Rows(tmp_path / "a.xlsx", Hints(sheet=2)))) == 100
    with pytest.raises(InputError, match="limit of 60 MB"):
        Rows(tmp_path / "a.xlsx")


def answer(path, output, label="=spam & <eggs>"):
    rows = Rows(path)
    with write_answers(output, rows, ["guess", "p"]) as write:
        for number, row, _ in rows:
            write(number, row, [label, 0.75])
    return output


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def accounts(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("Notes").insert_chart("B2", chart := book.add_chart({"type": "bar"}))
        chart.add_series({"values": "=Data!$C$4:$C$5"})
        sheet, share = book.add_worksheet("Data"), book.add_format({"num_format": "0%"})
        sheet.write("B1", "March")
        sheet.write_row("B3", ["text", "share", "team"], book.add_format({"bold": True}))
        for row, result in (4, "billing"), (6, "#DIV/0!"):
            sheet.write(f"B{row}", "my card")
            sheet.write(f"C{row}", 0.25, share)
            sheet.write_formula(f"D{row}", f"=C{row}/0", None, result)
            sheet.write_blank(f"E{row}", None, share)
    return tmp_path / "in.xlsx"


def test_a_workbook_comes_back_whole(accounts, tmp_path):
    output = answer(accounts, tmp_path / "out.xlsx")
    before, after = members(accounts), members(output)
    assert [name for name in before if before[name] != after[name]] == ["xl/worksheets/sheet2.xml"]
    sheet = openpyxl.load_workbook(output)["Data"]
    assert [cell.value for cell in sheet[6]] == [
        None,
        "my card",
        0.25,
        "=C6/0",
        "=spam & <eggs>",
        0.75,
    ]
    assert (sheet["C4"].number_format, sheet["E4"].data_type, sheet["F3"].font.b) == (
        "0%",
        "s",
        True,
    )
    results = list(openpyxl.load_workbook(output, read_only=True, data_only=True)["Data"].values)
    assert (results[2][4:], results[3][3], results[0][1]) == (("guess", "p"), "billing", "March")
    assert ",#DIV/0!," in answer(accounts, tmp_path / "out.csv").read_text("utf-8")


def test_a_formula_without_a_result_is_not_written_over(save, tmp_path):
    path = save("in.xlsx", workbook(A=[["text"], ["my card", "=1+1"]]))
    sheet = openpyxl.load_workbook(answer(path, tmp_path / "out.xlsx", "a"))["A"]
    assert list(sheet.values) == [("text", None, "guess", "p"), ("my card", "=1+1", "a", 0.75)]


def test_a_sheet_whose_xml_has_prefixes_and_no_places(save, tmp_path):
    parts = members(save("plain.xlsx", workbook(A=[["text", "n"], ["my card", 1]])))
    xml = re.sub(rb' r="\w+"', b"", parts["xl/worksheets/sheet2.xml"]).replace(
        b"xmlns=", b"xmlns:x="
    )
    parts["xl/worksheets/sheet2.xml"] = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml)
    with zipfile.ZipFile(tmp_path / "in.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    sheet = openpyxl.load_workbook(answer(tmp_path / "in.xlsx", tmp_path / "out.xlsx", "a"))["A"]
    assert list(sheet.values) == [("text", "n", "guess", "p"), ("my card", 1, "a", 0.75)]


def test_a_label_that_xml_cannot_hold_is_escaped(accounts, tmp_path):
    output = answer(accounts, tmp_path / "out.xlsx", "a\x1b_x0041_")
    assert [row["guess"] for _, row, _ in Rows(output)] == ["a\x1b_x0041_"] * 2


def test_macros_are_kept_only_under_their_own_extension(accounts, tmp_path):
    parts = members(accounts)
    plain = b"openxmlformats-officedocument.spreadsheetml.sheet.main"
    types = parts["[Content_Types].xml"].replace(plain, b"ms-excel.sheet.macroEnabled.main")
    with zipfile.ZipFile(path := tmp_path / "in.xlsm", "w") as archive:
        for name, content in (parts | {"[Content_Types].xml": types}).items():
            archive.writestr(name, content)
    assert members(answer(path, tmp_path / "out.xlsm")).keys() == parts.keys()
    assert b"macro" not in members(answer(path, tmp_path / "out.xlsx"))["[Content_Types].xml"]


def test_another_zip_archive_is_named(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("tickets.csv", "text,label\n")
    with pytest.raises(InputError, match="zip archive"):
        read(file.getvalue(), "tickets.zip")


def copied(path):
    rows = Rows(path)
    with write_answers(path.with_name("copy.xlsx"), rows, ["guess"]) as write:
        for number, row, _ in rows:
            write(number, row, ["x"])
    return openpyxl.load_workbook(path.with_name("copy.xlsx"))["Tickets"]


def test_no_answer_is_hidden_in_a_merged_range(save):
    book = openpyxl.load_workbook(path := save("a.xlsx", workbook(Tickets=TICKETS)))
    for cells in "A1:K1", "C4:E4":
        book["Tickets"].merge_cells(cells)
    book.save(path)
    assert [cell.value for cell in copied(path)["F"][2:]] == ["guess", "x", "x"]


def test_damage_that_only_a_copy_meets_is_named(save):
    data = workbook(Tickets=TICKETS)
    at = zipfile.ZipFile(io.BytesIO(data)).getinfo("docProps/app.xml").header_offset + 60
    with pytest.raises(InputError, match="cannot be copied"):
        copied(save("a.xlsx", data[:at] + bytes(20) + data[at + 20 :]))
