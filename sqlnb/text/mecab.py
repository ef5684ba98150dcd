"""The tokenizer `mecab`. The result is part of the stored format."""

import re
import threading

from sqlnb.errors import InputError
from sqlnb.text.words import MAX_WORD, fold, words

_thread = threading.local()  # a MeCab tagger is not thread-safe
_MECAB_PIECE = re.compile(r"[^\0\ud800-\udfff\n。]{1,4000}")  # MeCab crashes on long input


def mecab(text: str) -> list[str]:
    """Japanese morphemes, by MeCab with the unidic-lite dictionary."""
    if not hasattr(_thread, "tagger"):
        try:
            import fugashi
            import unidic_lite
        except ImportError as error:
            raise InputError(
                'The mecab tokenizer needs the "ja" extra: pip install ".[ja]" in sqlnb\'s folder.'
            ) from error
        folder = unidic_lite.DICDIR
        _thread.tagger = fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')
    parsed = " ".join(map(_thread.tagger.parse, _MECAB_PIECE.findall(fold(text))))
    return ["".join(parts)[:MAX_WORD] for morpheme in parsed.split() if (parts := words(morpheme))]
