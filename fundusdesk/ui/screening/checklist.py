"""What has been photographed of one eye, and what is still wanted."""

from collections.abc import Callable

from PySide6.QtCore import Qt

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.eye_notes import EyeNote
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.ui.widgets.basics import Button, set_tone, tip_text

_TIP = "Click to note the acuity, or why the eye could not be photographed."


def has_macula(exam: Exam | None, eye: str) -> bool:
    """Only such a view can clear an eye."""
    shots = exam.of_eye(eye) if exam else []
    return any(shot.may_clear and not shot.verdict.disc_only for shot in shots)


class EyeChecklist(Button):
    """It speaks of quality alone, so it gives nothing away to a grader or to the patient."""

    def __init__(self, eye: str, clicked: Callable[[], object]) -> None:
        super().__init__("", clicked, "checklist")
        self._eye = eye
        self.setMinimumWidth(196)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_eye(self, exam: Exam | None, note: EyeNote, *, retake: bool) -> None:
        macula = has_macula(exam, self._eye)
        disc = any(shot.verdict.disc_only for shot in (exam.of_eye(self._eye) if exam else []))
        if note.obstacle and not macula:
            tone, state = "", "Could not be photographed"
        else:
            tone = "routine" if macula else "ungradable" if retake else ""
            state = (
                f"{'✓' if macula else '○'} Macula    {'✓ Disc' if disc else '○ Disc (optional)'}"
            )
        acuity = note.acuity or "add acuity"
        self.setText(f"{EYE_NAMES[self._eye]} · {acuity}\n{state}")
        self.setAccessibleName(self.text())
        self.setToolTip(tip_text(f"{note.obstacle.label}. {_TIP}" if note.obstacle else _TIP))
        set_tone(self, tone)
