"""Files as banks, trackers, surveys and annotation tools save them."""

import json

import pytest

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, Rows
from sqlnb.text.record import Record

PAIRS = [
    ("the parcel came a week late", "delivery"),
    ("you took the money twice", "billing"),
    ("it was left in the rain", "delivery"),
    ("there is a fee I never chose", "billing"),
]
TEXTS = [text for text, _ in PAIRS]


def lines(top, row):
    rows = (row.format(n=n, text=text, label=label) for n, (text, label) in enumerate(PAIRS, 1))
    return "\n".join([*top, *rows])


def objects(make):
    return json.dumps([make(text, label) for text, label in PAIRS])


IDS = ",".join(['"{""ImportId"":""QID""}"'] * 2)


@pytest.mark.parametrize(
    ("top", "row"),
    [
        (["How did it go for you?,What is this mainly about?"], "{text},{label}"),
        (["Please tell us what happened:,Area"], "{text},{label}"),
        (["Tell us about the problem you had,the team that should handle it"], "{text},{label}"),
        (["Q1,Q2", "How did it go for you?,What about?"], "{text},{label}"),
        (["text,tags,kind"], "{text},x{n},{label}"),
        (["Q1,Q2", "How did it go for you?,What about?", IDS], "{text},{label}"),
        (["V1,Q1,Q2", "ResponseID,How did it go?,What about?"], "R_{n}x,{text},{label}"),
        (["Respondent,Day,Why?,Area", ",,Open-Ended,Response"], "{n},1/{n}/26,{text},{label}"),
        ([*(f"Note {n}" for n in range(60)), "Wann,Wofür,Art"], "{n}.1.26,{text},{label}"),
        (
            [*(f"Key {n},a value" for n in range(30)), "Day,Memo,Sum,Tag"],
            "{n},{text},{n}.5,{label}",
        ),
        (["Date,Description,Category,Labels,Notes"], "1/{n}/26,{text},{label},,"),
        (["Date,Description,Amount,Category"], '1/{n}/26,{text},"-1,09{n}.14"\t,{label}'),
        (["Description,Amount,Category,"], '{text},"{n}.50" ,{label},CR'),
        (["'what','kind'"], "'{text}','{label}'"),
        (["What went wrong?,Which area?", "Open-Ended Response,Response"], "{text},{label}"),
        (["Q1,Q2", "Please describe your problem.,Please pick an area."], "{text},{label}"),
        (["text;label", "----;-----"], "{text};{label}"),
        (["Tag der Buchung;Zahlungsempfänger*in;Kategorie"], "{n}.1.26;{text};{label}"),
    ],
)
def test_a_table_is_read_with_no_options(read, top, row):
    assert read(lines(top, row)) == PAIRS


def test_a_row_of_questions_is_a_header_even_if_no_label_recurs(read):
    assert read("What went wrong?,Which area?\nmy card is lost,a\nwhere is it?,b\n")[0][1] == "a"


def test_a_first_row_that_may_be_data_is_not_dropped(read):
    with pytest.raises(InputError, match="--header or --no-header"):
        read(lines(["my password does not work,login"], "{text},{label}"))
    rare = lines(["id,text,label", "0,my password does not work,login"], "{n},{text},{label}")
    assert read(rare)[0][1] == read(rare.replace("\n0,", "\n,"))[0][1] == "login"


def test_one_short_row_does_not_set_the_width(save):
    content = lines([], '0{n}.01.2026;"{text}";-{n},50;EUR') + "\nNot booked yet;;"
    assert [text for _, _, text in Rows(save("a.csv", content))] == [*TEXTS, ""]


def test_a_padded_quote_does_not_excuse_a_stray_one(read):
    with pytest.raises(InputError, match="line 3: A quoted field is not closed"):
        read('text,label\n"fine" ,a\n"stray,b\nnext,"a" \n')


