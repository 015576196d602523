"""Read a name that follows no given pattern: cut it into pieces, and see if just one is an id."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, cast

from fundusdesk.intake.naming_dates import STAMP, Stamp, exam_day, looks_like_date
from fundusdesk.intake.naming_words import (
    CLEAR_EYES,
    COUNTER,
    EYE,
    EYE_NOUN,
    JOINED_EYE,
    LABEL,
    eye_of_word,
    is_card_folder,
    is_counter,
)

type Kind = Literal["stamp", "born", "eye", "counter", "label", "word", "code"]

_END = r"(?![^\W_])"
_PIECE = re.compile(
    rf"""(?P<born>(?:dob|born|birth|geb)[-_. ]?(?=\d))
    |(?P<stamp>{STAMP}){_END}
    |(?P<eye>(?:(?:{EYE_NOUN})[-_ ]?)?(?P<side>{EYE})(?:[-_ ]?(?:{EYE_NOUN}))?\d{{0,3}}){_END}
    |(?P<counter>{COUNTER}){_END}
    |(?P<label>{LABEL}){_END}
    |(?P<word>[^\W\d_]+){_END}
    |(?P<code>[^\W_]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_JOINED = re.compile(rf"(?<=\d)(?=(?:{JOINED_EYE})\d?{_END})", re.IGNORECASE)
_ACCESSION = re.compile(
    r"""(?:19|20)\d\d(?:[-_ ][a-z]{1,2}[-_ ]?\d{2,}|-\d+)
    |[a-z]{0,3}-?(?:19|20)?\d\d-[a-z]-\d{3,}""",
    re.IGNORECASE | re.VERBOSE,
)
_PREFIX = re.compile(r"[^\W\d_]{1,4}|patient|subject", re.IGNORECASE)  # as in P_007
_NOBODY = re.compile(r"00+|(?:anon\w*?|unknown|unnamed)[-_]?\d+", re.IGNORECASE)
_LONGEST_SHOT = 3  # digits, as in 123_OD_002


@dataclass(frozen=True, slots=True)
class Piece:
    kind: Kind
    text: str
    gap: str
    """What stands between it and the piece before."""
    side: str = ""
    """An eye's own word, without `eye` or a shot's number."""
    stamp: Stamp | None = None


@dataclass(frozen=True, slots=True)
class Reading:
    patient: str
    eyes: frozenset[str]
    """Every eye that is mentioned."""
    taken: str


def read_usual(stem: str) -> Reading:
    pieces = cut(stem)
    if not _eye_places(pieces):
        pieces = cut(_JOINED.sub("_", stem, count=1))
    places = _eye_places(pieces)
    if _ACCESSION.fullmatch(stem):
        places = []
    eyes = frozenset(eye_of_word(pieces[place].side) for place in places)
    # A date in the id's own place may be an id, or a birth date that was typed as one.
    stamps = [p.stamp for before, p in pairwise(pieces) if p.stamp and before.kind != "born"]
    patient = _patient(pieces, places[0]) if len(eyes) == 1 else ""
    return Reading(patient, eyes, exam_day(stamps))


def cut(stem: str) -> list[Piece]:
    pieces, end = [], 0
    for match in _PIECE.finditer(stem):
        stamp = Stamp(match["full"], bool(match["time"])) if match["full"] else None
        kind, gap = cast(Kind, match.lastgroup), stem[end : match.start()]
        pieces.append(Piece(kind, match[0], gap, match["side"] or "", stamp))
        end = match.end()
    return pieces


def _eye_places(pieces: list[Piece]) -> list[int]:
    return [n for n, piece in enumerate(pieces) if piece.kind == "eye" and _is_eye(pieces, n)]


def _is_eye(pieces: list[Piece], place: int) -> bool:
    """A short word is the eye unless it reads as part of a code (`L-204`) or a name (`Le_Thi`)."""
    piece, before, after = pieces[place], pieces[:place], pieces[place + 1 :]
    if piece.side.lower() in CLEAR_EYES or re.search(EYE_NOUN, piece.text, re.IGNORECASE):
        return True
    if not before:
        return not after and len(piece.text) <= len(piece.side) + 1
    if len(piece.side) > 1 and piece.side.istitle() and before[-1].kind == "word":
        return False
    if before[-1].kind in ("stamp", "label") or not after:
        return True
    return not (_is_name(after[0]) or _is_long_code(after[0]))


def _patient(pieces: list[Piece], eye: int) -> str:
    """The one code before the eye, if nothing else in the name could be the patient."""
    stamps = [n for n, piece in enumerate(pieces) if n and piece.stamp and piece.stamp.timed]
    from_camera = bool(stamps)
    if from_camera:  # after its time stamp, a camera writes only of the shot and of itself
        pieces = pieces[: stamps[0]]
    head, tail = _joined(pieces, eye), pieces[eye + 1 :]
    codes = [piece for piece in head if piece.kind == "code"]
    if from_camera and not codes and head and head[0].text.isdigit() and len(head[0].text) != 8:
        codes = head[:1]  # in a camera's place for the id, so it only resembles a date
    if len(codes) != 1 or head[0].gap or any(map(_is_long_code, tail)):
        return ""
    patient, before = codes[0].text, head[: head.index(codes[0])]
    if before and not (from_camera and len(patient) > _LONGEST_SHOT and all(map(_is_name, before))):
        return ""
    # `1_Smith_OD` and `1_Jones_OD` are two people.
    telling = len(re.findall(r"\d", patient)) >= (4 if patient.isdigit() else 3)
    telling = telling and not re.fullmatch(r"(?:19|20)\d\d", patient)
    if any(map(_is_name, [*head, *tail])) and not (from_camera or telling):
        return ""
    if looks_like_date(patient) and not (from_camera and patient.isdigit()):
        return ""
    accession = _ACCESSION.fullmatch(patient) and not from_camera
    nobody = is_counter(patient) or is_card_folder(patient) or _NOBODY.fullmatch(patient)
    return "" if accession or nobody else patient


def _joined(pieces: list[Piece], end: int) -> list[Piece]:
    """Put together the parts of one id: `P_007`, `105-60-224`, `L-204`."""
    joined: list[Piece] = []
    for place, piece in enumerate(pieces[:end]):
        piece = _as_text(piece)
        last = joined[-1] if joined else None
        # A hyphen binds a date into the id, unless hyphens part all of the name's fields.
        hyphened = place + 1 < len(pieces) and pieces[place + 1].gap == "-"
        bound = piece.kind == "stamp" and not (piece.stamp and hyphened)
        if last and last.kind in ("word", "code"):
            prefix = len(joined) == 1 and _PREFIX.fullmatch(last.text)
            if (
                piece.gap == "-"
                and (piece.kind in ("word", "code") or (bound and last.kind == "code"))
            ) or (piece.gap == "_" and prefix and piece.kind == "code"):
                text = last.text + piece.gap + piece.text
                joined[-1] = _as_text(Piece("word", text, last.gap))
                continue
        joined.append(piece)
    return joined


def _as_text(piece: Piece) -> Piece:
    """Before the eye, a word that could have been one is just text."""
    if piece.kind not in ("eye", "word"):
        return piece
    return replace(piece, kind="code" if re.search(r"\d", piece.text) else "word")


def _is_name(piece: Piece) -> bool:
    return piece.kind == "word" and (len(piece.text) > 1 or not piece.text.isascii())


def _is_long_code(piece: Piece) -> bool:
    """Too long for a shot's number, which may also be padded, as in `0001`."""
    short = len(piece.text) <= _LONGEST_SHOT or re.fullmatch(r"0{3,}\d", piece.text)
    return piece.kind == "code" and not short
