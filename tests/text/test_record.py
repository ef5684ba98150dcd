"""Records: one value gives the same tokens wherever it comes from."""

import enum
import json
import pickle
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import execute

import sqlnb
from sqlnb import Record
from sqlnb.text.record import as_stored, digest, from_columns, from_stored, size_of
from sqlnb.text.tokenizers import TOKENIZERS

KEY = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")
Colour = enum.Enum("Colour", {"RED": 1})
Size = enum.StrEnum("Size", {"LARGE": "xl"})


def shown(value, name="standard"):
    tokenizer = TOKENIZERS[name]
    return list(map(tokenizer.show, tokenizer.tokens(Record(x=value))))


ALIKE = [
    [-12.5, Decimal("-12.50"), "-12,50", " -12.50", "−12.5", "(12.50)", "12,50-", "-$12.50"],
    [12.3, np.float32(12.3), np.float64(12.3), "12,30 €", "+12.3", 12.1 + 0.2, "１２.３"],
    [1234.5, "1,234.50", "1.234,50", "1\u202f234,5", "1’234.50", "R$ 1.234,50"],
    [1234, 1234.0, "1,234", "1.234,00", np.int16(1234), Decimal("1.234E+3")],
    [1234567, "1.234.567", "12,34,567"],
    [0.125, "0,125", ".125"],
    [0.00001, "0.00001", "1E-05"],
    [True, 1, "true", "TRUE", "1", np.True_],
    [False, 0, "false", "0", -0.0, "0,00"],
    [None, "", " ", float("nan"), "NaN", Decimal("NaN"), pd.NA, pd.NaT, np.datetime64("NaT", "s")],
    [float("inf"), Decimal("Infinity")],
    [date(2026, 3, 31), "2026-03-31", datetime(2026, 3, 31), np.datetime64("2026-03-31")],
    [
        datetime(2026, 3, 31, 9, 30, tzinfo=UTC),
        datetime(2026, 3, 31, 11, 30, tzinfo=timezone(timedelta(hours=2))),
        pd.Timestamp("2026-03-31 09:30"),
        "2026-03-31 09:30:00.000000",
        "2026-03-31T09:30Z",
    ],
    [timedelta(minutes=2), 120],
    [KEY, str(KEY), str(KEY).upper(), KEY.hex, KEY.bytes],
    [Colour.RED, "RED", "red", np.str_("Red")],
    [Size.LARGE, "XL"],
    ["Visa  Gold", " visa\ngold"],
    [12345678901234567890, "12345678901234567890"],
    ["12345678901234567891"],
    ["007"],
    [7],
    ["1,23,4"],
    ["2026-13-45"],
    ["long " * 100 + "a"],
    ["long " * 100 + "b"],
    [10**5000],
    [Decimal("1e999999")],
]


@pytest.mark.parametrize("values", ALIKE, ids=range(len(ALIKE)))
def test_one_value_is_read_alike_from_anywhere(values):
    first, *others = (Record("a", x=value) for value in values)
    for other in [*others, from_stored(as_stored(first)), pickle.loads(pickle.dumps(first))]:
        assert (other, hash(other), digest(other)) == (first, hash(first), digest(first))
        assert shown(other.fields["x"]) == shown(values[0])


def test_different_values_are_told_apart():
    assert len({digest(Record("a", x=values[0])) for values in ALIKE}) == len(ALIKE)
    assert len({tuple(shown(values[0])) for values in ALIKE}) == len(ALIKE)


def test_the_tokens_of_each_kind_of_value():
    ranges = ["x from -8 to -16", "x from -8 to -22.6", "x from -8 to -64"]
    assert shown(-12.5) == ["x=-12.5", "x below 0", *ranges]
    assert shown(0.3)[2:] == ["x from 0.25 to 0.5", "x from 0.125 to 0.354", "x from 0.125 to 1"]
    assert shown("2026-03-31T09:30") == [
        "x on a Tuesday",
        "x on day 31",
        "x in month 3",
        "x in hour 9",
    ]
    assert shown("Visa", "words") == ["x=visa"]
    assert shown(4111111111111111) == ["x=4111111111111111"]
    assert shown(None) == []


