"""What a tokenizer gives is part of the stored format: a change here needs a new version."""

import doctest
import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sqlnb
from sqlnb.text.mecab import mecab
from sqlnb.text.pairs import masked, pairs
from sqlnb.text.tokenizers import TOKENIZERS
from sqlnb.text.words import words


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


@settings(max_examples=200)
@given(st.text(st.characters(exclude_categories=[])), st.sampled_from(sorted(TOKENIZERS)))
def test_any_text_gives_storable_tokens(text, name):
    for token in TOKENIZERS[name].split(text):
        assert 0 < len(token.encode()) <= 2 * 64 * 4 + 1
        assert "\0" not in token


@pytest.mark.parametrize("module", ["classifier", "sklearn"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(__import__(f"sqlnb.{module}", fromlist=[module]))
    assert attempted > failed == 0


def test_an_unknown_tokenizer_lists_the_choices():
    with pytest.raises(sqlnb.InputError, match="pairs, words"):
        sqlnb.Classifier(":memory:", tokenizer="os.system")