def test_single_quotes_stay_unless_they_hold_a_delimiter(save):
    rows = Rows(save("a.csv", lines(["Card,Description"], "'400{n}',{text}")))
    assert next(iter(rows))[1]["Card"] == "'4001'"
    rows = Rows(save("a.csv", lines(["Card,Description"], "{n},'{text}, sadly'")))
    assert next(iter(rows))[2] == f"{TEXTS[0]}, sadly"


def test_a_title_and_a_body_without_a_header(read):
    found = read(lines([], "{label},Ticket {n},{text}").replace("Ticket ", "Some title"))
    assert found[0] == (f"Some title1\n{TEXTS[0]}", "delivery")


def test_a_constant_column_is_no_label(read):
    content = "".join(f"1/2/26,shop number {n} in town,{n}.50,EUR\n" for n in range(1200))
    with pytest.raises(InputError, match="--label-column"):
        read(content)


@pytest.mark.parametrize(
    "make",
    [
        lambda text, label: {
            "body": text,
            "labels": [{"id": 7, "name": label}],
            "milestone": {"title": "One"},
        },
        lambda text, label: {
            "data": {"text": text},
            "annotations": [{"result": [{"value": {"choices": [label]}}]}] * 2,
        },
        lambda text, label: {"fields": {"summary": text, "team": {"id": 1, "name": label}}},
        lambda text, label: {
            "text": text,
            "accept": [label],
            "options": [{"text": "x"}],
            "answer": "accept",
        },
        lambda text, label: {"text": text, "label": f"['{label}']"},
    ],
)
def test_nested_json_is_read_with_no_options(read, make):
    assert read(objects(make), "a.json") == PAIRS


def test_a_spans_label_is_not_the_documents(read):
    content = objects(
        lambda text, label: {"text": text, "spans": [{"start": 0, "end": 3, "label": label}]}
    )
    with pytest.raises(InputError, match="--label-column"):
        read(content, "a.json")


def test_dotted_paths(save):
    record = {"a": {"b.c": "hello", "n": 2.5, "k": [{"v": "x"}, {"v": "y"}]}, "m": {"id": 7}}
    hints = Hints(
        text_columns=["a.b.c"], field_columns=["A.N"], label_column="a.k.1.v", id_column="m.id"
    )
    [example] = Examples([save("a.jsonl", json.dumps(record))], hints)
    assert example[:3] == (Record("hello", **{"a.n": 2.5}), "y", "7")


@pytest.mark.parametrize(
    "content",
    [
        {"text": dict(enumerate(TEXTS)), "label": {n: pair[1] for n, pair in enumerate(PAIRS)}},
        {"text": TEXTS, "label": [label for _, label in PAIRS]},
        {"columns": ["text", "label"], "index": [0, 1, 2, 3], "data": PAIRS},
    ],
)
def test_a_data_frame_saved_by_columns(read, content):
    assert read(json.dumps(content), "a.json") == PAIRS


def test_only_accepted_annotations_are_learned(save):
    answers = ["accept", "reject", "ignore"]
    records = (json.dumps({"text": answer, "label": "A", "answer": answer}) for answer in answers)
    path = save("a.jsonl", "\n".join(records))
    examples = Examples([path])
    assert ([e.text for e in examples], examples.skipped) == (["accept"], {"not accepted": 2})
    assert [e.label for e in Examples([path], Hints(label_column="answer"))] == answers


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a"])
@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("% made today\n\n@RELATION t\n@data\n'a b c',0\n'd e f',0\n", "ARFF"),
        ("OFXHEADER:100\nDATA:OFXSGML\n", "OFX"),
        ('<?xml version="1.0"?>\n<?OFX OFXHEADER="200"?>\n', "OFX"),
        ("!Type:Bank\nD1/3/26\n", "QIF"),
        (":20:START\r\n:25:1234\r\n", "MT940"),
        ('<?xml version="1.0"?><Document/>'.encode("utf-16"), "XML"),
        ("%PDF-1.7\n", "PDF"),
    ],
)
def test_another_format_is_refused_by_name(read, name, content, kind):
    with pytest.raises(InputError, match=f"This is an? {kind}"):
        read(content, name, label="x")
    assert read(content, name, label="x", format="text")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "one", "labels": ["a", "b"]}\n{"text": "two", "labels": []}'),
        ("a.txt", "__label__a __label__b one\ntwo\n"),
        ("a.csv", "text,Labels,Labels\none,a,b\ntwo,,\n"),
        ("a.csv", 'text,tags\none,"[""a"", ""b""]"\ntwo,[]\n'),
        ("a.csv", "text,tags\none,['a' 'b']\ntwo,[]\n"),
    ],
)
def test_several_labels_need_multilabel(read, name, content):
    assert read(content, name, multilabel=True) == [("one", ("a", "b")), ("two", ())]
    with pytest.raises(InputError, match=r"line \d: .*'a', 'b'.*--multilabel"):
        read(content, name)