@pytest.mark.parametrize("card", [4111111111111234, "4111 1111 1111 1234", "4111-1111-1111-1234"])
def test_masked_keeps_only_the_end_of_an_account_number(card):
    assert shown(card, "masked") == ["x=*1234"]
    assert shown(-12.5, "masked") == shown(-12.5)


@pytest.mark.parametrize(
    "value", [object(), [1], {"a": 1}, np.arange(2), "x" * 10_000_001], ids=type
)
def test_a_bad_value_names_its_field(value):
    with pytest.raises(sqlnb.InputError, match="The field 'amount'"):
        Record("a", amount=value)


def test_a_bad_text_or_name_is_refused():
    with pytest.raises(sqlnb.InputError, match="must be a string, not int"):
        Record(5)
    with pytest.raises(sqlnb.InputError, match="NUL"):
        Record("a", **{"a\0": 1})


def test_a_record_is_a_value():
    record = Record("a", b=1, text="c", **{"self": None, "": 2, "Amount (€)": 3})
    assert record.fields == {"b": 1, "text": "c", "self": None, "": 2, "Amount (€)": 3}
    assert eval(repr(record)) == record != Record("a")
    assert repr(Record(text="a", b=1.5)) == "Record('a', b=1.5)"
    assert Record(None, a=1, b=2) == Record(float("nan"), b=2, a=1)
    assert size_of(record) > size_of("a")
    with pytest.raises(AttributeError):
        record.text = "b"
    with pytest.raises(TypeError):
        record.fields["b"] = 2


def test_digests():
    assert digest("abc") == digest(Record("abc", a=None)) == "0e8ac6520eb9581512e372a3"
    documents = ["a", Record("a", a=1), Record("a", b=1), Record("b", a=1), {"a": 1}, {"a": 2}]
    assert len(set(map(digest, documents))) == len(documents)


def test_cells_become_one_document():
    assert from_columns(["a", None, 42.0, float("nan"), pd.NA, b"b"]) == "a\n\n42\n\n\nb"
    assert from_columns(["a"], {}) == "a"
    assert from_columns([None], {"text": 1}) == Record("", text=1)


def test_json_in_a_text_column_gives_its_keys_and_values():
    extra = {"note": "two\nlines é", "items": [{"n": 3}, None, np.array(["x", "y"])]}
    assert from_columns([extra, "payee"]) == "items\nn\n3\nx\ny\nnote\ntwo\nlines é\npayee"
    assert from_columns([{"order": 12345}]) == "order\n12345"


awkward = st.text(st.sampled_from("\\u0041\0\ud83d\ude00ß\u0301\n") | st.characters())
values = awkward | st.floats() | st.decimals() | st.integers() | st.datetimes() | st.none()


@settings(max_examples=200)
@given(awkward | st.builds(Record, awkward, a=values, text=values))
@example({"a b": 2})
@example(Record("\ud83d\ude00\\u0041", a="ß\u0301"))
def test_a_document_comes_back_from_storage(document):
    back = from_stored(json.loads(json.dumps(as_stored(document), allow_nan=False)))
    assert (back, digest(back)) == (document, digest(document))


def test_postgres_holds_any_stored_document(postgres):
    document = Record("a\0b\ud800", c="\0\udfff")
    query = "SELECT CAST(:document AS jsonb)"
    [(back,)] = execute(postgres, query, document=json.dumps(as_stored(document)))
    assert from_stored(back) == document


@pytest.mark.parametrize("tokenizer", ["standard", "pairs"])
def test_an_amount_decides_and_answers_by_itself(db, tokenizer):
    with sqlnb.Classifier(db, tokenizer=tokenizer) as nb:
        nb.train_many((Record("SHELL", amount=-n), "snacks") for n in (2.5, 4.2, 6))
        nb.train_many((Record("SHELL", amount=-n), "fuel") for n in (41, 55.1, 70))
        assert nb.classify(Record("SHELL", amount="-60,00")).label == "fuel"
        assert nb.classify(Record(amount=-3)).label == "snacks"
