"""Read the patient, the eye and the day from a file's name.

A photograph given to the wrong patient is the worst fault, so any doubt leaves the patient blank.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import IMAGE_SUFFIXES
from fundusdesk.imaging.tags import Tags

_EYES = {"right": "R", "od": "R", "r": "R", "re": "R", "left": "L", "os": "L", "l": "L", "le": "L"}
_EYE = "|".join(sorted(_EYES, key=len, reverse=True))
_DATE = r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d"
_USUAL = re.compile(
    rf"""(?P<patient>(?:[^\W\d_]{{1,4}}_)?[^\W_]+(?:-[^\W_]+)*?)
    (?:[-_ ]+(?:retina|fundus|colou?r))?
    [-_ ]+(?P<eye>{_EYE})(?:[-_ ]?eye)?
    (?:[-_ ]+(?P<date>{_DATE})(?:[-_ T]*\d\d[-_.]?\d\d(?:[-_.]?\d\d)?)?)?
    (?:[-_ ]*\d{{1,3}}|\s?\(\d+\)|[-_ ]+(?:macula|disc|disk|copy))*""",
    re.IGNORECASE | re.VERBOSE,
)
_EYE_WORD = re.compile(r"(?<![^\W_])(right|left|od|os)(?![^\W\d_])", re.IGNORECASE)
_EYE_FOLDER = re.compile(rf"({_EYE})(?:[-_ ]?eyes?)?", re.IGNORECASE)
# A camera's running number, a date or a stand-in says nothing of who the patient is.
_NO_PATIENT = re.compile(
    rf"""(?:img|image|dsc[fn]?|pic|picture|photo|capture|scan|fundus|retina|untitled|export)
    [-_ ]?[\d_-]*
    |{_DATE}(?:[-_T]?\d\d-?\d\d(?:-?\d\d)?)?|\d\d-\d\d-(?:19|20)\d\d
    |anon(?:ymous|ymi[sz]ed)?|unknown|none|null|n/?a|no[-_ ]?id|[-?*]+""",
    re.IGNORECASE | re.VERBOSE,
)
_FIELDS = {"patient": r"[^/]+?", "eye": _EYE, "date": _DATE}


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
        stem = path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name
        usual = _USUAL.fullmatch(stem.strip())
        fields = usual.groupdict("") if usual else {}
        patient = fields.get("patient", "")
        if not re.search(r"\d", patient) or _EYE_WORD.search(patient):
            patient = ""
        if self.kind == "folder":
            below = path.parent.relative_to(root).parts
            patient = below[0] if below and not _EYE_FOLDER.fullmatch(below[0]) else ""
        elif self.kind == "pattern":
            fields |= self._matched(path.with_name(stem).as_posix())
            patient = fields["patient"]
        elif self.kind == "none":
            patient = ""
        eye = _eye(fields.get("eye", ""), stem, path.parent.name)
        return Tags(patient=usable_id(patient), eye=eye, taken=_day(fields.get("date", "")))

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
        if "patient" not in fields or not known or len(pieces) > 13:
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


def usable_id(patient: str) -> str:
    return "" if _NO_PATIENT.fullmatch(patient.strip()) else patient.strip()


def visit_folder(path: Path) -> Path:
    """The folder that holds both of a visit's eyes."""
    return path.parent.parent if _EYE_FOLDER.fullmatch(path.parent.name) else path.parent


def _eye(in_place: str, stem: str, folder: str) -> str:
    """The eye, where every mention agrees."""
    whole = [match[1] for name in (folder, stem) if (match := _EYE_FOLDER.fullmatch(name))]
    eyes = {_EYES[word.lower()] for word in [in_place, *_EYE_WORD.findall(stem), *whole] if word}
    return eyes.pop() if len(eyes) == 1 else ""


def _day(text: str) -> str:
    with suppress(ValueError):
        return date.fromisoformat(re.sub(r"\D", "", text)).isoformat()
    return ""
