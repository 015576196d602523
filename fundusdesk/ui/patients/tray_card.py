"""What is chosen in the tray: why it waits, and a key for each way to settle it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.patients import Patient, Person
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.intake.naming import NamingRule
from fundusdesk.reports.record_wording import eye_text, flag_texts, photograph_reason
from fundusdesk.services import edits
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.masking import is_hidden
from fundusdesk.ui.patients import filing
from fundusdesk.ui.patients.editing import OwnerDialog
from fundusdesk.ui.patients.field_box import FieldBox
from fundusdesk.ui.widgets.basics import (
    Button,
    Label,
    clear,
    column,
    frame,
    row,
    shortcut,
    tip_text,
)
from fundusdesk.ui.widgets.status import Badge

_MOST_CANDIDATES = 4
_CHOICE_WIDTH = 300
_SHOTS_APART = 3
_NO_PATIENT = "No patient is known for it, so it is in no exam and on no report."


class Proposal(NamedTuple):
    folder: Path
    rule: NamingRule


class TrayCard(QWidget):
    grouping_wanted = Signal(object)
    """The folder."""
    settled = Signal()
    photograph_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.photographs: Sequence[Photograph] = ()
        self._last: Photograph | None = None
        """The latest to be given to someone, whose other eye is likely to be next."""
        self.choices: dict[str, Button] = {}
        """By key."""
        self.title, self._detail = Label(role="title", wrap=True), Label(role="muted", wrap=True)
        self.badge, self._reason = Badge(), Label(wrap=True)
        self.badge.setFixedHeight(32)
        self.why = Label(role="warning", wrap=True)
        self._picture = FieldBox(desk)
        self._choices = column(gap=6)
        question = frame(
            column(
                *(Label("WHOSE IS IT?", "section"), self.why, self._choices, None),
                row(
                    Button("Open and grade", self._open),
                    None,
                    Button("Delete…", self._delete, "quiet", "trash-can-outline"),
                ),
                margin=14,
            ),
            "card",
        )
        question.setFixedWidth(_CHOICE_WIDTH + 30)
        heading = row(column(self.title, self._detail, gap=0), self.badge)
        heading.setStretch(0, 1)
        body = row(column(self._picture, self._reason), question, gap=14)
        self._content = frame(column(heading, body, gap=12, margin=20))
        self.setLayout(column(self._content))
        for key in (*map(str, range(1, _MOST_CANDIDATES + 1)), "S", "E", "X", "R"):
            shortcut(self, key, partial(self._press, key))

    def show_photographs(
        self, photographs: Sequence[Photograph], proposal: Proposal | None
    ) -> None:
        before, self.photographs = self.photographs, photographs
        self._content.setVisible(bool(photographs))
        if before and (was := self._desk.store.photograph(before[0].id)) and not was.in_tray:
            self._last = was
        self.choices.clear()
        clear(self._choices)
        if not photographs:
            return
        first = photographs[0]
        hidden = is_hidden(self._desk, first)
        self.title.setText(filing.files_text(photographs))
        self._detail.setText(" · ".join([eye_text(first), first.day, first.path.parent.name]))
        self._detail.setToolTip(tip_text(str(first.path)))
        self.badge.show_verdict(None if hidden else first.verdict)
        self._reason.setText("" if hidden else photograph_reason(first))
        self._picture.show_photograph(first, outlined=False)
        flags = flag_texts(flag for photograph in photographs for flag in photograph.flags)
        self.why.setText("\n".join(flags[:3] if first.in_doubt else [_NO_PATIENT, *flags[:2]]))
        self._offer_choices()
        if proposal:
            folder, rule = proposal
            layout = "a folder for each patient" if rule.kind == "folder" else f"names like\n{rule}"
            preview = partial(self.grouping_wanted.emit, folder)
            detail = f"“{folder.name}” seems to have {layout}"
            self._add(KeyButton("R", "Read the ids from the names…", detail, action=preview))

    def _offer_choices(self) -> None:
        desk, photographs = self._desk, self.photographs
        first = photographs[0]
        # One key may settle several only if the same question is asked of each.
        alike = all((p.patient, p.conflict) == (first.patient, first.conflict) for p in photographs)
        candidates = edits.candidates(desk.store, first) if alike else []
        for key, owner in enumerate(candidates[:_MOST_CANDIDATES], 1):
            if owner == first.patient:
                act = partial(filing.leave_in_place, desk, photographs)
                self._offer(str(key), "Keep with", act, owner)
            else:
                self._offer(
                    str(key), "Give to", partial(filing.give, desk, photographs, owner), owner
                )
        last = self._last and desk.store.photograph(self._last.id)
        if last and last.patient and not first.patient and _side_by_side(last, first):
            act = partial(filing.give, desk, photographs, last.patient)
            self._offer("S", "Same as the last:", act, last.patient)
        self._offer("E", "Another patient…" if self.choices else "Choose the patient…", self._ask)
        if any(photograph.patient for photograph in photographs):
            self._offer("X", "Nobody, for now", partial(filing.give, desk, photographs, None))

    def _offer(
        self, key: str, text: str, act: Callable[[], object], owner: Patient | Person | None = None
    ) -> None:
        def settle() -> None:
            with self._desk.reporting():
                act()
            self.settled.emit()

        lines = [text]
        if owner:
            person = filing.person_of(owner)
            new = "A new patient" if isinstance(owner, Person) else ""
            lines = [f"{text} {person}", " · ".join(filter(None, [new, filing.details_of(person)]))]
        self._add(KeyButton(key, *lines, action=settle))

    def _add(self, button: "KeyButton") -> None:
        self.choices[button.key] = button
        self._choices.addWidget(button)

    def _press(self, key: str) -> None:
        """Not while the card still shows what a moment ago was settled."""
        now = list(self._desk.store.photographs([p.id for p in self.photographs]))
        if key in self.choices and now == list(self.photographs):
            self.choices[key].click()

    def _ask(self) -> None:
        dialog = OwnerDialog(self, self._desk, self.photographs)
        dialog.accepted.connect(self.settled)
        dialog.open()

    def _open(self) -> None:
        self.photograph_wanted.emit(self.photographs[0].id)

    def _delete(self) -> None:
        what = filing.files_text(self.photographs)
        filing.erase_after_asking(self, self._desk, self.photographs, what)


def _side_by_side(one: Photograph, other: Photograph) -> bool:
    """As a patient's shots are. The next in order of risk could be anybody's."""
    together = (one.day, one.path.parent) == (other.day, other.path.parent)
    return together and abs(one.id - other.id) <= _SHOTS_APART


class KeyButton(Button):
    """A choice, with its key on a cap."""

    def __init__(
        self, key: str, text: str, detail: str = "", *, action: Callable[[], None]
    ) -> None:
        super().__init__("", action, tip=f"{text} {detail}".strip())
        self.label, small = Label(text, "heading", wrap=True), Label(role="small", wrap=True)
        self.key = key
        cap = Label(key, "cap")
        cap.setFixedSize(24, 24)
        self._parts = row(cap, column(self.label, small, gap=0), gap=10, margin=9)
        self._parts.setStretch(1, 1)
        self.setLayout(self._parts)
        small.say(detail)
        self.setFixedHeight(self._parts.heightForWidth(_CHOICE_WIDTH))
