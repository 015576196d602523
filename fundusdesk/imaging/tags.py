"""What a file says of itself: whose it is, and when it was taken."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tags:
    """What a file says of itself. Blank means unknown; dates are ISO."""

    patient: str = ""
    name: str = ""
    birth_date: str = ""
    eye: str = ""
    taken: str = ""
    study_uid: str = ""
    issuer: str = ""
    dicom: bool = False
