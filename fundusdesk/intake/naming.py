"""Read the patient, the eye and the day from a file's name.

A photograph given to the wrong patient is the worst fault, so any doubt leaves the patient blank.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from fundusdesk.clinic.patients import is_stand_in
from fundusdesk.errors import UserError
from fundusdesk.imaging.files import IMAGE_SUFFIXES, as_unpacked, split_page
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.naming_dates import (
    FIRST_DIGITAL_YEAR,
    FULL_DATE,
    day_of,
    is_full_date,
    looks_like_date,
)
from fundusdesk.intake.naming_usual import read_usual
from fundusdesk.intake.naming_words import (
    EYE,
    eye_of_folder,
    eye_of_word,
    is_counter,
    is_plain_folder,
)

MOST_PLACEHOLDERS = 6  # each multiplies the ways to cut a name

_FIELDS = {"patient": r"[^/]+?", "eye": EYE, "date": FULL_DATE}


@dataclass(frozen=True)
class NamingRule:
    kind: Literal["usual", "folder", "pattern", "none"] = "usual"
    pattern: str = ""
    """Such as `{date}/*_{patient}_{eye}`, matched against the path's end without its suffix."""

    def __post_init__(self) -> None:
        if self.kind == "pattern":
            _ = self._expression  # a bad pattern is refused before any photograph is read

    @classmethod
    def parse(cls, text: str) -> "NamingRule":
        match text:
            case "usual" | "folder" | "none":
                return cls(text)
        return cls("pattern", text)

    def __str__(self) -> str:
        return self.pattern if self.kind == "pattern" else self.kind

    def read(self, path: Path, root: Path) -> Tags:
        """`root` is the folder that the user opened."""
        stem, folder = stem_of(path), as_unpacked(path.parent)
        usual = read_usual(stem)
        patient, taken = usual.patient if self.kind == "usual" else "", usual.taken
        eyes = {*usual.eyes, eye_of_folder(folder.name)}
        if self.kind == "folder":
            patient = _folder_id(as_unpacked(path.parent.relative_to(root)))
        elif self.kind == "pattern":
            fields = self._matched(f"{folder.as_posix().rstrip('/')}/{stem}")
            patient = _given_id(fields["patient"])
            eyes.add(eye_of_word(fields.get("eye", "")))
            taken = day_of(fields["date"], FIRST_DIGITAL_YEAR) if "date" in fields else taken
        eyes.discard("")
        if split_page(path)[1] is not None:  # the name cannot say which page is of its eye
            eyes.clear()
        return Tags(patient=patient, eye=eyes.pop() if len(eyes) == 1 else "", taken=taken)

    def _matched(self, path: str) -> dict[str, str]:
        """The fields, unless the pattern can cut the name in two ways."""
        readings = [expression.search(path) for expression in self._expression]
        if readings[0] and readings[1] and readings[0]["patient"] == readings[1]["patient"]:
            return readings[0].groupdict("")
        return {"patient": ""}

    @cached_property
    def _expression(self) -> tuple[re.Pattern[str], ...]:
        pieces = re.split(r"(\{[^{}]*\}|\*+)", self.pattern.strip().replace("\\", "/"))
        fields = [piece[1:-1] for piece in pieces[1::2] if piece[0] == "{"]
        known = set(fields) <= set(_FIELDS) and len(set(fields)) == len(fields)
        if "patient" not in fields or not known or len(pieces) // 2 > MOST_PLACEHOLDERS:
            raise UserError(
                "A pattern needs {patient} once, and may have {eye}, {date} and a few *, "
                "as in {patient}_{date}_{eye}."
            )
        if (
            Path(pieces[-1]).suffix.lower() in IMAGE_SUFFIXES
            or pieces[-1].lower() in IMAGE_SUFFIXES
        ):
            pieces[-1] = pieces[-1].rpartition(".")[0]
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = [
            f"(?P<{piece[1:-1]}>{_FIELDS[piece[1:-1]]})" if piece[0] == "{" else "[^/]*?"
            for piece in pieces[1::2]
        ]
        lazy = f"/{''.join(pieces)}$"
        greedy = lazy.replace("[^/]+?", "[^/]+").replace("[^/]*?", "[^/]*")
        return tuple(re.compile(expression, re.IGNORECASE) for expression in (lazy, greedy))


def stem_of(path: Path) -> str:
    """Composed, since macOS stores `ö` as two characters."""
    path = split_page(path)[0]
    stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
    return unicodedata.normalize("NFC", stem.strip())


def visit_folder(path: Path) -> Path:
    """The folder that holds both of a visit's eyes."""
    return path.parent.parent if eye_of_folder(path.parent.name) else path.parent


def _given_id(text: str) -> str:
    """Where the user says that the id stands, only what cannot be one is refused."""
    text = text.strip()
    unnamed = not text.isdigit() and (is_stand_in(text) or is_plain_folder(text))
    return "" if unnamed or is_counter(text) or is_full_date(text) else text


def _folder_id(below_root: Path) -> str:
    name = next(iter(below_root.parts), "")
    return "" if is_plain_folder(name) or looks_like_date(name) else _given_id(name)
