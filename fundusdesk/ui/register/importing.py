"""Preview a clinic's list, and import it."""

from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QGridLayout, QWidget

from fundusdesk.clinic.dates import Order
from fundusdesk.clinic.register import Effect, ListRow, fields_of
from fundusdesk.intake.list_columns import ROLES, Columns, propose_columns
from fundusdesk.intake.patient_list import PatientList, Sheet, read_patients, read_sheet
from fundusdesk.services import register
from fundusdesk.storage.store import Store
from fundusdesk.tables import TABLE_SUFFIXES
from fundusdesk.ui import acting
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.visit_wording import sides_text
from fundusdesk.ui.theme import theme
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Choice, Label, Table, column, row, tip_text
from fundusdesk.ui.widgets.status import ProgressStrip

_MOST_SHOWN = 1000
_HEADER = ["Row", "Id", "Name", "Born", "Sex", "GP", "Acuity", "What happens"]
_TONES = {Effect.LEFT_OUT: "refer", Effect.UPDATED: "accent", Effect.NEW: "routine"}
_ORDERS = [
    ("As the list shows", ""),
    ("Day first: 27/04/1961", Order.DAY_FIRST.value),
    ("Month first: 04/27/1961", Order.MONTH_FIRST.value),
    ("Year first: 61/04/27", Order.YEAR_FIRST.value),
]


def choose_list(parent: QWidget, desk: Desk) -> None:
    kinds = f"Tables ({' '.join(f'*{suffix}' for suffix in TABLE_SUFFIXES)})"
    if path := asking.choose_file(parent, "The clinic's list of patients", kinds):
        ImportDialog(parent, desk, path).open()


def is_list(paths: list[Path]) -> bool:
    return len(paths) == 1 and paths[0].suffix.lower() in TABLE_SUFFIXES and paths[0].is_file()


class ImportDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk, path: Path) -> None:
        super().__init__(parent, "Import a list of patients", 1180)
        self.setMinimumHeight(620)
        self._desk, self._name = desk, path.name
        self._sheet = Sheet([], {})
        self._rows: list[ListRow] = []
        self._previewing: Job | None = None
        self.columns = {
            role: Choice(name=f"The column for: {title}") for role, title in ROLES.items()
        }
        self.order = Choice(_ORDERS, "How birth dates are written")
        self.order.setMinimumContentsLength(20)
        grid = QGridLayout()
        for number, (role, choice) in enumerate(self.columns.items()):
            grid.addLayout(column(Label(ROLES[role], "small"), choice, gap=2), *divmod(number, 5))
        for choice in (*self.columns.values(), self.order):
            choice.activated.connect(self._preview)
        self.tally, self.remarks = Label(role="heading"), Label(role="warning", wrap=True)
        self.remarks.hide()
        self.table, self.progress = Table(_HEADER), ProgressStrip()
        self._reason, self._rest = Label(wrap=True), Label(role="small")
        self.table.currentCellChanged.connect(self._explain)
        self.lay_out(
            Label(f"{path.name}. Nothing is saved until you import.", "muted", wrap=True),
            grid,
            row(self.tally, None, Label("Birth dates", "muted"), self.order),
            *(self.remarks, self.table, self._reason, self.progress),
            confirm="Import",
            beside=self._rest,
        )
        self._wait()
        self.own(desk.jobs.in_thread(read_sheet, path).on(done=self._take, refused=self._refuse))

    def accept(self) -> None:
        desk, who, name = self._desk, self._desk.settings.who, self._name
        saved: list[register.Saved] = []
        for part in (self.confirm, self.order, *self.columns.values()):
            part.setEnabled(False)

        def tell(_: object) -> None:
            if saved:
                act = f"imported {_patients(len(saved))} from {name}"
                acting.announce(desk, act, partial(register.take_back, desk.store, saved, who))

        job = desk.jobs.in_thread(register.import_rows, desk.store, self._rows, who, saved)
        job.on(event=self.progress.report, refused=self._refuse, ended=tell)
        job.on(done=lambda _: self.done(self.DialogCode.Accepted))
        self.rejected.connect(lambda: job.cancel())

    def _wait(self) -> None:
        self.error.hide()
        self.tally.setText("Reading…")
        self.confirm.setEnabled(False)

    def _refuse(self, text: str) -> None:
        self._show(PatientList([]))
        self.progress.finish()
        self.error.say(text)

    def _take(self, sheet: Sheet) -> None:
        self._sheet, proposed = sheet, propose_columns(sheet.header)
        headings = [(name, place) for place, name in enumerate(sheet.header) if name]
        for role, choice in self.columns.items():
            choice.offer([("–", -1), *headings], proposed.get(role, -1))
        self._preview()

    def _preview(self) -> None:
        if self._previewing:
            self._previewing.abandon()
        self._wait()
        places = {role: choice.currentData() for role, choice in self.columns.items()}
        columns = {role: place for role, place in places.items() if place not in (None, -1)}
        order = Order(self.order.currentData()) if self.order.currentData() else None
        job = self._desk.jobs.in_thread(_preview, self._desk.store, self._sheet, columns, order)
        self._previewing = job.on(done=self._show, refused=self._refuse)
        self.own(job)

    def _show(self, listed: PatientList) -> None:
        self._rows, shown = listed.rows, listed.rows[:_MOST_SHOWN]
        self.tally.setText(register.tally_text(listed.rows))
        asked = ["Some birth dates read two ways. Choose above how this list writes them."]
        self.remarks.say(" ".join(listed.remarks + asked * listed.needs_order))
        self.table.fill(list(map(_cells, shown)))
        for place in range(len(_HEADER) - 1):
            self.table.setColumnWidth(place, min(170, self.table.columnWidth(place)))
        for number, one in enumerate(shown):
            cell = self.table.cell(number, len(_HEADER) - 1)
            cell.setForeground(theme.colours.of(_TONES.get(one.effect, "muted")))
            cell.setToolTip(tip_text(one.remark))
        more = f"The first {_MOST_SHOWN:,} rows are shown, those that need a look at the top."
        self._rest.setText(more * (len(shown) < len(listed.rows)))
        self._explain(self.table.currentRow())
        count = sum(one.effect in (Effect.NEW, Effect.UPDATED) for one in listed.rows)
        self.confirm.setText(f"Import {_patients(count)}" if count else "Import")
        self.confirm.setEnabled(count > 0)

    def _explain(self, number: int, *_: int) -> None:
        """In full, since the table may cut it short."""
        chosen = self._rows[number : number + 1] if number >= 0 else []
        self._reason.say("".join(f"Row {r.number}: {r.remark}" for r in chosen if r.remark))


def _preview(store: Store, sheet: Sheet, columns: Columns, order: Order | None) -> PatientList:
    return register.preview(store, read_patients(sheet, columns, order, date.today()))


def _cells(listed: ListRow) -> list[object]:
    entry, fields = listed.entry, fields_of(listed.entry)
    known = (fields[name] for name in ("name", "birth date", "sex", "GP"))
    effect = f"{listed.effect.capitalize()}{'. ' * bool(listed.remark)}{listed.remark}"
    return [listed.number, entry.person.id, *known, sides_text(entry.acuities), effect]


def _patients(count: int) -> str:
    return f"{count:,} patient{'s' * (count != 1)}"
