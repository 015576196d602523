"""The words of file names that are no patient's id: eyes, counters, labels and cards' folders."""

import re
from collections.abc import Iterable

# Mean an eye wherever they stand.
_CLEAR = {
    "R": """right od rechts rechtes rechter droit droite derecho derecha direito direita destro
    dexter höger højre høyre oikea prawe prawy sağ kanan правый правое 右眼 右目 우안 اليمنى""",
    "L": """left os links linkes linker gauche izquierdo izquierda esquerdo esquerda sinistro
    sinister vänster venstre vasen lewe lewy kiri левый левое 左眼 左目 좌안 اليسرى""",
}
# Also initials, names and parts of codes, so they count only in the eye's own place. D, G, E, I
# and S are left out: they as often mean disc, green, external, inferior and superior.
_SHORT = {"R": "r re ra dx der 右", "L": "l le la li oi og oe sx izq sol 左"}

CLEAR_EYES = {word: eye for eye, words in _CLEAR.items() for word in words.split()}
EYES = CLEAR_EYES | {word: eye for eye, words in _SHORT.items() for word in words.split()}


def _any_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


EYE = _any_of(EYES)
# `RET906OD`. A single letter may be an id's check letter, as in Spain's `12345678R`.
JOINED_EYE = _any_of([*CLEAR_EYES, "oi", "og", "oe", "re", "le", "dx", "sx", "右", "左"])
EYE_NOUN = "eyes?|auge|oeil|œil|ojo|olho|occhio|oog"

LABEL = """retina|fundus|fondo|colou?r|cfp|macula|disc|disk|onh|central|nasal|temporal|superior
    |inferior|posterior|pole|widefield|visible|stereo|copy|retake|repeat|final|edited|cropped
    |male|female|ou|both|(?:field|f)[-_ ]?\\d"""
"""What was photographed, and how."""

COUNTER = """(?:im|img[pe]?|cimg|mvimg|image[mn]?|immagine|dsc[fn]?|dcim|pict?|picture|pxl|gopr
    |[pf]h?oto|bild|capture|cap|scan|frame|shot|snap|snapshot|screenshot|file|export|untitled
    |fundus|retina|eye|exam|study|series|seq|session|visit|acc|accession|batch|day
    |cam|camera|eidon|drs(?:plus)?|room|site|station|sn)[-_ ]?\\d+(?:ey)?
    |mg_\\d{4}|i\\d{6,}|p10\\d{5}"""
"""A running number of a camera, a program or a place."""

_COUNTED = re.compile(rf"_?(?:{COUNTER})[\d_-]*", re.IGNORECASE | re.VERBOSE)
_EYE_FOLDER = re.compile(
    rf"(?:(?:{EYE_NOUN})[-_ ]?)?({EYE})(?:[-_ ]?(?:{EYE_NOUN}))?", re.IGNORECASE
)
_CARD_FOLDER = re.compile(r"1\d\d[a-z_][a-z\d_]{4}|[2-9]\d\d[a-z_]{5}", re.IGNORECASE)
_PLAIN_FOLDER = re.compile(
    r"""(?:dcim|misc|private|dicom|(?:sd[-_ ]?)?card|sd|usb|cameras?(?:[-_ ]roll)?|canon(?:msc)?
    |nikon|topcon|zeiss|nidek|optomed|remidio|icare|im(?:age|g)s?|[pf]h?otos?|photographs?|bilder
    |pic(?:ture)?s?|scans?|captures?|exports?|fundus|retina|colou?r|macula|dis[ck]|patients|data
    |jpe?g|raw|originals?|backup|archive|te?mp|today|old|new|untitled|downloads?|inbox|unsorted
    |(?:new|untitled)[-_ ]folder)(?:[-_ ]?\(?\d+\)?)?
    |20[1-3]\d""",
    re.IGNORECASE | re.VERBOSE,
)


def is_counter(text: str) -> bool:
    return bool(_COUNTED.fullmatch(text))


def is_card_folder(name: str) -> bool:
    """Such as `100CANON`: cameras name a card's folders with three digits and five characters."""
    return bool(_CARD_FOLDER.fullmatch(name))


def is_plain_folder(name: str) -> bool:
    """It holds anybody's photographs: a card's folder, `Exports`, a year, or one eye's."""
    return bool(_PLAIN_FOLDER.fullmatch(name) or is_card_folder(name) or eye_of_folder(name))


def eye_of_folder(name: str) -> str:
    match = _EYE_FOLDER.fullmatch(name)
    return eye_of_word(match[1]) if match else ""


def eye_of_word(word: str) -> str:
    return EYES.get(word.lower(), "")
