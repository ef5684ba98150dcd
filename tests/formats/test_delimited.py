import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints

PLAIN = 'text,label\n"where is it, my card?",delivery\ncharged twice,billing\n'
PAIRS = [("where is it, my card?", "delivery"), ("charged twice", "billing")]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.rstrip(),
        "\ufeff" + PLAIN,
        PLAIN + "\n  \n,\n",
        "Tickets of March\n\n" + PLAIN,
        "Exported,2026-03-31\nDescription,All tickets\n\n" + PLAIN,
        PLAIN.replace("delivery\n", "delivery\ntext,label\n"),
        "Text ;LABEL\nwhere is it, my card?; delivery \ncharged twice;billing\n",
        "sep=;\ntext;label\nwhere is it, my card?;delivery\ncharged twice;billing\n",
        "text|label\nwhere is it, my card?|delivery\ncharged twice|billing\n",
        'label, text\ndelivery, "where is it, my card?"\nbilling, charged twice\n',
        PLAIN.replace("\n", ",\n"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == PAIRS


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    texts=st.lists(st.text("ab é,;|\t\"'\n\r\x85\u2028="), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;|"),
)
def test_any_text_survives_quoting(tmp_path_factory, texts, delimiter):
    pairs = [(text, "spam") for text in texts]
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_bytes(as_csv([("text", "label"), *pairs], delimiter).encode())
    assert [example[:2] for example in Examples([path])] == pairs


def test_quotes_in_raw_tabs_swallow_no_rows(read):
    pairs = [('"oh no he said', "a"), ("so it goes on", "b"), ('and so it ends"', "a")]
    assert read("".join(f"{text}\t{label}\n" for text, label in pairs), "reviews.txt") == pairs


def test_a_stray_quote_far_into_raw_tabs_is_text(read):
    content = "ham\tsee you at the station\nspam\twin a prize now\n" * 2000 + 'ham\t"Yes" I said\n'
    assert read(content, "messages")[-1] == ('"Yes" I said', "ham")


@pytest.mark.parametrize("text", ['say "hi"\nand\tgo\nnow', "\nafter a break", "before one\n"])
def test_quoted_tabs_keep_their_line_breaks(read, text):
    assert read(as_csv([("text", "label"), (text, "a")], "\t"), "data.tsv") == [(text, "a")]


def test_the_first_quote_may_come_late(read):
    assert read("text,label\n" + "plain words,a\n" * 5000 + '"a, b",c\n')[-1] == ("a, b", "c")


def test_quotes_escaped_with_backslashes(read):
    assert read('text,label\n"it said \\"no\\" twice",a\nfine,b\n')[0] == (
        'it said "no" twice',
        "a",
    )


@pytest.mark.parametrize("delimiter", ",;\t")
def test_long_quoted_texts_do_not_hide_the_delimiter(read, delimiter):
    pairs = [(f"letter {n}\n" + "one, two; three | four\n" * 600, "ab"[n % 2]) for n in range(6)]
    assert read(as_csv(pairs, delimiter)) == pairs


def test_a_nul_does_not_stop_the_search_for_a_delimiter(read):
    content = "v1;v2\nham;see you at the station\0\nham;see you at home then\nspam;win it all\n"
    assert read(content)[0] == ("see you at the station\0", "ham")


def test_the_delimiter_can_be_given(read):
    assert read("text:label\na, b; c:x\n", delimiter=":") == [("a, b; c", "x")]
    assert read("text\tlabel\na, b\tx\n", delimiter=r"\t") == [("a, b", "x")]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [('"never closed,a\nnext,b\n', "not closed"), ("one, two,a\n", "3 fields.*--delimiter")],
)
def test_a_broken_record_names_its_file_and_line(read, broken, cause):
    with pytest.raises(InputError, match=rf"data\.csv, line 4: .*{cause}"):
        read('text,label\n"two\nlines",a\n' + broken)


def test_a_book_fits_in_a_cell(read):
    book = "word " * 700_000
    assert read(f"text,label\n{book},a\n") == [(book, "a")]


def test_rows_without_a_label_are_counted_and_those_without_a_text_kept(save):
    examples = Examples([save("a.csv", "text,label\nno label,\n\n,a\nshort row\n")])
    assert [example[:2] for example in examples] == [("", "a")]
    assert examples.unlabelled == 2


@pytest.mark.parametrize(
    "options",
    [
        {"format": "pdf"},
        {"encoding": "hex"},
        {"delimiter": ",,"},
        {"label": "a", "label_column": "b"},
    ],
)
def test_an_impossible_option_is_named(options):
    with pytest.raises(InputError, match=f"--{next(iter(options))}"):
        Hints(**options)


def test_a_cut_off_file_of_quoted_tabs_is_refused(read):
    with pytest.raises(InputError, match="line 3: A quoted field is not closed"):
        read('"text"\t"label"\n"hi"\t"a"\n"cut', "data.tsv")


@pytest.mark.parametrize(
    ("header", "good", "cut"),
    [
        ("text,label,", "fine,a,", "one, two,b"),
        ("text,label,", "fine,a", "one,two,b"),
        ("text,label,", "fine,a,", "one, two,b,"),
        ("text,label,,", "fine,a,,", "one, two,b,"),
        ("text,label,note", "fine,a,", "one, two,b,"),
        ("subject,label,body,", "hi,a,all is fine,", "one, two,b,all is fine"),
    ],
)
@pytest.mark.parametrize("before", [3, 1500])
def test_an_unquoted_comma_does_not_hide_in_an_empty_column(read, header, good, cut, before):
    with pytest.raises(InputError, match=rf"data\.csv, line {before + 2}: .*Put quotes"):
        read("\n".join([header, *[good] * before, cut]))


def test_a_nameless_last_column_may_hold_the_label_or_the_rest_of_a_text(read):
    assert read("id,text,\n1,my card,a\n2,my bill,b\n") == [("my card", "a"), ("my bill", "b")]
    content = "label,words,\na,fine,\na,fine,\nb,one, two\n"
    assert read(content, text_columns=["words"])[-1] == ("one\n two", "b")
