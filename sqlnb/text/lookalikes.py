"""Spell in one script a word that mixes several, as "frее" does with two Cyrillic letters."""

import re
import unicodedata
from functools import cache

# Each Latin letter with its doubles in Greek, Cyrillic, Armenian, Cherokee, Coptic and Lisu, from
# confusables.txt 13.0 of Unicode Technical Standard 39, (c) Unicode, Inc., under the Unicode
# licence. The doubles of "ĸ" are counted as doubles of "k".
_DOUBLES = """
AΑАᎪꓮ BΒВᏴꓐ CСᏟⲤꓚ DᎠꓓ EΕЕᎬꓰ FϜꓝ GԌᏀᏳꓖ HΗНᎻⲎꓧ IΙІӀⲒꓲ JͿЈᎫꓙ KΚКᏦⲔꓗ LᏞⳐꓡ MΜϺМᎷⲘꓟ NΝⲚꓠ
OΟОՕⲞꓳ PΡРᏢⲢꓑ RᎡᏒꓣ SЅՏᏕᏚꓢ TΤТᎢⲦꓔ UՍꓴ VѴᏙꓦ WԜᎳᏔꓪ XΧХⲬꓫ YΥУҮᎩᎽⲨꓬ ZΖᏃꓜ aαа bЬᏏ cсⲥꮯ dԁᏧꓒ
eеҽ fք gց hһհᏂ iιіӏᎥꙇꭵ jϳј kκкⲕꮶ nոռ oοσоօⲟ pρрⲣ qԛգզ rгᴦⲅꮁ sѕꮪ uυս vνѵꮩ wѡԝաꮃ xх yγуү
zꮓ
"""

LATIN = "A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u1e00-\u1eff"
_CYRILLIC = "\u0400-\u052f\ua640-\ua69f"
_GREEK = "\u0370-\u03ff\u1f00-\u1fff"
_OTHERS = f"{_CYRILLIC}{_GREEK}\u0531-\u0586\u13a0-\u13fd\u2c80-\u2cf3\ua4d0-\ua4f7\uab70-\uabbf"
_MIXED = f"[{_OTHERS}](?:[{LATIN}]|(?<=[{LATIN}].))"


class _Script:
    def __init__(self, letters: str) -> None:
        self._foreign = re.compile(f"(?![{letters}])[{LATIN}{_OTHERS}]")
        self._table = {
            ord(letter): own[0]
            for doubles in _DOUBLES.split()
            if (own := re.findall(f"[{letters}]", doubles))
            for letter in doubles
            if letter not in own
        }

    def respell(self, text: str) -> str:
        return text.translate(self._table)

    def misfits(self, text: str) -> int:
        """How many of the text's letters this script has no double for."""
        return self._foreign.subn("", self.respell(text))[1]


@cache
def _scripts() -> list[_Script]:
    return [_Script(LATIN), _Script(_CYRILLIC), _Script(_GREEK)]


def unmix(text: str) -> str:
    """Words in one script stay as they are, and so do those that no one script can spell."""
    if not re.search(_MIXED, text):
        return text
    likeliest_first = sorted(_scripts(), key=lambda script: script.misfits(text))

    def respell(word: re.Match[str]) -> str:
        if re.search(_MIXED, word[0]):
            bare = unicodedata.normalize("NFD", word[0])
            for script in likeliest_first:
                if not script.misfits(bare):
                    return unicodedata.normalize("NFC", script.respell(bare))
        return word[0]

    return re.sub(f"[{LATIN}{_OTHERS}]{{2,64}}", respell, text)
