"""Save a grader's act at once, under their name, so that it can be undone."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic import grading
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.grading import Signature
from fundusdesk.clinic.opinions import Standing
from fundusdesk.services.grading import save, signature
from fundusdesk.ui.acting import has_name
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import mask_of

type Act = Callable[[Exam, Signature], Exam]


class Acts(QObject):
    taken_back = Signal(object, int)
    """The exam as it is again, and the id of the photograph that was acted on, or 0."""

    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent)
        self._parent, self._desk = parent, desk

    def do(self, exam: Exam, name: str, act: Act, photograph_id: int = 0) -> Exam | None:
        """`name` follows "Undone:". Returns the exam afterwards, or None if it was refused."""
        desk = self._desk
        with desk.reporting():
            if not has_name(self._parent, desk):
                return None
            wanted = act(exam, signature(desk.settings.who))
            if wanted == exam:
                return exam
            try:
                after = save(desk.store, exam, wanted, desk.settings.who)
            finally:  # after a refusal too, since someone else's grade is then on record
                desk.records_changed.emit()
            desk.acted(name, partial(self._take_back, exam, wanted, photograph_id))
            return after
        return None

    def note(self, exam: Exam, ids: Sequence[int], text: str, name: str) -> Exam | None:
        """A note is no second opinion, unless the first grader's is hidden from this one."""
        masked = mask_of(self._desk).hides_first_grade(exam)

        def act(exam: Exam, by: Signature) -> Exam:
            if masked or exam.standing is Standing.DISPUTED:
                return grading.grade(exam, ids, {"note": text}, by)
            return grading.annotate(exam, ids, text)

        return self.do(exam, f"your note on {name}", act, ids[0])

    def finish_second(self, exam: Exam, name: str) -> Exam | None:
        after = self.do(exam, f"finishing your second opinion on {name}", grading.finish_second)
        if after and after.standing is Standing.AGREED:
            self._desk.say(f"You and the first grader agree on {name}.")
        elif after:
            self._desk.say(
                f"You and the first grader disagree on {name}. Until that is settled, the worse "
                "grade stands."
            )
        return after

    def settle(self, exam: Exam, name: str) -> Exam | None:
        return self.do(exam, f"settling {name}", grading.settle)

    def reopen(self, exam: Exam, name: str) -> Exam | None:
        return self.do(exam, f"reopening {name}", lambda exam, _: grading.reopen(exam))

    def _take_back(self, before: Exam, after: Exam, photograph_id: int) -> None:
        again = save(self._desk.store, after, before, self._desk.settings.who)
        self.taken_back.emit(again, photograph_id)
