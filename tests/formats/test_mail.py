"""What of a message is read, and the header that `filter` adds."""

import email
import email.policy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlnb.errors import InputError
from sqlnb.formats import Examples, Hints, with_verdict
from sqlnb.formats.read.markup import html_text

MAIL = "From: Shop <Shop@example.com>\nSubject: Offer\n\nBuy now\n"
ENVELOPE = "From shop@example.com Tue Mar 31 09:30:00 2026\n"


@pytest.mark.parametrize(
    "page",
    [
        "a<div hidden><div>x</div>x</div> b",
        "a <span style='color:red; DISPLAY : none !important'>x<a href=/x>x</a></span>b",
        'a <font style="font-size:0px">x<b style="font-size:2em">x</b></font>b',
        "a <i style='visibility:hidden'>x</i><i style='opacity:0.0'>x</i>b",
        "a <i style='max-height:0;overflow:hidden'>x</i><i style='display&#58;/**/none'>x</i>b",
        "<td style='font-size:0'>x<div style='font-size:13px'>a</div>x</td>b",
        "<p hidden>x<p>a<ul><li hidden>x<li>b",
        "<div><span hidden>x</div>a <img hidden>b",
        "<style>.n, p#m {display:none} @media print {.o {display:none}}</style>"
        "<i class='k n'>x</i><p id=m>x</p><i class=o>a</i> b",
        "<title>x</title><template>x</template><center>a</center><center>b</center>",
        "<i style='font-size:0.9em; opacity:0.5'>a</i> <i aria-hidden=true class=hidden>b</i>",
    ],
)
def test_html_gives_what_is_seen(page):
    assert html_text(page).split() == ["a", "b"]


def parts(kind, *children):
    inner = "".join(f"--{kind}\n{child}\n" for child in children)
    return f"Content-Type: multipart/{kind}; boundary={kind}\n\n{inner}--{kind}--\n"


@pytest.mark.parametrize(
    "content",
    [
        parts(
            "alternative",
            "\nplain",
            "Content-Type: text/html\n\n<p>wonderful day",
            "Content-Type: text/calendar\n\nBEGIN:VCALENDAR",
        ),
        parts("mixed", "\nwonderful day", f"Content-Type: message/rfc822\n\n{MAIL}"),
        parts("mixed", "\nwonderful day", "Content-Type: text/plain; name=log.txt\n\nlog"),
        parts("digest", "\nSubject: x\n\nwonderful day"),
        "Content-Type: text/plain; format=flowed; delsp=yes\n\nwonder \r\nful  \r\nday",
        "Content-Type: text/plain; format=flowed\n\nwonderful \nday",
    ],
)
def test_a_message_gives_what_is_seen(read, content):
    assert read(content, "a.eml", label="x")[0][0].split() == ["wonderful", "day"]


def test_a_message_without_an_id_gets_one_from_its_content(save):
    contents = [MAIL, "X-Sqlnb: spam\n" + MAIL.replace("\n", "\r\n"), MAIL + "more"]
    contents.append(f"Message-ID: <{'x' * 600}>\n{MAIL}")
    paths = [save(f"{n}.eml", content) for n, content in enumerate(contents)]
    ids = [e.id for e in Examples(paths, Hints(label="x", id_column="message_id"))]
    assert ids[0] == ids[1] == ids[3] != ids[2]


def test_a_message_is_the_same_however_it_was_stored(read):
    message = f"{MAIL}From here on\n"
    boxed = ENVELOPE + message.replace("\nFrom h", "\n>From h") + "\n"
    stored = {"a.eml": message, "b.eml": message.replace("\n", "\r\n"), "c.eml": boxed, "d": boxed}
    assert len({read(content, name, label="x")[0] for name, content in stored.items()}) == 1


def test_deleted_mail_is_skipped(save, tmp_path):
    flags = ["X-Mozilla-Status: 0009", "X-Status: AD", "X-Mozilla-Status: 8001", "X-Status: Done"]
    save("Inbox", "".join(f"{ENVELOPE}{flag}\n{MAIL}\n" for flag in flags))
    for name in ["box/cur/1:2,ST", "box/cur/2.HOST:2,S", "box/new/3T", "Inbox.msf"]:
        save(name, MAIL)
    save("box/cur/4:2,S", f"X-Status: D\n{MAIL}")  # the sender's word does not count
    examples = Examples([tmp_path], Hints(label="x"))
    assert (len(list(examples)), examples.skipped) == (5, {"flagged as deleted": 3})


def test_maildirs_within_a_maildir_are_read_but_not_its_junk(save, tmp_path):
    for box in ["", "Work/", ".Lists.python/", "Old/2025/", ".Junk/", ".INBOX.Trash/"]:
        save(f"{box}cur/1", MAIL)
        save(f"{box}new/.keep", "")
    save("courierimapkeywords/list", "no mail")
    said = []
    assert len(list(Examples([tmp_path], Hints(label="ham"), said.append))) == 4
    assert len(said) == 2


def test_the_sender_can_be_asked_for_as_fields(read):
    hints = {"label": "x", "field_columns": ["sender", "domain", "list"]}
    [(record, _)] = read(f"List-Id: News <news.example.com>\n{MAIL}", "a.eml", **hints)
    assert list(record.fields.values()) == ["shop@example.com", "example.com", "news.example.com"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_forged_verdict_is_removed_and_the_body_kept(end):
    forged = (
        "x-SQLNB : ham;\n\tprobability=1\nA: b\nX-Sqlnb: ham\nX-Sqlnb-Other: c\n\nX-Sqlnb: ham\n"
    )
    wanted = "X-Sqlnb: spam; p\nA: b\nX-Sqlnb-Other: c\n\nX-Sqlnb: ham\n"
    given, wanted = ((ENVELOPE + text.replace("\n", end)).encode() for text in (forged, wanted))
    assert with_verdict(given, ["spam"], "p") == wanted


@pytest.mark.parametrize("start", [b"A: b\n\r\n", b"A: b\r", b"From a\r"])
def test_a_lone_carriage_return_does_not_hide_a_forged_verdict(start):
    marked = with_verdict(start + b"X-Sqlnb: ham\nC: d\n\nbody", ["spam"], "p")
    assert b"ham" not in marked and marked.endswith(b"\nC: d\n\nbody")


@given(st.lists(st.sampled_from([b"A: b", b"\n", b"\r\n", b" ", b"From ", b"\xff\0"])))
def test_only_one_line_is_added(pieces):
    message = b"".join(pieces)
    lines = with_verdict(message, ["spam"], "p").split(b"\n")
    kept = [line for line in lines if line.rstrip() != b"X-Sqlnb: spam; p"]
    assert (len(lines) - len(kept), b"\n".join(kept)) == (1, message)


@pytest.mark.parametrize("label", ["a\r\nBcc: x@example.com", "facturación", "猫" * 500, "a; b"])
def test_a_label_stays_text_in_the_header(label):
    marked = with_verdict(MAIL.encode(), [label], "p")
    message = email.message_from_bytes(marked, policy=email.policy.default)
    assert (message.keys(), message["X-Sqlnb"]) == (["X-Sqlnb", "From", "Subject"], f"{label}; p")
    assert marked.isascii() and max(map(len, marked.splitlines())) < 998


def test_a_mailbox_that_cannot_be_split_is_refused(read):
    with pytest.raises(InputError, match="CR alone"):
        read(f"{ENVELOPE}{MAIL}\n".replace("\n", "\r") * 2, "a.mbox", label="x")
