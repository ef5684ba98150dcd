import gzip
import subprocess
import sys
import tracemalloc

import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples, is_data_file
from sqlnb.formats.input_file import FREE_EXPANSION
from sqlnb.values import MAX_DOCUMENT


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("It’s £5 at the café", "cp1252"),
        ("win £100 now", "cp1252"),
        ("voilà ma carte", "cp1252"),
        ("gdzie jest moja karta płatnicza", "cp1250"),
        ("где моя карта", "cp1251"),
        ("カードが届きません", "shift_jis"),
        ("カードが届きません", "iso2022_jp"),
        ("很快，好吃，味道足", "gbk"),
        ("café 猫", "utf-16"),
        ("plain words", "utf-16-le"),
    ],
)
def test_short_files_in_other_encodings(read, text, encoding):
    assert read(f"text,label\n{text},a\n".encode(encoding)) == [(text, "a")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_after_a_megabyte(read, encoding):
    content = "text,label\n" + f"{'plain words ' * 50},a\n" * 2000 + "crème brûlée,b\n"
    assert read(content.encode(encoding))[-1] == ("crème brûlée", "b")


def test_a_stray_byte_in_utf8_is_reported(read):
    with pytest.raises(InputError, match=r"line 5: .*--encoding"):
        read(("text,label\n" + "não há cartão,a\n" * 3).encode() + b"caf\xe9,a\n")


def test_a_given_encoding_is_obeyed(read):
    assert read("text,label\nŁ5,a\n".encode("cp1250"), encoding="cp1250") == [("Ł5", "a")]
    assert read('\ufeff{"text": "é", "label": "a"}', "a.jsonl", encoding="UTF8") == [("é", "a")]


def test_a_picture_is_not_a_document(read):
    with pytest.raises(InputError, match=r"cat\.png: This is not text"):
        read(b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "cat.png", label="a")


def test_gzip_and_a_download_that_was_cut_off(read):
    packed = gzip.compress(b"text,label\nhello,a\n")
    assert read(packed, "a.CSV.gz") == [("hello", "a")]
    with pytest.raises(InputError, match="cut off"):
        read(packed[:-10], "a.csv.gz")


def test_the_limit_on_expansion(read):
    with pytest.raises(InputError, match="expands to over"):
        read(gzip.compress(b"\n" * (FREE_EXPANSION // 100)) * 101, "a.csv.gz")


@pytest.mark.parametrize(
    ("name", "layout"), [("a.txt", "%s"), ("a.csv", "text\n%s"), ("a.jsonl", '{"text": "%s"}')]
)
def test_the_limit_on_a_document(read, name, layout):
    with pytest.raises(InputError, match=f"{name}.*{MAX_DOCUMENT:,}"):
        read(layout % ("x" * (MAX_DOCUMENT + 1)), name, label="a")


def test_a_missing_file_is_refused_before_any_is_read(save, tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        Examples([save("a.csv", "text,label\n"), tmp_path / "gone.csv"])


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("a.csv", "text,label\n", "%s,a\n"), ("a.jsonl", "", '{"text": "%s", "label": "a"}\n')],
)
def test_rows_stream_in_the_same_memory_and_show_progress(save, name, header, row):
    peaks = []
    for rows in (2000, 20_000):
        examples = Examples([save(name, header + row % ("word " * 40) * rows)])
        tracemalloc.start()
        shares = [examples.progress for n, _ in enumerate(examples) if n == rows * 3 // 4]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert shares == [pytest.approx(0.75, abs=0.1)]
    assert peaks[1] < 1.5 * peaks[0]


def python(code):
    command = [
        sys.executable,
        "-u",
        "-c",
        f"from sqlnb.formats import Examples, Hints, piped_documents\n{code}",
    ]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0)


@pytest.mark.parametrize(
    ("label", "sent", "expected"),
    [
        ("x", b"a,b\n\nc\n", b"[('a,b', 'x'), ('c', 'x')]"),
        (None, gzip.compress(b"text,label\nhi,y\n"), b"[('hi', 'y')]"),
    ],
)
def test_standard_input_is_lines_with_a_label_and_a_table_without(label, sent, expected):
    with python(f"print([e[:2] for e in Examples(['-'], Hints(label={label!r}))])") as process:
        assert process.communicate(sent)[0].strip() == expected


def test_lines_are_handed_on_as_they_arrive():
    with python("for lines in piped_documents(Hints()): print(ascii(lines))") as process:
        process.stdin.write(b"one\r\n\ncaf\xc3")
        assert process.stdout.readline() == b"['one', '']\n"
        assert process.communicate(b"\xa9")[0] == b"['caf\\xe9']\n"


def test_a_file_name_is_told_from_a_text(save, tmp_path, monkeypatch):
    for name in ("tickets.csv", "a.jsonl.gz", "tests/notes", "hello"):
        save(name, "")
    monkeypatch.chdir(tmp_path)
    assert all(map(is_data_file, ["tickets.csv", "a.jsonl.gz", "tests/notes"]))
    texts = ["tests", "hello", "gone.csv", "", ".", "/", "a/\0.csv", "x" * 9999 + ".csv", "\ud800/"]
    assert not any(map(is_data_file, texts))
