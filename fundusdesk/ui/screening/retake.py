"""The notice to take a shot again. It stays until there is no more need of it."""

from collections.abc import Callable, Collection

from PySide6.QtWidgets import QApplication

from fundusdesk.analysis.reasons import Code, Reason
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.intake.watching import Arrival
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.reports.wording import reasons_text
from fundusdesk.ui.widgets.status import Banner


class RetakeNotice(Banner):
    def __init__(self, give_reason: Callable[[], object]) -> None:
        super().__init__("alarm")
        self.setProperty("tone", "alarm")  # now, since its buttons are styled only once
        self._give_reason = give_reason
        self._poor: dict[str, Photograph] = {}
        """The latest of each eye."""
        self.dismissed.connect(self.clear)

    @property
    def eyes(self) -> Collection[str]:
        return self._poor.keys()

    def hear(self, arrival: Arrival) -> None:
        shot = arrival.photograph
        self._poor = {eye: poor for eye, poor in self._poor.items() if not _replaces(shot, poor)}
        if arrival.needs_retake:
            self._poor[shot.eye] = shot
            QApplication.beep()
            QApplication.alert(self.window())
        self._show()

    def give_up(self, eyes: Collection[str]) -> None:
        """They could not be photographed. A shot too poor to tell its eye was of one of them."""
        for eye in (*eyes, "") if eyes else ():
            self._poor.pop(eye, None)
        self._show()

    def clear(self) -> None:
        self._poor = {}
        self._show()

    def _show(self) -> None:
        if not self._poor:
            self.hide()
            return
        lines = [
            f"Retake {f'the {EYE_NAMES[eye].lower()}' if eye else poor.path.name}. "
            + _fault_text(poor)
            for eye, poor in self._poor.items()
        ]
        offer = ("Could not be photographed…", self._offer_reason)
        self.say(
            "\n".join(lines),
            "alarm",
            offer if any(p.patient for p in self._poor.values()) else None,
        )

    def _offer_reason(self) -> None:
        self.show()  # until a reason has in fact been given
        self._give_reason()


def _fault_text(shot: Photograph) -> str:
    """Never a disease: the patient can read this from their chair."""
    reasons = shot.analysis.verdict.reasons
    faults = [Reason(Code.POOR, r.values) for r in reasons if r.code in (Code.POOR, Code.RETAKE)]
    return reasons_text(faults or reasons)


def _replaces(shot: Photograph, poor: Photograph) -> bool:
    """Once another patient is being photographed, it is too late for a retake."""
    if shot.patient and poor.patient and not shot.patient.is_same(poor.patient):
        return True
    return shot.verdict.gradable and poor.eye in ("", shot.eye)
