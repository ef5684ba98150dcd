"""What `standard` gives is part of the stored format: a change here needs a new version."""

import csv
import hashlib
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, stored

import sqlnb
from sqlnb.text.standard import masked, standard
from sqlnb.text.tokenizers import TOKENIZERS

STANDARD = TOKENIZERS["standard"]


def words(text):
    tokens = standard(text)
    return [t for t, kind in zip(tokens, STANDARD.kinds(tokens), strict=True) if kind.is_word]


def test_each_kind_of_token():
    tokens = standard("Reset my password, my 天気!")
    described = {
        STANDARD.show(token): (kind.name, kind.weight, kind.is_word, kind.is_evidence)
        for token, kind in zip(tokens, STANDARD.kinds(iter(tokens)), strict=True)
    }
    assert len(described) == len(tokens)
    pairs = ["^ reset", "reset my", "my password", "password my", "my 天", "天気"]
    assert described == {
        **dict.fromkeys(["reset", "my", "password"], ("word", 1, True, True)),
        **dict.fromkeys("天気", ("character", 0.5, True, True)),
        **dict.fromkeys(pairs, ("pair", 0.4, False, True)),
        **dict.fromkeys(["rese…", "pass…"], ("stem", 1, False, True)),
        "…word": ("stem", 0.7, False, True),
        **dict.fromkeys([",", "!", "(6 to 7 words)"], ("shape", 0.5, False, False)),
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("POS GREENMART1041 4x4 $5 5€", "pos greenmart 1041 4 x $ 5 €"),
        ("C++, C# and C; g++17 a+++b page#top issue#", "c++ c# and c g++ 17 a b page top issue"),
        (":) :-( ;) :D ok:) http://x:/y f=(a)", ":) :( ;) :d ok http x y f a"),
        ("Acme™ ⓥⓘⓐ 3½", "acme tm via 3 1 2"),
        ("今天ok，ｶﾞ・한국 ดี", "今 天 ok ガ 한 국 ด ี"),
        ("❤\ufe0f👍🏽 a\U0001fae8b\0c\ud800d", "❤ 👍 🏽 a \U0001fae8 b c d"),
        ("x" * 70 + " " + "ж" * 70 + " 天", "x" * 64 + " " + "ж" * 64 + " 天"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("devolución contraseña", "DEVOLUCION contrasena"),
        ("Straße œuvre Łódź Đà Nẵng", "strasse oeuvre lodz da nang"),
        ("İSTANBUL ırmak", "istanbul irmak"),
        ("ΟΔΟΣ", "οδός"),
        ("ещё за\u0301мок", "еще замок"),
        ("مُحَمَّد أحمد جمـــيل مدرسة", "محمد احمد جميل مدرسه"),
        ("کتابی ۱۲۳", "كتابي 123"),
        ("അവൻ হঠাৎ", "അവന്\u200d হঠাত্\u200d"),
        ("שָׁלוֹם", "שלום"),
        ("ＦＲＥＥ 𝐦𝐨𝐧𝐞𝐲 ｶﾞｽ", "free money ガス"),
        ("don’t “go” – now", 'don\'t "go" - now'),
        ("v\u200bi\u2063a\u202eg\U000e0041r\u034fa\u3164", "viagra"),
        ("frее mоnеy, Вuy ΝOW сοрy", "free money, Buy NOW copy"),  # Cyrillic and Greek letters
        ("fr\u200bё\u200be", "free"),
        ("пpивeт, дoбpый cоp", "привет, добрый сор"),  # Latin letters
        ("  two \r\n\xa0words\n", "two words"),
    ],
)
def test_what_reads_the_same_gives_the_same_tokens(one, other):
    assert standard(one) == standard(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("कल", "काल"),
        ("कर", "कुर"),
        ("カス", "ガス"),
        ("ไม่", "ไม้"),
        ("мой", "мои"),
        ("сор", "cop"),  # a word in one script is left alone
        ("iPhoneом", "iphoneom"),
    ],
)
def test_what_reads_differently_gives_different_words(one, other):
    assert words(one) != words(other)


@pytest.mark.parametrize("spellings", [("Müller", "Mueller", "Muller"), ("don't", "dont")])
def test_a_word_meets_its_other_spellings(spellings):
    assert all(set(words(spellings[0])) & set(words(other)) for other in spellings[1:])


def test_a_long_text_gives_all_its_words_but_pairs_and_stems_of_its_opening():
    tokens = standard("filler " * 63 + "lastword beyond 天気予報 ดีมาก")
    assert {"filler lastword", "< last", "beyond", "天 気", "予 報", "* มาก"} <= set(tokens)
    assert not {"lastword beyond", "< beyo", "天"} & set(tokens)


@pytest.mark.parametrize("text", ["", " \n", "...?!", "\u200b", "«—»", "\u0301"])
def test_a_text_without_a_word_has_no_tokens(text):
    assert standard(text) == []


def test_masked_masks_only_the_digits():
    assert masked("GREENMART1041 ٤٤") == masked("greenmart 8 9") == standard("greenmart 0 0")


def test_every_character_is_read_alike_on_every_python():
    codes = [*range(0x20000), *range(0x20000, 0x110000, 41), *range(0x2F800, 0x2FA20)]
    digest = hashlib.sha256()
    for start in range(0, len(codes), 16):
        for around in ("a{}b", "e{}\u0323"):  # the second is not in normal form
            text = " ".join(around.format(chr(code)) for code in codes[start : start + 16])
            digest.update("\n".join(standard(text)).encode())
    assert digest.hexdigest()[:16] == "eaf887126458b3a2"


@settings(max_examples=200)
@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_read_the_same_by_the_general_path(text):
    assert standard(text) == standard(text + "\u200b")


@settings(max_examples=200)
@given(st.text(st.characters(max_codepoint=0xD7FF, exclude_categories=["Cn"])))
def test_composed_and_decomposed_text_give_the_same_words(text):
    assert words(unicodedata.normalize("NFD", text)) == words(unicodedata.normalize("NFC", text))


def test_the_example_tickets_survive_inflection_and_typos(nb):
    with (ROOT / "examples/tickets.csv").open(encoding="utf-8") as file:
        nb.train_many((row["text"], row["label"]) for row in csv.DictReader(file))
    asked = ["where is my invoice?", "my invoices", "my pasword"]
    assert [nb.classify(text).label for text in asked] == ["billing", "billing", "login"]
    assert nb.classify("my pasword").known == 0.5
    assert nb.explain("my pasword").unknown == ["pasword"]
    assert nb.classify("xyzzy, qwfp?").label is None


@pytest.mark.parametrize("tokenizer", ["standard", "masked"])
def test_references_and_symbols_are_told_apart(db, tokenizer):
    labels = ["C", "C++", "C#", ":)", ":("]
    with sqlnb.Classifier(db, tokenizer=tokenizer) as nb:
        nb.train_many([("POS GREENMART1041", "food"), ("POS FUELSTOP2210", "car")])
        nb.train_many((label, label) for label in labels)
        assert nb.classify("POS GREENMART8846").label == "food"
        assert [nb.classify(label).label for label in labels] == labels
    assert any("1041" in row[0] for row in stored(db)["counts"]) == (tokenizer == "standard")


@pytest.mark.parametrize("other", ["refund", "refund my fee now?"])
def test_a_shape_does_not_outvote_a_word_in_a_young_model(other):
    nb = sqlnb.Classifier(":memory:")
    nb.train_many([("the bag is late", "delivery"), (other, "billing")])
    assert nb.classify("bag?").label == "delivery"
