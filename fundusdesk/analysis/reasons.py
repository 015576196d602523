"""Why a photograph has its result: codes with values. `reports.wording` puts them into words.

The codes are stored, so one that has been released is never renamed.
"""

from dataclasses import dataclass
from enum import StrEnum, auto


class Fault(StrEnum):
    """What keeps a photograph of the retina from being judged."""

    TOO_SMALL = auto()
    TOO_DARK = auto()
    GLARE = auto()
    CUT_OFF = auto()
    BLURRED = auto()
    COVERED = auto()
    MACULA_HIDDEN = auto()
    OFF_TARGET = auto()
    FALSE_COLOURS = auto()
    DAMAGED = auto()


class Code(StrEnum):
    URGENT = auto()
    """Of the reason that follows it."""
    DR = auto()
    """The grade, 2 to 4."""
    DR_POSSIBLE = auto()
    """Another disease explains the signs better."""
    MILD_DR = auto()
    NO_REFERABLE_DR = auto()
    SIGNS = auto()
    """Findings, likeliest first."""
    POSSIBLE = auto()
    """Findings that would be referred if the model were surer."""

    POOR = auto()
    """Faults of a photograph that is referred all the same."""
    RETAKE = auto()
    """Faults."""
    DISC_ONLY = auto()
    DUST_REMOVED = auto()

    BLANK = auto()
    COLOURLESS = auto()
    FALSE_COLOUR = auto()
    SCREENSHOT = auto()
    NO_RETINA = auto()
    WIDEFIELD = auto()
    OCT_SCAN = auto()
    OVERLAY = auto()
    OTHER_DICOM = auto()
    """The name of the object's class."""

    UNREADABLE = auto()
    """The decoder's message."""
    FAILED = auto()
    """The message of an unexpected error."""
    AS_WRITTEN = auto()
    """The sentences that a version 1 store kept in place of codes."""


@dataclass(frozen=True, slots=True)
class Reason:
    code: Code
    values: tuple[str, ...] = ()
