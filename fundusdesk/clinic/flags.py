"""What someone should look into: codes with values. `reports.record_wording` words them."""

from dataclasses import dataclass
from enum import Enum, auto


class FlagCode(Enum):
    CONFLICT = auto()
    """Two sources, each followed by whom it names."""
    REPLACED = auto()
    UNDER_TWO_PATIENTS = auto()
    EYE_AGAINST_NAME = auto()
    """The eye in the tags, and the one in the name."""
    EYE_AGAINST_LOOK = auto()
    """The eye as labelled, and as the model sees it."""

    NAMESAKE = auto()
    BOTH_EYES = auto()
    SCATTERED = auto()
    CROWDED = auto()
    MAYBE_A_COUNTER = auto()
    LOST_PHOTOGRAPH = auto()
    UNEVEN_CUPS = auto()
    """The cup-to-disc ratios of the right eye and the left."""


@dataclass(frozen=True, slots=True)
class Flag:
    code: FlagCode
    values: tuple[str, ...] = ()
