from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints

PAIRS = [
    ("my card never came here", "delivery"),
    ("you charged me twice today", "billing"),
    ("where is the new card", "delivery"),
    ("please refund the extra fee", "billing"),
]


def table(header, row):
    rows = [row.format(n=n, text=text, label=label) for n, (text, label) in enumerate(PAIRS, 1)]
    return "\n".join([header, *rows]).lstrip("\n")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{text},{label}"),
        ("", "{label},{text}"),
        ("", "{n},2026-01-0{n},{label},{text},{n}.50"),
        ("v1,v2,,,", "{label},{text},,,"),
        ("0,1", "{text},{label}"),
        ("Survey\n\nNo.,What went wrong today?,Handled by", "{n},{text},{label}"),
        (",text,label", "{n},{text},{label}"),
        ("Category,Message", "{label},{text}"),
        ("ticketId,ticket_text,Ticket Category", "{n},{text},{label}"),
        ("id,aa,bb", "7,{text},{label}"),
        ("title,aa,team", "Ms,{text},{label}"),
        ("text,label,category,comment", "{text},{label},x,some other words here"),
    ],
)
def test_header_and_columns_are_found(read, header, row):
    assert read(table(header, row)) == PAIRS


@pytest.mark.parametrize("names", ["Description;Amount;Currency;Category", "Wofür;Betrag;In;Art"])
def test_a_bank_export(read, names):
    preamble = f"Account;DE00 1234\nPeriod;01.01.2026 - 31.01.2026\nBalance;1.234,50\n\nTag;{names}"
    content = table(preamble.replace("Tag", "Datum"), "0{n}.01.2026;{text};-{n}2,50;EUR;{label}")
    assert read((content + "\nTotal;;-110,00;;\n").encode("cp1252")) == PAIRS


def test_a_label_that_sounds_like_a_column_is_no_header(read):
    content = "question,how do I pay\npraise,what a fine app\nquestion,where is my card\n"
    assert [label for _, label in read(content)] == ["question", "praise", "question"]


def test_a_file_sorted_by_label(read):
    content = "".join(f"{n},some words about thing {n},{n // 1200}\n" for n in range(1300))
    assert {label for _, label in read(content)} == {"0", "1"}


def test_a_subject_goes_with_its_body(read):
    assert read("subject,body,team\nHelp,my card is lost,a\n") == [("Help\nmy card is lost", "a")]


def test_text_that_spilled_into_nameless_columns_is_kept(read):
    content = table("v1,v2,,", "{label},{text},,") + "\nbilling,it began, and went on,\n"
    assert read(content)[-1] == ("it began\n and went on", "billing")


def test_what_was_chosen_is_said(save):
    said = []
    list(Examples([save("a.csv", table("Title\nv1,v2", "{label},{text}"))], notify=said.append))
    assert said[0].endswith(
        "a.csv: header in line 2, nothing above it read; text from 'v2'; label from 'v1'."
    )


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (table("aa,bb,label", "{text},{text} again,{label}"), "1 'aa'.*2 'bb'.*--text-column"),
        (table("text,aa,bb", "{text},{label},{label}s"), "--label-column"),
        (table("text,team,category", "{text},{label},{label}"), "--label-column"),
        (table("text,amount", "{text},{n}.50"), "--label-column"),
        (table("id,text", "{n},{text}"), "--label"),
        ("hello,ham\nprize,spam\nlunch,eggs\n", "--header or --no-header"),
    ],
)
def test_ambiguity_stops_with_the_option_to_use(read, content, remedy):
    with pytest.raises(InputError, match=remedy):
        read(content)


def test_columns_by_name_in_any_case_or_by_position(read):
    content = "Aa,Bb,Cc\none,two,x\n"
    assert read(content, text_columns=["bb", "1"], label_column=" CC") == [("two\none", "x")]
    assert read(content, text_columns=["1"], label_column="3", header=True) == [("one", "x")]
    assert len(read(content, text_columns=["column_1"], label_column="3", header=False)) == 2
    with pytest.raises(InputError, match=r"no column 'dd'.*3 'Cc'.*--label-column"):
        read(content, text_columns=["aa"], label_column="dd")


def test_one_label_for_every_row(read):
    assert read("text,label\nhello,a\n", label=" spam ") == [("hello", "spam")]


def test_labels_are_trimmed_composed_and_checked(read):
    assert read("text,label\nhello, cafe\u0301\xa0\n") == [("hello", "café")]
    with pytest.raises(InputError, match=r"line 2: The label .* limit"):
        read("text,label\nhello," + "x" * 501)


def test_ids_and_dates_only_when_asked_for(save):
    path = save("a.csv", "id,day,text,label\n7,2026-03-31,hello,a\n8,,hi,a\n")
    assert list(Examples([path])) == [("hello", "a", None, None), ("hi", "a", None, None)]
    examples = Examples([path], Hints(id_column="ID", date_column="day"))
    assert [e[2:] for e in examples] == [("7", datetime(2026, 3, 31, tzinfo=UTC)), ("8", None)]


@pytest.mark.parametrize(("row", "cause"), [(",,hi,a", "id is empty"), ("7,1/2/26,hi,a", "a date")])
def test_a_bad_id_or_date_names_its_line(read, row, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        read(f"id,day,text,label\n{row}\n", id_column="id", date_column="day")


CELLS = st.sampled_from(["", "text", "label", "id", "a", "b", "1", "2.5", "a few more words", '"'])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(CELLS, max_size=4), max_size=6))
def test_any_grid_is_read_or_refused_by_name(tmp_path_factory, grid):
    path = tmp_path_factory.getbasetemp() / "grid.csv"
    path.write_text("\n".join(map(",".join, grid)))
    try:
        assert len(list(Examples([path]))) <= len(grid)
    except InputError as error:
        assert str(path) in str(error) and "--" in str(error)


def test_a_description_wins_over_columns_that_say_little(read):
    assert read(table("Details,Description,Memo,Category", "DEBIT,{text},,{label}")) == PAIRS


def test_unquoted_commas_in_a_table_without_a_header_are_refused(read):
    with pytest.raises(InputError, match="line 1: This row has 3 fields"):
        read("ham,win a prize, now\nspam,hi there you, ok\nham,see you at home\n")


def test_a_lone_text_column_is_not_split(read):
    assert read("Text\none; two\ntext\n", label="a") == [("one; two", "a"), ("text", "a")]


def test_a_payee_goes_with_a_payments_reference(read):
    header = "Datum;Auftraggeber / Empfänger;Verwendungszweck;Betrag;Kategorie\n"
    content = header + "31.03.2026;Bäckerei;Karte 1 Ref 77;-4,20;Essen\n"
    assert read(content) == [("Bäckerei\nKarte 1 Ref 77", "Essen")]
