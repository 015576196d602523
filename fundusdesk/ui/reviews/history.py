"""All that was done to an exam and to its photographs."""

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.dates import spelled
from fundusdesk.clinic.exams import Exam
from fundusdesk.reports.record_wording import EYE_NAMES, change_texts
from fundusdesk.storage.history import history_of, history_of_exam
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Label, Table


def show_history(parent: QWidget, desk: Desk, exam: Exam) -> None:
    changes = [(change, p) for p in exam.photographs for change in history_of(desk.store, p)]
    own = [(change, None) for change in history_of_exam(desk.store, exam)]
    rows: dict[tuple[str, ...], None] = {}  # an eye's fields change together, and are listed once
    for change, photograph in sorted([*changes, *own], key=lambda pair: pair[0].number):
        what, before, after = change_texts(change, photograph)
        eye = EYE_NAMES[photograph.eye] if photograph and not change.after.standing else ""
        rows[change.at[:16].replace("T", " "), change.who, eye, what, after, before] = None
    table = Table(["When", "Who", "Eye", "What", "It became", "It was"])
    table.fill(list(rows))
    dialog = Dialog(parent, "History", 1200)
    dialog.lay_out(Label(f"{exam.person}, exam of {spelled(exam.day)}", "muted", wrap=True), table)
    dialog.resize(1200, 520)
    dialog.open()
