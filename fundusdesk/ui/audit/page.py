"""The Audit page: its dates, its headline figures and its sections."""

from functools import partial

from PySide6.QtCore import QDate, QSignalBlocker, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget, QTabWidget, QWidget

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.audit import Audit, Between, Fate, Period, decided
from fundusdesk.reports.audit_tables import as_share
from fundusdesk.services.audit import AUDIT_WORKBOOK, Overview, overview, save_audit
from fundusdesk.ui.audit import sections
from fundusdesk.ui.audit.threshold import ThresholdDialog
from fundusdesk.ui.background.refreshing import Refresher
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.due.closing import DayBox
from fundusdesk.ui.lists.placeholder import placeholder
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label, column, frame, row, scrolling

_ALL, _OWN = "All days", "Other dates"
_TILES = (
    *("Exams", "Ungradable exams", "Ungradable photographs", "Referrals seen in time"),
    *("Agree with the model", "Graders agree"),
)


def _periods(today: QDate) -> dict[str, tuple[QDate, QDate]]:
    month, year = QDate(today.year(), today.month(), 1), QDate(today.year(), 1, 1)
    return {
        "Today": (today, today),
        "This month": (month, today),
        "Last month": (month.addMonths(-1), month.addDays(-1)),
        "The last 12 months": (today.addYears(-1).addDays(1), today),
        "This year": (year, today),
        "Last year": (year.addYears(-1), year.addDays(-1)),
    }


