import json
import sys
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, Rows, write_answers, write_table


def original(path, size=1200):
    table = pa.table(
        {
            "about": [{"body": f"text {n}"} for n in range(size)],
            "label": pa.array(["a", "b"] * (size // 2)).dictionary_encode(),
            "sum": pa.array([Decimal("12.50")] * size, pa.decimal128(9, 2)),
            "at": pa.array(range(size), pa.timestamp("ms", "UTC")),
        }
    )
    pq.write_table(table, path, row_group_size=700)
    return pq.read_table(path)


def answer(path, output):
    rows = Rows(path)
    with write_answers(output, rows, ["guess"]) as write:
        for number, row, text in rows:
            write(number, row, [text if number > 1000 else None])
    return output


def test_it_is_read_under_any_name(tmp_path):
    original(tmp_path / "part-0")
    examples = list(Examples([tmp_path / "part-0"], Hints(field_columns=["sum"])))
    assert (len(examples), examples[-1].text.text, examples[-1].label) == (1200, "text 1199", "b")


def test_its_columns_come_back_with_their_types(tmp_path):
    before = original(tmp_path / "in.parquet")
    after = pq.read_table(answer(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert after.schema.remove(4) == before.schema
    assert after.drop_columns("guess").to_pylist() == before.to_pylist()
    assert after["guess"].to_pylist()[999:1001] == [None, "text 1000"]
    first = answer(tmp_path / "in.parquet", tmp_path / "out.jsonl").read_text().splitlines()[0]
    assert '"sum":12.50,' in first and json.loads(first)["about"] == {"body": "text 0"}


def test_a_columns_type_suits_all_of_its_cells(tmp_path):
    with write_table(tmp_path / "a.parquet", list("abcde")) as write:
        for _ in range(600):
            write([1, 1, date(2026, 3, 31), (), 1])
        write([1.5, "x", "", ("a", "b"), 10**20])
    rows = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert list(rows[0].values()) == [1, "1", date(2026, 3, 31), [], "1"]
    assert list(rows[-1].values()) == [1.5, "x", None, ["a", "b"], str(10**20)]


def test_a_damaged_file_and_a_missing_extra_are_named(tmp_path, read, monkeypatch):
    original(tmp_path / "a")
    with pytest.raises(InputError, match="not a Parquet file"):
        read((tmp_path / "a").read_bytes()[:-9], "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"\[parquet\]"):
        list(Examples([tmp_path / "a"]))


def test_the_limit_on_expansion(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlnb.formats.input_file.FREE_EXPANSION", 1_000_000)
    pq.write_table(pa.table({"text": ["word " * 1000] * 1000}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="expands to over"):
        list(Rows(tmp_path / "a.parquet"))


def test_half_an_emoji_in_a_key_or_a_list(save, tmp_path):
    answer(save("a.jsonl", r'{"text": "a", "\ud800": ["\ud800"]}'), tmp_path / "b.parquet")
    assert pq.read_table(tmp_path / "b.parquet").to_pylist()[0][r"\ud800"] == r'["\ud800"]'