def test_labels_within_a_cell_and_in_numbered_columns(read):
    def labels(cell, **hints):
        return read(f'text,tags\none,"{cell}"\n', multilabel=True, **hints)[0][1]

    assert labels("a, b,a") == labels("a;b") == labels("a/b", label_separator="/") == ("a", "b")
    assert (labels("[ 8 20]"), labels("[WIP]")) == (("8", "20"), ("[WIP]",))
    assert labels("a, b|c") == ("a, b", "c")
    assert labels("a, b", label_separator="") == ("a, b",)
    assert read("text,tag1,tag2\none,a,b\n", multilabel=True) == [("one", ("a", "b"))]
    assert read("text,Labels,Labels\none,a,b\n", label_column="2") == [("one", "a")]


def test_a_column_of_tags_is_not_taken_for_single_labels(read):
    content = 'text,tags\none,"a,b"\ntwo,a\n'
    with pytest.raises(InputError, match=r"line 2: .*--multilabel.*--label-separator ''"):
        read(content)
    assert read(content, label_separator="") == read(content.replace("tags", "category"))


def test_a_footer_does_not_hide_the_delimiter(read):
    assert read(lines(["Wofür;Art"], "{text};{label}") + "\nNo liability" * 9) == PAIRS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: {"hits": {"total": 4, "hits": [{"_source": row} for row in rows]}},
        lambda rows: {"users": [{"name": "x"}], "tickets": rows},
    ],
)
def test_records_are_found_within_a_services_answer(read, wrap):
    rows = [{"body": text, "label": label} for text, label in PAIRS]
    assert read(json.dumps(wrap(rows)), "a.json") == PAIRS


def test_the_texts_of_a_list_are_joined_only_if_asked_for(read):
    content = objects(lambda text, label: {"turns": [{"content": text}, {"content": label}]})
    with pytest.raises(InputError, match="--text-column"):
        read(content, "a.json", label="x")
    found = read(content, "a.json", text_columns=["turns.content"], label="x")
    assert found[0][0] == "\n".join(PAIRS[0])


def test_a_sheets_error_is_no_label(read):
    assert read("text,label\none,#N/A\ntwo,b\n") == [("two", "b")]


@pytest.mark.parametrize(
    ("delimiter", "cells", "amounts"),
    [
        (";", ["1.234", "-12,50", "1,234"], [1234, -12.5, 1.234]),
        (";", ["1.234", "-12.50", "$1,234"], [1.234, -12.5, 1234]),
        (",", ["1.234", "1.234.567", ""], [1234, 1234567, None]),
        (";", ["1.234"], [1234]),
        (",", ["-1,234"], [-1234]),
    ],
)
def test_an_amount_is_read_as_its_column_spells_them(read, delimiter, cells, amounts):
    rows = [("text", "Sum", "label"), *(("shop", f'"{cell}"', "a") for cell in cells)]
    found = read("\n".join(map(delimiter.join, rows)), fields=["sum"])
    assert [record for record, _ in found] == [Record("shop", sum=amount) for amount in amounts]


