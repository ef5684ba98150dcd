import gzip
import io
import json

import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, json_lines

RECORDS = [{"text": "café", "label": 42.0}, {"label": True, "text": "two", "more": [1]}]
LINES = "\n\n".join(map(json.dumps, RECORDS))


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps({"count": 2, "data": RECORDS}),
        json.dumps({"data": RECORDS}, indent=2),
    ],
)
def test_every_layout_under_every_name(read, content, name):
    assert read(content, name) == [("café", "42"), ("two", "true")]


def test_what_python_and_cut_tweets_leave_in_json(read):
    content = '{"text": "hi \\ud83d", "label": ["a"], "score": NaN}\n{"text": NaN, "label": "b"}'
    assert read(content, "a.jsonl") == [("hi \ud83d", "a"), ("", "b")]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ("7", "must be an object"),
        ('{"text": "a", "label": ["x", "y"]}', "one label"),
        ('{"text": {"a": 1}, "label": "x"}', "--text-column"),
        ("[" * 100_000 + "]" * 100_000, "nested"),
    ],
    ids=range(5),
)
def test_a_broken_record_names_its_line(read, record, cause):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 4: .*{cause}"):
        read(f"{LINES}\n{record}\n", "a.jsonl")


def test_a_long_id_is_read_exactly_or_refused(save, read):
    path = save("a.jsonl", json.dumps({"id": 10**30 + 1, "text": "a", "label": "b"}))
    assert [e.id for e in Examples([path], Hints(id_column="id"))] == [str(10**30 + 1)]
    with pytest.raises(InputError, match="exact number"):
        read(json.dumps({"id": 1e30, "text": "a", "label": "b"}), "a.jsonl", id_column="id")


def test_json_lines_numbers_lines_or_the_items_of_an_array(save):
    assert list(json_lines(save("a", '{}\n\n{"a": 2}\n'))) == [(1, {}), (3, {"a": 2})]
    packed = io.BytesIO(gzip.compress(b'[{"a": 1},\n{"a": 2}]'))
    assert list(json_lines(packed)) == [(1, {"a": 1}), (2, {"a": 2})]
    assert not packed.closed
