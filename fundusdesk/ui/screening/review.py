"""The grader's controls. Every change is saved as it is made, and can be undone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QInputDialog, QLineEdit, QMenu, QWidget

from fundusdesk.analysis.reasons import Code
from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.patients import MAX_NAME
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import MAX_NOTE, Review
from fundusdesk.models.card import FINDINGS, REFERRED_FINDINGS, title_of
from fundusdesk.reports.wording import GRADE_NAMES
from fundusdesk.services.edits import save_review, signed
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.lists.model import is_hidden
from fundusdesk.ui.widgets.basics import Button, Label, column, row, shortcut, tip_text

_TYPING_PAUSE_MS = 500
_HEADINGS = {0: "THESE REFER", len(REFERRED_FINDINGS): "THESE ASK FOR A CHECK"}
"""By the place of the first finding under each."""


class ReviewPanel(QWidget):
    touched = Signal()
    taken_back = Signal(int)
    """The id of the photograph whose review was undone."""

    def __init__(
        self, desk: Desk, is_on_screen: Callable[[], bool], go_next: Callable[[], None]
    ) -> None:
        super().__init__()
        self._desk, self._is_on_screen = desk, is_on_screen
        self._photograph: Photograph | None = None

        self.grades = [
            Button(str(grade), partial(self._grade, grade), "key", tip=f"Grade {grade}: {name}")
            for grade, name in enumerate(GRADE_NAMES)
        ]
        self.ungradable = Button("U", self._mark_ungradable, "key", tip="Ungradable")
        self.maculopathy = Button(
            "M", self._toggle_maculopathy, "key", tip="Maculopathy, which refers"
        )
        keys = [*self.grades, self.ungradable, self.maculopathy]
        for button in keys:
            button.setCheckable(True)
            shortcut(self, button.text(), button.click)
        self.confirm = Button(
            "Confirm", self._confirm, "primary", tip="Agree with the model (Enter)"
        )
        self.findings = Button("Findings", tip="Add or remove other findings")
        self.findings.setMenu(QMenu(self.findings))
        self.findings.menu().aboutToShow.connect(self._list_findings)
        self.note = QLineEdit(placeholderText="Note", maxLength=MAX_NOTE)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._typing.timeout.connect(self.save_note)
        self.note.textEdited.connect(lambda: self._typing.start())
        self.note.textEdited.connect(self.touched)
        self.note.editingFinished.connect(self.save_note)
        self.undo = Button("", self.take_back, "quiet", "undo", "Undo")
        self._signature = Label(role="small")
        self._signature.setMinimumWidth(1)
        self.setLayout(
            column(
                row(Label("YOUR GRADE", "section"), self._signature, None, self.undo),
                row(*keys, gap=4),
                row(
                    self.confirm,
                    self.findings,
                    Button("Next", go_next, tip="Next to grade (N)"),
                    gap=4,
                ),
                self.note,
                gap=6,
            )
        )
        shortcut(self, "Return Enter", self._enter)
        shortcut(self, "N", go_next)

    def show_photograph(self, photograph: Photograph | None) -> None:
        same = bool(photograph and self._photograph and photograph.id == self._photograph.id)
        if not same:
            self.save_note()  # to the photograph that it was typed for
        self._photograph = photograph
        review = photograph.review if photograph else Review()
        gradable = bool(photograph and photograph.analysis.verdict.result is not Result.ERROR)
        states = [
            *(grade == review.grade for grade in range(len(self.grades))),
            review.ungradable,
            review.maculopathy,
        ]
        for button, state in zip(
            [*self.grades, self.ungradable, self.maculopathy], states, strict=True
        ):
            button.setChecked(state)
            button.setEnabled(gradable)
        self.findings.setEnabled(gradable)
        self.note.setEnabled(gradable)
        self.confirm.setEnabled(self._can_confirm() and not review.decided)
        self.undo.setEnabled(bool(self._desk.last_act))
        self.undo.setToolTip(tip_text(f"Undo: {self._desk.last_act or 'nothing yet'} (Ctrl+Z)"))
        self._signature.setText(f"{review.grader}, {review.at[:10]}" if review.decided else "")
        if not (same and self.note.isModified()) and self.note.text() != review.note:
            self.note.setText(review.note)

    def save_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            self._change(note=self.note.text())

    def take_back(self) -> None:
        self.save_note()
        self._desk.undo()

    def _can_confirm(self) -> bool:
        """Not where another disease explains the signs better: the reason then gives no grade."""
        analysis = self._photograph and self._photograph.analysis
        if not analysis or not analysis.probabilities or self._is_hidden():
            return False
        return all(reason.code is not Code.DR_POSSIBLE for reason in analysis.verdict.reasons)

    def _is_hidden(self) -> bool:
        return bool(self._photograph and is_hidden(self._photograph, self._desk.settings.blind))

    def _enter(self) -> None:
        typing = self.window().focusWidget()
        if isinstance(typing, QLineEdit):  # Enter ends a note or a search; it must not also grade
            typing.clearFocus()
            self.save_note()
        elif self.confirm.isEnabled():
            self.confirm.click()
        elif self._photograph and self.findings.isEnabled() and not self._photograph.review.decided:
            self._desk.say("There is no grade here to confirm. Press 0 to 4, or U.")

    def _grade(self, grade: int) -> None:
        self._judge(grade=grade, ungradable=False)

    def _mark_ungradable(self) -> None:
        self._judge(grade=None, ungradable=True)

    def _toggle_maculopathy(self) -> None:
        self._judge(maculopathy=self.maculopathy.isChecked())

    def _confirm(self) -> None:
        assert self._photograph is not None
        model = self._photograph.analysis.verdict
        if model.result is Result.UNGRADABLE and not model.disc_only:
            self._mark_ungradable()
        else:
            self._judge(grade=model.grade, ungradable=False)

    def _list_findings(self) -> None:
        assert self._photograph is not None
        photograph, menu = self._photograph, self.findings.menu()
        unseen = self._is_hidden() and photograph.review.findings is None
        present = () if unseen else photograph.review.findings
        present = photograph.analysis.verdict.findings if present is None else present
        reasons = photograph.analysis.verdict.reasons * (photograph.review.findings is None)
        possible = [name for r in reasons if r.code is Code.POSSIBLE for name in r.values]
        menu.clear()
        names = list(dict.fromkeys([*REFERRED_FINDINGS, *FINDINGS, *present]))
        for name in sorted(names, key=lambda name: name == "other"):
            if heading := _HEADINGS.get(names.index(name)):
                menu.addAction(heading).setEnabled(False)
            doubt = " (possible)" * (name in present and name in possible)
            action = menu.addAction(title_of(name).replace("&", "&&") + doubt)
            action.setCheckable(True)
            action.setChecked(name in present)
            toggled = (
                tuple(n for n in present if n != name) if name in present else (*present, name)
            )
            action.triggered.connect(lambda _=False, toggled=toggled: self._judge(findings=toggled))

    def _judge(self, **changes: object) -> None:
        self.touched.emit()
        if self._is_on_screen() and self._has_name():
            self.save_note()
            self._change(**changes)
        self.show_photograph(self._photograph)  # the buttons show what is saved, not what was hit

    def _has_name(self) -> bool:
        """Shared records need each grader's own name; a login may be a whole room's."""
        settings = self._desk.settings
        if settings.shared_folder and not settings.grader:
            name, _ = QInputDialog.getText(self, "FundusDesk", "Your name, to sign your grades:")
            self._desk.change_settings(grader=name.strip()[:MAX_NAME])
            return bool(name.strip())
        return True

    def _change(self, **changes: object) -> None:
        if photograph := self._photograph:
            before = photograph.review
            after = signed(before, replace(before, **changes), self._desk.settings.who)  # type: ignore[arg-type]
            if after != before:
                with self._desk.reporting():
                    self._save(photograph, after)
                    what = "note on" if "note" in changes else "grading of"
                    take_back = partial(self._put_back, photograph.id, before, after)
                    self._desk.acted(f"your {what} {photograph.path.name}", take_back)

    def _put_back(self, photograph_id: int, before: Review, after: Review) -> None:
        if photograph := self._desk.store.photograph(photograph_id):
            self._save(replace(photograph, review=after), before)
            self.taken_back.emit(photograph_id)

    def _save(self, photograph: Photograph, review: Review) -> None:
        try:
            save_review(self._desk.store, photograph, review, self._desk.settings.who)
        finally:  # after a refusal too, since someone else's grade is then on record
            if self._photograph and self._photograph.id == photograph.id:
                self._photograph = self._desk.store.photograph(photograph.id)
            self._desk.records_changed.emit()
