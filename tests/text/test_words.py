"""What the first tokenizers give is part of the stored format, and never changes."""

import hashlib
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlnb.text.mecab import mecab
from sqlnb.text.pairs import masked, pairs
from sqlnb.text.words import normalize, words

MARKS = "\u0301\u0316\u0344\u0345\u0f73\u3099\uff9e\u1e69\U0001d165"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't PAY $1,000.50!?", "don t pay $ 1 000 50 ! ?"),
        ("snake_case a-b\x00c\ud800d", "snake case a b c d"),
        ("Straße ＡＢＣ ﬁn cafe\u0301 ΟΔΟΣ", "strasse abc fin café οδοσ"),
        ("हिन्दी 5€", "हिन्दी 5 €"),
        ("今天ok，ｶﾞ・한국 ดี", "今 天 ok ガ 한 국 ด ี"),
        ("❤\ufe0f👍🏽x vi\xadagra", "❤ 👍 🏽 x viagra"),
        ("a\U0001fae8b\U00031350", "a \U0001fae8 b \U00031350"),  # newer than Python 3.11's tables
        ("a\U0001e030b", "a b"),  # a letter that only newer Pythons know, and would normalize
        ("x" * 70 + " é" + "y" * 70, "x" * 64 + " é" + "y" * 63),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


def test_pairs():
    assert pairs("Hi there!") == ["hi", "there", "!", "^ hi", "hi there", "there !"]
    assert pairs("...") == []


def test_only_unspaced_scripts_are_paired_past_the_beginning():
    tokens = pairs(" ".join(f"w{n}" for n in range(70)) + " 天気 end")
    assert [token for token in tokens if " " in token][-2:] == ["w62 w63", "天 気"]


def test_masked():
    assert masked("card 4111x") == ["card", "0", "^ card", "card 0"]


def test_mecab():
    assert mecab("猫が好きです。\x00ＯＫ!") == ["猫", "が", "好き", "です", "ok", "!"]


def test_every_character_is_read_alike_on_every_python():
    codes = [*range(0x20000), *range(0x20000, 0x110000, 41), *range(0x2F800, 0x2FA20)]
    found = words(" ".join(f"a{chr(code)}\u0323b" for code in codes))
    digest = hashlib.sha256(" ".join(found).encode()).hexdigest()
    assert digest[:16] == "7771776464962422"


@settings(max_examples=300)
@given(st.text(st.characters(max_codepoint=127)), st.integers(0, 70))
def test_the_ascii_shortcut_changes_nothing(text, padding):
    text += "x" * padding
    assert [*words(text), "é"] == words(f"{text} é")


@pytest.mark.parametrize("form", ["NFC", "NFKC"])
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.text(MARKS + "aか가\u1161 ", max_size=4), st.integers(1, 200)), max_size=6
    )
)
def test_sorting_marks_first_does_not_change_the_normal_form(form, runs):
    text = "".join(run * times for run, times in runs)
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_no_long_run_of_marks_is_left_for_normalizing_to_sort(monkeypatch):
    """`unicodedata` sorts by insertion, so such a run takes quadratic time."""
    real, given = unicodedata.normalize, []
    every = (chr(code) for code in range(sys.maxunicode) if not 0x20000 <= code < 0xE0000)
    marks = [mark for mark in every if unicodedata.combining(real("NFKD", mark)[0])]
    text = "a" + "".join(mark + "\u0345\u0334" * 20 for mark in marks)
    monkeypatch.setattr(unicodedata, "normalize", lambda *a: given.append(a[1]) or real(*a))
    normalize("NFKC", text)
    assert len(given[-1]) >= len(text)
    assert unicodedata.is_normalized("NFKD", given[-1])
