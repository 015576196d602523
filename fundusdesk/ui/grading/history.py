"""All that was done to an exam and to its photographs."""

from PySide6.QtWidgets import QWidget

from fundusdesk.clinic.exams import Exam
from fundusdesk.reports.record_wording import EYE_NAMES, change_texts
from fundusdesk.storage.history import history_of, history_of_exam
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Label, Table


def show_history(parent: QWidget, desk: Desk, exam: Exam) -> None:
    changes = [(change, p) for p in exam.photographs for change in history_of(desk.store, p)]
    own = [(change, None) for change in history_of_exam(desk.store, exam)]
    rows = (
        (c.at[:16].replace("T", " "), c.who, EYE_NAMES[p.eye] if p else "", *change_texts(c, p))
        for c, p in sorted([*changes, *own], key=lambda pair: pair[0].number)
    )
    table = Table(["When", "Who", "Eye", "What", "From", "To"])
    table.fill(list(dict.fromkeys(rows)))  # an eye's fields change together
    dialog = Dialog(parent, "History", 1040)
    dialog.lay_out(Label(f"{exam.person}, exam of {exam.day}", "muted", wrap=True), table)
    dialog.resize(1040, 480)
    dialog.open()
