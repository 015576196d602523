"""The controls for one review: of an eye on the Grading page, of a photograph on the other."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLineEdit, QMenu

from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import MAX_NOTE, Review
from fundusdesk.models.card import FINDINGS, REFERRED_FINDINGS, title_of
from fundusdesk.reports.wording import GRADE_NAMES
from fundusdesk.ui.widgets.basics import Button

type Changes = dict[str, Any]
"""To the fields of a `Review`."""

KEYS = "01234UMT"
"""Those of `ReviewControls.keys`, in order."""

_GRADES = ("None", "Mild", "Moderate", "Severe", "Proliferative")
_UNGRADABLE: Changes = {"grade": None, "ungradable": True}
_TYPING_PAUSE_MS = 500
_HEADINGS = {0: "THESE REFER", len(REFERRED_FINDINGS): "THESE ASK FOR A CHECK"}
"""By the place of the first finding under each."""


class SavedLine(QLineEdit):
    """A line of text that is saved at each pause in the typing, and on leaving it."""

    def __init__(self, hint: str, save: Callable[[str], object]) -> None:
        super().__init__(placeholderText=hint, maxLength=MAX_NOTE)
        self.setAccessibleName(hint)
        self._save = save
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._typing.timeout.connect(self.flush)
        self.textEdited.connect(lambda: self._typing.start())
        self.editingFinished.connect(self.flush)

    def flush(self) -> None:
        if self.isModified():
            self.setModified(False)
            self._save(self.text())

    def show_text(self, text: str) -> None:
        """Unless someone is typing."""
        if not self.isModified() and self.text() != text:
            self.setText(text)
            self.setCursorPosition(0)

    def hideEvent(self, event: QHideEvent) -> None:
        self.flush()


class ReviewControls:
    """Whoever owns them lays them out, and shows what is saved after each change."""

    def __init__(self, change: Callable[[Changes], None], note: Callable[[str], object]) -> None:
        self._change = change
        self._review = Review()
        self._models: list[Verdict] = []
        self.grades = [
            Button(
                f"{grade} {name}",
                partial(change, {"grade": grade, "ungradable": False}),
                "key",
                tip=f"Grade {grade}: {GRADE_NAMES[grade]} (key {grade})",
            )
            for grade, name in enumerate(_GRADES)
        ]
        self.ungradable = Button(
            "Ungradable", partial(change, _UNGRADABLE), "key", tip="It cannot be judged (U)"
        )
        self.maculopathy = Button(
            "Maculopathy",
            lambda: change({"maculopathy": not self._review.maculopathy}),
            "key",
            tip="It refers at any grade (M)",
        )
        self.treated = Button(
            "Treated, stable",
            lambda: change({"treated": not self._review.treated}),
            "key",
            tip="The DR has been treated or is known, and is stable: an early recall, not a "
            "referral (T)",
        )
        self.keys = [*self.grades, self.ungradable, self.maculopathy, self.treated]
        for button in self.keys:
            button.setCheckable(True)
        self.findings = Button("Findings", role="key")
        self.findings.setMenu(QMenu(self.findings))
        self.findings.menu().aboutToShow.connect(self._list_findings)
        self.note = SavedLine("Private note", note)

    def show_review(
        self, review: Review, models: Sequence[Verdict], *, hidden: bool, enabled: bool
    ) -> None:
        """`models` are the model's verdicts whose findings stand. While those are hidden the list
        is shut, since the grader's own would replace them unseen."""
        self._review, self._models = review, [] if hidden else list(models)
        shut = hidden and bool(models)
        grades = (grade == review.grade for grade in range(len(self.grades)))
        states = (*grades, review.ungradable, review.maculopathy, review.treated)
        for button, state in zip(self.keys, states, strict=True):
            button.setChecked(state)
            button.setEnabled(enabled)
        count = len(self._present)
        self.findings.setText(f"Findings ({count})" if count else "Findings")
        self.findings.setEnabled(enabled and not shut)
        self.findings.setToolTip("Give a grade first" if shut else "Add or remove other findings")
        self.note.show_text(review.note)

    @property
    def _present(self) -> tuple[str, ...]:
        models = (name for model in self._models for name in model.findings)
        return tuple(dict.fromkeys([*(self._review.findings or ()), *models]))

    def _list_findings(self) -> None:
        menu, present = self.findings.menu(), self._present
        reasons = (reason for model in self._models for reason in model.reasons)
        possible = [name for r in reasons if r.code is Code.POSSIBLE for name in r.values]
        menu.clear()
        names = list(dict.fromkeys([*REFERRED_FINDINGS, *FINDINGS, *present]))
        for name in sorted(names, key=lambda name: name == "other"):
            if heading := _HEADINGS.get(names.index(name)):
                menu.addAction(heading).setEnabled(False)
            doubt = " (possible)" * (name in possible)
            action = menu.addAction(title_of(name).replace("&", "&&") + doubt)
            action.setCheckable(True)
            action.setChecked(name in present)
            toggled = (
                tuple(n for n in present if n != name) if name in present else (*present, name)
            )
            action.triggered.connect(
                lambda _=False, ticked=toggled: self._change({"findings": ticked})
            )


def agreement(fields: Sequence[Photograph]) -> tuple[str, Changes] | None:
    """What it would be to agree with the model on these, and the button's words for that.

    None where another disease explains the signs better: the model's reason then gives no grade.
    """
    models = [field.analysis.verdict for field in fields if field.analysis.probabilities]
    if not models or any(r.code is Code.DR_POSSIBLE for model in models for r in model.reasons):
        return None
    judged = [m for m in models if m.result is not Result.UNGRADABLE or m.disc_only]
    if not judged:
        return "Agree: ungradable", _UNGRADABLE
    grade = max(model.grade or 0 for model in judged)
    return f"Agree: {GRADE_NAMES[grade]}", {"grade": grade, "ungradable": False}
