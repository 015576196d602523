"""What a file says of itself: whose it is, and when it was taken."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Tags:
    """Blank means unknown; dates are ISO."""

    patient: str = ""
    name: str = ""
    birth_date: str = ""
    eye: str = ""
    taken: str = ""
    study_uid: str = ""
    issuer: str = ""
    dicom: bool = False
    sex: str = ""
    """`F`, `M` or `O`."""
    study: dict[str, str] = field(default_factory=dict, hash=False)
    """By DICOM keyword and as written: what every object of one study must repeat."""
