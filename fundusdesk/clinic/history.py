"""Who changed what, and when: codes with values. `reports.record_wording` words them."""

from dataclasses import dataclass
from enum import StrEnum, auto

from fundusdesk.analysis.reasons import Reason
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
