import csv
import gzip
import json
import os
import pty
import subprocess
import sys
from datetime import date

import openpyxl
import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, Rows, atomic_file, write_answers, write_table

ADDED = ["predicted_label", "probability"]


def label_rows(path, output):
    rows = Rows(path)
    with write_answers(output, rows, ADDED) as write:
        for number, row, text in rows:
            write(number, row, ["spam", 0.75] if text else [None, None])
    return output


def cells(path, delimiter=","):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path, data_only=True).active.values]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else delimiter))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_every_row_comes_back_in_order(save, tmp_path, name):
    path = save("in.csv", ',text,Probability\n1,"a\r""b"",\tc",x\n2,,y\n3,short\n')
    assert cells(label_rows(path, tmp_path / name)) == [
        ["", "text", "Probability", "predicted_label", "probability_2"],
        ["1", 'a\r"b",\tc', "x", "spam", "0.75"],
        ["2", "", "y", "", ""],
        ["3", "short", "", "spam", "0.75"],
    ]


def test_formulas_stay_text_and_numbers_numbers(save, tmp_path):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =A1"]
    others = ["007", "4111111111111111", "-1.234,50 €", "<r>&</r> "]
    path = save("in.csv", "text;n\n" + "".join(f"{text};-4.25\n" for text in formulas + others))
    rows = cells(label_rows(path, tmp_path / "out.csv"), ";")[1:]
    assert [row[0] for row in rows] == ["'" + text for text in formulas] + others
    assert {row[1] for row in rows} == {"-4.25"}
    rows = cells(label_rows(path, tmp_path / "out.xlsx"))[1:]
    assert rows == [[text, -4.25, "spam", 0.75] for text in formulas + others]


def test_semicolons_and_decimal_commas_go_back_as_they_came(save, tmp_path):
    lines = ["Tag;Text;Betrag;Nr", "31.03.2026;Bäcker;-1.234,50;1.234"]
    path = save("in.csv", "\n".join(lines).encode("cp1252"))
    written = label_rows(path, tmp_path / "out.csv")
    assert written.read_text("utf-8").startswith("\ufeffTag;Text;")
    assert cells(written, ";")[1] == [*lines[1].split(";"), "spam", "0,75"]
    [_, row] = cells(label_rows(path, tmp_path / "out.xlsx"))
    assert row == ["31.03.2026", "Bäcker", -1234.5, "1.234", "spam", 0.75]


def test_a_workbook_keeps_its_types(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "day", "n", "code", "done"])
    book.active.append(["<r>&</r>", date(2026, 3, 31), 42, "42", True])
    book.save(tmp_path / "in.xlsx")
    [_, row] = cells(label_rows(tmp_path / "in.xlsx", tmp_path / "out.xlsx"))
    assert [row[0].strip(), row[1].date(), *row[2:5]] == [
        "<r>&</r>",
        date(2026, 3, 31),
        42,
        "42",
        True,
    ]
    written = label_rows(tmp_path / "in.xlsx", tmp_path / "out.csv").read_text("utf-8")
    assert written.startswith("\ufefftext,") and ",2026-03-31,42,42,true," in written


def test_json_keeps_its_keys_even_those_that_come_late(save, tmp_path):
    late = {"text": "hi \ud83d", "probability": {"a": [1]}}
    path = save("in.jsonl", '{"text": "a"}\n' * 1000 + json.dumps(late))
    last = label_rows(path, tmp_path / "out.jsonl").read_text().splitlines()[-1]
    assert json.loads(last) == {**late, "predicted_label": "spam", "probability_2": 0.75}
    with pytest.raises(InputError, match=r"'probability'.*\.jsonl"):
        label_rows(path, tmp_path / "out.csv")


def test_plain_text_has_a_row_a_line(save):
    rows = Rows(save("in.txt", "a message, then more\n\nthree, four\n"))
    assert [text for _, _, text in rows] == ["a message, then more", "", "three, four"]


