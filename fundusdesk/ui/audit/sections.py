"""The audit's four sections: volume, referrals, agreement, and the disagreements."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHeaderView, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.audit import Between, Fate
from fundusdesk.reports import audit_tables as tables
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES
from fundusdesk.services.audit import Overview
from fundusdesk.tables import Cell, Sheet
from fundusdesk.ui.audit.plots import AgreementPlot, BarPlot, Series
from fundusdesk.ui.lists.chips import Chips
from fundusdesk.ui.widgets.basics import Button, Label, Table, column, frame, row

_FATE_TONES = dict(zip(Fate, ("routine", "ungradable", "check", "refer", "muted"), strict=True))
_KINDS = {"Between graders": Between.GRADERS, "With the model": Between.MODEL}
_ROW, _HEADER = 27, 34


def cell_text(cell: Cell) -> str:
    match cell:
        case None:
            return "–"
        case int():
            return f"{cell:,}"
        case float() if not isinstance(cell, tables.Share):
            return f"{cell:.2f}"
    return str(cell)


def _fill(table: Table, sheet: Sheet, *, fit: bool = False) -> None:
    header, rows = sheet
    titles = [name[:1].upper() + name[1:] for name in header]
    columns, modes = table.horizontalHeader(), QHeaderView.ResizeMode
    columns.setSectionResizeMode(modes.Fixed)  # or each new cell would measure its whole column
    table.fill([list(map(cell_text, cells)) for cells in rows], titles)
    columns.setSectionResizeMode(modes.ResizeToContents)
    if fit:
        columns.setMinimumSectionSize(116)
        table.setFixedHeight(_HEADER + _ROW * table.rowCount())


def _card(title: Label, *parts: QWidget) -> QFrame:
    return frame(column(title, *parts, gap=4, margin=12), "card")


def _plot_card(plot: QWidget) -> QFrame:
    return _card(Label(plot.accessibleName(), "heading"), plot)


class VolumeSection(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.exams, self.poor = BarPlot("Exams, by result"), BarPlot("Ungradable", percent=True)
        self.table = Table()
        self.setLayout(column(2, row(_plot_card(self.exams), _plot_card(self.poor)), self.table))

    def show_overview(self, overview: Overview) -> None:
        steps, volumes = list(overview.audit.volumes), overview.audit.volumes.values()
        exams = [
            Series(
                result.label if result else tables.WITHHELD.capitalize(),
                result or "muted",
                [volume.exams[result] for volume in volumes],
            )
            for result in (*tables.EXAM_RESULTS, None)
        ]
        self.exams.show_bars(steps, exams)
        poor = [100 * (volume.poor_share or 0) for volume in volumes]
        left = [100 * (volume.ungradable_share or 0) for volume in volumes]
        rates = [Series("Photographs", "accent", poor), Series("Exams", "ungradable", left)]
        self.poor.show_bars(steps, rates)
        _fill(self.table, tables.results_table(overview.audit), fit=True)


class ReferralsSection(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot, self.table = BarPlot("What became of the referrals"), Table()
        self.setLayout(column(2, _plot_card(self.plot), self.table))

    def show_overview(self, overview: Overview) -> None:
        referrals = overview.audit.referrals
        series = [
            Series(name.capitalize(), _FATE_TONES[fate], [own[fate] for own in referrals.values()])
            for fate, name in tables.FATE_NAMES.items()
        ]
        self.plot.show_bars([OUTCOME_NAMES[outcome] for outcome in referrals], series)
        _fill(self.table, tables.referrals_table(overview.audit), fit=True)


class AgreementSection(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.table, self.plot = Table(), AgreementPlot()
        self._title, self.missed = Label(role="heading", wrap=True), Label(role="muted", wrap=True)
        self._comparisons: list[tuple[str, Between, Agreement]] = []
        self.table.currentCellChanged.connect(self._show_chosen)
        halves = row(column(self.table, self.missed), _card(self._title, self.plot))
        for half in range(2):
            halves.setStretch(half, 1)
        self.setLayout(column(2, halves))

    def show_overview(self, overview: Overview) -> None:
        audit, names = overview.audit, tables.Names()
        self._comparisons = tables.comparisons(audit, names)
        _fill(self.table, tables.agreement_table(audit, names))
        self.table.selectRow(max(0, self.table.currentRow()))
        self._show_chosen()
        self.missed.setText(
            f"Of {audit.results.total():,} graded eyes, graders referred "
            f"{audit.results[Result.ROUTINE, Result.REFER]:,} that the model called routine, and "
            f"called {audit.results[Result.REFER, Result.ROUTINE]:,} routine that it referred."
        )

    def _show_chosen(self) -> None:
        title, agreement = "Agreement by grade", Agreement()
        if 0 <= self.table.currentRow() < len(self._comparisons):
            grader, between, agreement = self._comparisons[self.table.currentRow()]
            title = f"{grader} (rows) against {tables.OTHERS[between]} (columns)"
        self._title.setText(title)
        self.plot.show_agreement(agreement)


class DisagreementsSection(QWidget):
    exam_wanted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self._chosen = next(iter(_KINDS))
        self._exam_ids: list[int | None] = []
        self.chips, self.table = Chips(_KINDS, self._choose), Table()
        self.note, self.open = Label(role="muted"), Button("Open the exam", self._open_exam)
        self.table.activated.connect(self._open_exam)
        self.table.currentCellChanged.connect(self._allow_opening)
        bar = row(*self.chips.values(), 8, self.note, None, self.open)
        self.setLayout(column(2, bar, self.table))

    def show_overview(self, overview: Overview) -> None:
        self._overview, between = overview, _KINDS[self._chosen]
        latest = overview.latest[between]
        self._exam_ids = [one.exam_id for one in latest]
        self.chips.show_counts({n: overview.counts[b] for n, b in _KINDS.items()}, self._chosen)
        _fill(self.table, tables.disagreements_table(latest, tables.Names()))
        cut = f"These are the latest {len(latest):,} eyes. The spreadsheet has them all."
        self.note.setText(cut * (len(latest) < overview.counts[between]))
        self._allow_opening()

    def _choose(self, name: str) -> None:
        self._chosen = name
        self.table.setRowCount(0)
        if self._overview:
            self.show_overview(self._overview)

    def _current(self) -> int | None:
        place = self.table.currentRow()
        return self._exam_ids[place] if 0 <= place < len(self._exam_ids) else None

    def _allow_opening(self) -> None:
        self.open.setEnabled(self._current() is not None)

    def _open_exam(self) -> None:
        if exam_id := self._current():
            self.exam_wanted.emit(exam_id)
