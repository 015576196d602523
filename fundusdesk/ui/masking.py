"""Whether a result may be shown to whoever is at the window."""

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.masking import Mask
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage.listing import masked_ids
from fundusdesk.storage.programme import read_programme
from fundusdesk.ui.desk import Desk


def mask_of(desk: Desk) -> Mask:
    who, programme = desk.settings.who, read_programme(desk.store.database)
    asked = programme.second_opinions and programme.may_give_second(who)
    return Mask(who, desk.settings.blind, asked)


def is_hidden(desk: Desk, item: Photograph | Exam) -> bool:
    """By blind grading, or because this user may be the one to give its second opinion."""
    return mask_of(desk).hides(item)


def hides_any(desk: Desk) -> bool:
    """Then a tally of results could give one away."""
    mask = mask_of(desk)
    return mask.blind or bool(masked_ids(desk.store, "photographs", mask))
