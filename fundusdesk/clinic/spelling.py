"""Text without the differences that people do not type: case, accents and punctuation."""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")
_BARRED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'’‘`ʼ", "")
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_GAPS = re.compile(r"[\s\x00-/:-@\[-`{-\x7f\u2010-\u2015·、。]+")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower().replace("'", "").replace("`", "")
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return letters.translate(_BARRED)


def words_of(text: str) -> list[str]:
    return [word for word in _GAPS.split(folded(text)) if word]


def run_together(text: str) -> str:
    return "".join(words_of(text))


def spelled_out(text: str) -> str:
    """Müller as Mueller, as those write it who have no such key."""
    return unicodedata.normalize("NFC", text).lower().translate(_SPELLED_OUT)
