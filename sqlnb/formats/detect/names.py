"""What people call their text and label columns, and what the cells under them look like."""

import re
import unicodedata
from collections.abc import Sequence

PAYEES = frozenset(
    """payee merchant counterparty beneficiary empfänger auftraggeber zahlungsempfänger
    zahlungspflichtiger zahlungspflichtige begünstigter
    bénéficiaire beneficiario tegenpartij""".split()  # noqa: SIM905
)
HEADINGS = PAYEES | frozenset(
    """subject title headline summary
    betreff titel objet titre asunto assunto título 件名 タイトル 标题 제목""".split()  # noqa: SIM905
)
TEXTS = HEADINGS | frozenset(
    """text texts body message content review sentence comment description document tweet post
    question query utterance sms phrase feedback narrative memo details
    nachricht beschreibung verwendungszweck texte libellé texto mensaje mensagem descripción
    descrição testo descrizione tekst omschrijving текст テキスト 本文 内容 文本 评论 说明
    描述 摘要 내용
    """.split()  # noqa: SIM905
)
LABELS = frozenset(
    """label labels category class target intent sentiment polarity topic tag team queue
    kategorie klasse catégorie classe categoría categoria etiqueta rótulo categorie
    категория метка ラベル カテゴリ 分類 标签 类别 분류""".split()  # noqa: SIM905
)
LISTS = frozenset(["labels", "tags", "categories", "topics", "intents", "choices", "accept"])
_IN_FIGURES = (
    r"\b(?:[A-Z]{3}|[AP]M|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
    r"|Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|\d[TZeE]"
)


def fold(name: str) -> str:
    """A column's name as it is compared."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def look_up(asked: str, names: Sequence[str]) -> str | None:
    """The name that is asked for: as spelled, else in any case, else by its position from 1."""
    if asked in names:
        return asked
    for name in names:
        if fold(name) == fold(asked):
            return name
    if asked.isdecimal() and len(asked) < 9 and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    return None


def last_word(name: str) -> str:
    """What a name like "Ticket category", "review_text" or "ticketId" is a kind of."""
    name = re.sub(r"\*(?:in|r)$", "", name[-100:])  # German for either gender
    words = re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))
    word = words[-1] if words else ""
    return word[-2:] if word[-2:] in TEXTS or word[-2:] in LABELS else word  # Chinese has no spaces


def is_figure(cell: str) -> bool:
    """A number, an amount, a date or a time, in any of their spellings."""
    return (
        len(cell) <= 40
        and any(map(str.isdigit, cell))
        and not any(map(str.isalpha, re.sub(_IN_FIGURES, "", cell)))
    )


def count_words(cell: str) -> int:
    """Roughly, also in the scripts that are written without spaces."""
    start = cell[:400]
    return len(start.split()) + len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", start)) // 2