def test_a_models_field_must_have_a_column(read):
    with pytest.raises(InputError, match=r"field 'amount'.*1 'text'"):
        read("text,label\nshop,a\n", fields=["amount"])


def test_examples_tell_their_places(save):
    table = save("a.csv", 'text,label\n"two\nlines",a\nnone,\nlast,b\n')
    array = save("b.json", objects(lambda text, label: {"text": text, "label": label}))
    places = [place for _, place in Examples([table, array]).located()]
    assert places[:3] == [
        (str(table), "line", 2),
        (str(table), "line", 5),
        (str(array), "record", 1),
    ]


@pytest.mark.parametrize("below", ["Closing balance,2026-01-31,759.89", "Day, Text, Category"])
def test_a_total_or_a_heading_is_no_document(save, below):
    content = lines(["Date,Description,Category"], "2026-01-0{n},{text},{label}")
    content += f"\nPending,a parcel,delivery\nJune 3,a loan,rare\n{below}"
    examples = Examples([save("a.csv", content)])
    assert [e[:2] for e in examples] == [*PAIRS, ("a parcel", "delivery"), ("a loan", "rare")]
    assert +examples.skipped == {"like a total or a heading": 1}


def test_a_credit_may_have_a_label_of_its_own(read):
    content = lines(["Description,Amount,Category,"], "{text},{n}.50,{label},")
    assert read(content + "\nthank you,9.00,income,CR")[-1] == ("thank you", "income")
    with pytest.raises(InputError, match=r"line 6: .*Put quotes"):
        read(content + "\nshop 1,200,9.00,billing")


def test_a_payee_for_either_gender(read):
    content = "Zahlungsempfänger*in;Verwendungszweck;Kategorie\nBäckerei;Karte 1;Essen\n"
    assert read(content) == [("Bäckerei\nKarte 1", "Essen")]


def test_prose_that_is_called_a_label_is_the_text(read):
    content = lines(["label;category;comment"], "{text};{label};") + "\nand one more fee;billing;"
    assert read(content)[:4] == PAIRS


def test_a_trackers_status_is_no_label(read):
    content = lines(["Summary,Issue Type,Priority,Status Category"], "{text},{label},{label},Done")
    with pytest.raises(InputError, match="--label-column"):
        read(content)


def test_a_databases_null_is_no_label(read):
    assert read("text,label\none,NULL\ntwo,\\N\nthree,None\n") == [("three", "None")]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: {"description": "Our tickets", "category": "support", "data": rows},
        lambda rows: {"data": {"repository": {"issues": {"nodes": rows}}}},
        lambda rows: {f"T-{n}": row for n, row in enumerate(rows)},
    ],
)
def test_what_stands_around_the_records_is_not_one(read, wrap):
    rows = [{"text": text, "label": label} for text, label in PAIRS]
    assert read(json.dumps(wrap(rows)), "a.json") == PAIRS
    with pytest.raises(InputError, match="several lists of records: 'train', 'test'"):
        read(json.dumps({"train": rows, "test": rows}), "a.json", label="x")


def test_formatted_text_stands_for_its_words(read):
    def node(kind, *content):
        return {"type": kind, "content": content}

    words = [{"type": "text", "text": text} for text in ("it is ", "lost", "again")]
    listed = node("bulletList", node("listItem", node("paragraph", words[2])))
    description = node("doc", node("paragraph", *words[:2]), listed)
    issue = {"fields": {"summary": "Card", "description": description, "labels": ["a"]}}
    [(text, _)] = read(json.dumps([issue]), "a.json")
    assert text.split() == ["Card", "it", "is", "lost", "again"]


def test_a_label_that_comes_late_does_not_make_a_row_a_total(read):
    content = "day,text,label\n" + "1/2/26,a fee,a\n" * 1000 + "1/3/26,one,b\nPending,two,b\n"
    assert read(content)[-1] == ("two", "b")
