"""Who changed what, and when: codes with values. `reports.record_wording` words them."""

from dataclasses import dataclass
from enum import StrEnum, auto

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.analysis.reasons import Reason
from fundusdesk.clinic.eye_notes import EyeNote
from fundusdesk.clinic.follow_up import Closure, Decision
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.patients import Patient
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review


class Action(StrEnum):
    """These are stored, so one that has been released is never renamed."""

    SCREENED = auto()
    REVIEWED = auto()
    ASSIGNED = auto()
    """By a person."""
    REFILED = auto()
    """After a new name, a new rule or a DICOM twin."""
    CORRECTED = auto()
    EYE_SET = auto()
    REPLACED = auto()
    SETTINGS_CHANGED = auto()
    RESTORED = auto()
    ERASED = auto()
    SECOND_OPINION = auto()
    """It was asked for, given, settled or opened again."""
    DECIDED = auto()
    """An exam's outcome or time frame."""
    FOLLOWED_UP = auto()
    REGISTERED = auto()
    EYE_NOTED = auto()
    OUTLINES_CORRECTED = auto()


@dataclass(frozen=True, slots=True)
class State:
    """The part of the records that an action changed, before or after it."""

    patient: Patient | None = None
    day: str = ""
    eye: str = ""
    reasons: tuple[Reason, ...] = ()
    review: Review | None = None
    text: str = ""
    """What has no code: a backup's name, settings, or a version 1 store's sentence."""
    erased: bool = False
    """It named a patient who has since been erased."""
    role: Role = Role.FIRST
    """Whose review or decision it is."""
    standing: Standing | None = None
    decision: Decision | None = None
    closure: Closure | None = None
    gp: str = ""
    phone: str = ""
    eye_note: EyeNote | None = None
    corrections: Corrections | None = None

    @classmethod
    def filing_of(cls, photograph: Photograph) -> "State":
        day = photograph.day if photograph.patient else ""
        return cls(photograph.patient, day, photograph.labelled_eye)


@dataclass(frozen=True, slots=True)
class Change:
    at: str
    who: str
    action: Action
    before: State
    after: State
    model: str
    number: int = 0
    """Rises with each change on record."""