def test_a_folder_has_a_row_a_document(save, tmp_path):
    first, second = save("in/a.txt", "one\ntwo"), save("in/b/c.eml", "Subject: Hi\n\nthere")
    assert cells(label_rows(tmp_path / "in", tmp_path / "out.csv")) == [
        ["file", "record", "subject", *ADDED],
        [str(first), "1", "", "spam", "0.75"],
        [str(second), "1", "Hi", "spam", "0.75"],
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("link.csv", "is the input"),
        ("out.pdf", "must end in"),
        ("out.xlsx.gz", "compressed already"),
        ("gone/out.csv", "Cannot write"),
        ("old.xlsx", "Row 2 does not fit"),
        ("old.csv", "line 1503"),
    ],
)
def test_a_failure_leaves_everything_as_it_was(save, tmp_path, name, cause):
    path = save("in.csv", f"text,n\n{'long ' * 9999},1\n" + "a,1\n" * 1500 + "a,1,2\n")
    (tmp_path / "link.csv").symlink_to(path)
    save("old.csv", "old")
    save("old.xlsx", "old")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        label_rows(path, tmp_path / name)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_replaced_file_stays_private_and_gz_is_gzipped(save):
    path = save("model.gz", "old")
    path.chmod(0o600)
    with atomic_file(path) as file:
        file.write(b"new")
    assert (gzip.decompress(path.read_bytes()), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_standard_output_is_json_for_json(save, capfd):
    label_rows(save("in.json", '[{"text": "é"}]'), None)
    assert capfd.readouterr().out == '{"text":"é","predicted_label":"spam","probability":0.75}\n'


def test_control_characters_do_not_reach_a_terminal(save):
    code = """import sys, sqlnb.formats as formats
rows = formats.Rows(sys.argv[1])
with formats.write_answers(None, rows, ["label", "p"]) as write:
    [write(1, row, ["a", 1.0]) for _, row, _ in rows]"""
    screen, terminal = pty.openpty()
    path = save("in.txt", "\x1b[2J \x9b")
    subprocess.run([sys.executable, "-c", code, path], stdout=terminal, check=True)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert rb"\u001b[2J \u009b,a,1" in shown


@pytest.mark.parametrize("extra", ["", ',"half":"\\ud83d"'])
def test_json_numbers_come_back_as_they_were_spelled(save, tmp_path, extra):
    record = '{"text":"a","n":12345678901234567890123,"m":[12.50,1e400],"x":0.1000000000000000055'
    path = save("in.jsonl", record + extra + "}")
    assert label_rows(path, tmp_path / "out.jsonl").read_text().startswith(record + extra + ",")
    assert cells(label_rows(path, tmp_path / "out.csv"))[1][1:4] == [
        "12345678901234567890123",
        "[12.50,1e400]",
        "0.1000000000000000055",
    ]


def test_a_table_of_ones_own_keeps_labels_apart_and_formulas_text(tmp_path):
    with write_table(tmp_path / "a.csv", ["text", "labels"]) as write:
        write(["=1+1", ("a", "b")])
        write(["two", ("a, b", "c")])
    assert [e[:2] for e in Examples([tmp_path / "a.csv"], Hints(multilabel=True))] == [
        ("'=1+1", ("a", "b")),
        ("two", ("a, b", "c")),
    ]


def test_the_file_on_standard_input_is_not_written_over(save):
    path = save("in.csv", "text\nhello\n")
    code = "import sys, sqlnb.formats as f; sys.exit(not f.Rows('-').reads(sys.argv[1]))"
    with path.open() as file:
        assert subprocess.run([sys.executable, "-c", code, path], stdin=file).returncode == 0


@pytest.mark.parametrize("number", ["98765432109876543210", "12.50"])
def test_a_json_number_is_exact_after_lines_that_had_none(save, tmp_path, number):
    path = save("in.jsonl", f'{{"text":"a","n":1}}\n{{"text":"b","n":{number}}}\n{{"text":"c"}}')
    assert [row[1] for row in cells(label_rows(path, tmp_path / "out.csv"))[1:]] == [
        "1",
        number,
        "",
    ]
