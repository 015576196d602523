"""What the nurse notes of an eye at a visit: its acuity, and why it could not be photographed."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto

from fundusdesk.errors import UserError

MAX_ACUITY = 24

_ACUITY = re.compile(
    r"""(?: \d{1,2}(?:[.,]\d)?\s?/\s?\d{1,3}(?:[.,]\d)?(?:\s?[-+]\d?)?  # Snellen
    | [-+]?[0-2]?[.,]\d{1,3} | \d{1,2} | 100  # decimal, logMAR or letters
    | CF|FC|HM|N?PL|N?LP|PoL )
    (?: [\s,]+\(?(?!jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[^\W\d][\w\s./()]* )?""",
    re.IGNORECASE | re.VERBOSE,
)


class Obstacle(StrEnum):
    """Why an eye could not be photographed. These are stored, so none is ever renamed."""

    SMALL_PUPIL = auto()
    CLOUDY = auto()
    CANNOT_POSITION = auto()
    DECLINED = auto()
    CAMERA_FAULT = auto()
    NO_EYE = auto()
    OTHER = auto()

    @property
    def label(self) -> str:
        """In words that a patient can read."""
        return _LABELS[self]

    @property
    def worth_retaking(self) -> bool:
        """Another day at the same camera may do. Otherwise the eye needs a slit lamp, if any."""
        return self not in (Obstacle.CLOUDY, Obstacle.CANNOT_POSITION, Obstacle.NO_EYE)


_LABELS = {
    Obstacle.SMALL_PUPIL: "The pupil was too small",
    Obstacle.CLOUDY: "The view into the eye was cloudy",
    Obstacle.CANNOT_POSITION: "The position at the camera could not be held",
    Obstacle.DECLINED: "The photograph was declined",
    Obstacle.CAMERA_FAULT: "The camera was not working",
    Obstacle.NO_EYE: "The eye is missing or artificial",
    Obstacle.OTHER: "Another reason",
}


@dataclass(frozen=True, slots=True)
class EyeNote:
    acuity: str = ""
    """As the clinic writes it: 6/9, 20/40, 0.3 or CF. Blank if it was not measured."""
    obstacle: Obstacle | None = None


def is_acuity(text: str) -> bool:
    """A word may follow, such as `ph` or `logMAR`. It is kept as written, and never converted."""
    return len(text) <= MAX_ACUITY and bool(_ACUITY.fullmatch(text))


def check_acuity(text: str) -> None:
    if text and not is_acuity(text):
        raise UserError(f"“{text}” is not an acuity. Write it as 6/9, 20/40, 0.3, CF, HM or PL.")
