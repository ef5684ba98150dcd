"""Plain text, fastText's lines, mail, and folders of them."""

import base64
import gzip
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints

MAIL = "From: shop@example.com\nSubject: Offer\nReceived: by relay\n\nBuy now\n"
ENVELOPE = "From shop@example.com Tue Mar 31 09:30:00 2026\n"
WORDS = ["Offer", "shop@example.com", "Buy", "now"]


def test_a_text_file_is_one_document_or_with_a_format_one_a_line(read):
    assert read("a\tb\n\nc\td\n", "a.txt", label="x") == [("a\tb\n\nc\td\n", "x")]
    assert read("a\x85b\n\nc\n", "a.txt", label="x", format="lines") == [
        ("a\x85b", "x"),
        ("c", "x"),
    ]


@pytest.mark.parametrize("content", ["Hello, world.\nA second line\n", MAIL])
def test_text_and_mail_need_a_label(read, content):
    with pytest.raises(InputError, match=r"no labels.*--label"):
        read(content, "letter.txt")


def test_fasttext(save):
    examples = Examples([save("a.txt", "__label__a\tone, two\n\nbare\nthree __label__b\n")])
    assert [example[:2] for example in examples] == [("one, two", "a"), ("three", "b")]
    assert examples.unlabelled == 1


def test_fasttext_with_two_labels_is_refused(read):
    with pytest.raises(InputError, match="line 2: A document has one label"):
        read("__label__a one\n__label__a __label__b two\n", "a.txt")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text('ab_ ,"\t\x85é').map(str.strip), st.text("ab_é", min_size=1))))
def test_any_fasttext_lines_come_back(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "fasttext.txt"
    path.write_bytes("".join(f"__label__{label} {text}\n" for text, label in pairs).encode())
    assert [example[:2] for example in Examples([path])] == pairs


def test_mail_is_decoded_and_html_read_as_its_text(read):
    html = "<style>p{}</style><p>Cr<!-- x -->è<a href=/buy>me</a></p><p>&amp; more<br>cake</p>"
    message = f"""From: =?utf-8?q?Caf=C3=A9?= <shop@example.com>
Subject: =?iso-8859-1?q?d=E9j=E0?= vu
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner

the same in plain
--inner
Content-Type: text/html; charset=cp1252
Content-Transfer-Encoding: base64

{base64.b64encode(html.encode("cp1252")).decode()}
--inner--
--outer
Content-Disposition: attachment; filename=log.txt

an attachment
--outer--
"""
    [(text, _)] = read(message, "a.eml", label="x")
    assert " ".join(text.split()) == "déjà vu Café <shop@example.com> Crème & more cake /buy"


@pytest.mark.parametrize("kind", ["text/plain; charset=made-up", "multipart/mixed; boundary=lost"])
def test_mail_that_lies_about_itself(read, kind):
    [(text, _)] = read(f"Subject: déjà\nContent-Type: {kind}\n\ncafé\n", "a.eml", label="x")
    assert text.split() == ["déjà", "café"]


def test_a_mailbox_is_a_document_a_message(read):
    mailbox = f"{ENVELOPE}{MAIL}\nFrom now on\n>From here\n\n{ENVELOPE}{MAIL}".encode()
    for name, content in [("Junk", mailbox), ("junk.mbox.gz", gzip.compress(mailbox))]:
        first, second = (text.split() for text, _ in read(content, name, label="spam"))
        assert (first, second) == ([*WORDS, "From", "now", "on", "From", "here"], WORDS)


def test_mail_has_an_id_and_a_date_to_ask_for(save):
    path = save("a.eml", "Message-ID: <1@example.com>\nDate: 31 Mar 2026 09:30 +0200\n" + MAIL)
    [example] = Examples([path], Hints(label="x", id_column="message_id", date_column="date"))
    assert example[2:] == ("<1@example.com>", datetime(2026, 3, 31, 7, 30, tzinfo=UTC))


def test_a_made_up_date_is_no_date(save):
    path = save("a.eml", "Date: never\n" + MAIL)
    assert [e.date for e in Examples([path], Hints(label="x", date_column="date"))] == [None]


def test_a_folder_for_each_label(save, tmp_path):
    for name in ["spam/0001.ab12", "spam/box/cur/1:2,S", "spam/box/new/2", "spam/box/tmp/3"]:
        save(name, MAIL)
    for name in ["ham/a.txt", "ham/.hidden", "ham/Thumbs.db", ".git/config", "README"]:
        save(name, "From here on\nNote: hello")
    (tmp_path / "ham/circle").symlink_to(tmp_path / "ham")
    examples = Examples([tmp_path])
    found = [(example.text.split(), example.label) for example in examples]
    assert found == [(["From", "here", "on", "Note:", "hello"], "ham"), *[(WORDS, "spam")] * 3]
    assert (examples.unlabelled, examples.progress) == (1, 1)


def test_a_maildir_is_not_two_labels(save, tmp_path):
    save("cur/1", MAIL)
    save("new/2", MAIL)
    assert [e.label for e in Examples([tmp_path], Hints(label="spam"))] == ["spam", "spam"]
    with pytest.raises(InputError, match="--label"):
        Examples([tmp_path])


def nested_parts(depth):
    return "".join(
        f"Content-Type: multipart/mixed; boundary={n}x\n\n--{n}x\n" for n in range(depth)
    )


HTML = "Content-Type: text/html\n\n"
HOSTILE = {
    "nested blocks": HTML + "<div>" * 300_000 + "prize",
    "stray end tags": HTML + "<b>" * 100_000 + "</i>" * 100_000 + "prize",
    "open tags": HTML + "prize" + "<a b" * 200_000,
    "open comments": HTML + "prize" + "<!--" * 200_000,
    "hidden blocks": HTML + "<i hidden>" * 100_000 + "</i>" * 100_000 + "prize",
    "open styles": HTML + "prize<style>" + "a{" * 100_000 + "/*" * 100_000 + "x" * 300_000,
    "long styles": HTML
    + f"<style>.a{{{'font:9px;' * 9999}}}</style>"
    + "<i class=a>" * 9999
    + "prize",
    "open scripts": HTML + "prize" + "<script>" * 200_000,
    "a long character number": HTML + "prize &#" + "9" * 5000,
    "nested parts": nested_parts(2000) + "\nprize",
    "a malformed parameter": "Content-Type: multipart/mixed; boundary*0=a; boundary*=b\n\nprize",
    "a slow character set": "Content-Type: text/plain; charset=punycode\n\nprize -" + "a" * 500_000,
    "too long a text": "\nprize " + ("x" * 999 + "\n") * 20_001,
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_a_hostile_mail_is_read_and_so_is_the_next(read, kind):
    mailbox = f"{ENVELOPE}Subject: Won\n{HOSTILE[kind]}\n\n{ENVELOPE}{MAIL}"
    hostile, plain = (text.split() for text, _ in read(mailbox, "a.mbox", label="spam"))
    assert (hostile[0], "prize" in hostile, plain) == ("Won", True, WORDS)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("<!DOCTYPE html><P title='a > b'>1 < 2</P>x", "1 < 2 x"),
        ("<SCRIPT>if (a<b) '</p>'</SCRIPT >shown<!-->too", "showntoo"),
        ('<a title="href=no" HREF = "/a?b&amp;c">go</a>', "go /a?b&c"),
        ("&lt;b&gt; &#00000000065;", "<b> A"),
    ],
)
def test_html_is_read_as_a_browser_shows_it(read, page, words):
    [(text, _)] = read(page, "a.html", label="x")
    assert text.split() == words.split()