class AuditPage(QWidget):
    exam_wanted = Signal(int)

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.refresher = Refresher(
            desk.jobs, lambda: (desk.store, self.period), overview, self._show
        )
        names = (*_periods(QDate.currentDate()), _ALL, _OWN)
        self.span = Choice([(name, name) for name in names], "Period")
        self.span.setMinimumContentsLength(15)
        self.span.choose("The last 12 months")
        self.first, self.last = DayBox("The first day"), DayBox("The last day")
        self._dates = frame(row(self.first, Label("to", "muted"), self.last))
        self.withheld = Label(role="muted", wrap=True)
        self.threshold = Button("Referral threshold…", lambda: ThresholdDialog(self, desk).open())
        self.save = Button("Save spreadsheet", icon="tray-arrow-down")
        menu = QMenu(self.save)
        menu.addAction("With names…", self.save_spreadsheet)
        menu.addAction("Without names, ids and exam dates…", lambda: self.save_spreadsheet(True))
        self.save.setMenu(menu)

        self.figures = {name: (Label("–", "figure"), Label(role="small")) for name in _TILES}
        tiles = row()
        for name, (figure, basis) in self.figures.items():
            tile = column(Label(name, "muted"), figure, basis, gap=0, margin=10)
            tiles.addWidget(frame(tile, "card"), 1)
        self.volume, self.referrals = sections.VolumeSection(), sections.ReferralsSection()
        self.agreement = sections.AgreementSection()
        self.disagreements = sections.DisagreementsSection()
        self._sections = (self.volume, self.referrals, self.agreement, self.disagreements)
        self.tabs = QTabWidget()
        titles = ("Volume", "Referrals", "Agreement", "Disagreements")
        for title, section in zip(titles, self._sections, strict=True):
            self.tabs.addTab(section, title)
        self._counting = placeholder("Counting…", "")
        self._blind = placeholder("Blind is on", "These figures would give the results away.")
        self._nothing = placeholder("No exams in this period", "Choose other dates, or All days.")
        self._counted, self._faces = scrolling(column(tiles, self.tabs)), QStackedWidget()
        for face in (self._counting, self._blind, self._nothing, self._counted):
            self._faces.addWidget(face)
        bar = row(self.span, self._dates, 8, self.withheld, self.threshold, self.save)
        bar.setStretchFactor(self.withheld, 1)
        self.setLayout(column(bar, self._faces, gap=10, margin=16))

        self.disagreements.exam_wanted.connect(self.exam_wanted)
        self.span.activated.connect(self._start_afresh)
        for box in (self.first, self.last):
            box.dateChanged.connect(self._day_changed)
        desk.records_changed.connect(self._refresh)
        desk.settings_changed.connect(self._start_afresh)

    @property
    def period(self) -> Period:
        if self.span.currentData() == _ALL:
            return Period()
        return Period(self.first.day, self.last.day)

    def save_spreadsheet(self, anonymous: bool = False) -> None:
        period, desk = self.period, self._desk
        days = "all days" if period == Period() else f"{period.first} to {period.last}"
        if self.save.isEnabled() and (
            target := asking.choose_target(
                self, "Save the audit", f"audit {days}.xlsx", AUDIT_WORKBOOK
            )
        ):
            offer = ("Open", partial(asking.open_outside, target))
            desk.say("Saving the audit…")
            job = desk.on_records(save_audit, period, target, anonymous)
            job.on(done=lambda _: desk.say(f"Saved {target}.", offer))

    def showEvent(self, event: QShowEvent) -> None:
        self._start_afresh()

    def _day_changed(self, day: QDate) -> None:
        """The other day gives way, so that the period never runs backwards."""
        own = (self.first.date(), self.last.date())
        if own[0] > own[1]:
            self._set_days(day, day)
        if own != _periods(QDate.currentDate()).get(self.span.currentData()):
            self.span.choose(_OWN)
        self._start_afresh()

    def _set_days(self, *days: QDate) -> None:
        for box, day in zip((self.first, self.last), days, strict=True):
            with QSignalBlocker(box):
                box.setDate(day)

    def _start_afresh(self) -> None:
        """No figure stands under dates that it is not for."""
        if days := _periods(QDate.currentDate()).get(self.span.currentData()):
            self._set_days(*days)
        blind = self._desk.settings.blind
        self._dates.setVisible(self.span.currentData() != _ALL)
        self._faces.setCurrentWidget(self._blind if blind else self._counting)
        self.withheld.setText("")
        self.save.setEnabled(False)
        if self.isVisible() and not blind:
            self.refresher.now()

    def _refresh(self) -> None:
        if self.isVisible() and not self._desk.settings.blind:
            self.refresher.soon()

    def _show(self, answer: Overview) -> bool:
        if self._desk.settings.blind:
            return False
        audit = answer.audit
        for labels, texts in zip(self.figures.values(), _headlines(audit), strict=True):
            for label, text in zip(labels, texts, strict=True):
                label.setText(text)
        for section in self._sections:
            section.show_overview(answer)
        waiting = audit.volume.exams[None]
        left_out = f"Results left out until their second opinion: {waiting:,}."
        self.withheld.setText(left_out * bool(waiting))
        self._faces.setCurrentWidget(self._counted if audit.volumes else self._nothing)
        self.save.setEnabled(bool(audit.volumes))
        return bool(audit.volumes)


def _headlines(audit: Audit) -> list[tuple[str, str]]:
    """Each tile's figure, and what it rests on."""
    volume, fates = audit.volume, audit.fates
    model, graders = audit.agreement(Between.MODEL), audit.agreement(Between.GRADERS)
    shares = (
        (volume.exams[Result.UNGRADABLE], volume.exams.total() - volume.exams[None], "exams"),
        (volume.poor, volume.retinas, "photographs"),
        (fates[Fate.IN_TIME], decided(fates), "ended or due"),
        (model.same, model.total(), "grades"),
        (graders.same // 2, graders.total() // 2, "eyes"),
    )
    patients = f"{audit.patients:,} patient{'s' * (audit.patients != 1)}"
    return [
        (f"{volume.exams.total():,}", patients),
        *(
            (sections.cell_text(as_share(part, whole)), f"{part:,} of {whole:,} {what}")
            for part, whole, what in shares
        ),
    ]
