"""The main window: its bar, its pages, and what is dropped on it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from fundusdesk import NOTICE
from fundusdesk.clinic.patients import Patient
from fundusdesk.folders import SAMPLE
from fundusdesk.intake.naming import NamingRule
from fundusdesk.services import screening
from fundusdesk.ui.audit.page import AuditPage
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.dialogs.export import ExportDialog
from fundusdesk.ui.dialogs.grouping import GroupingDialog
from fundusdesk.ui.dialogs.manual import ManualDialog
from fundusdesk.ui.dialogs.settings import SettingsDialog
from fundusdesk.ui.due.page import DuePage
from fundusdesk.ui.grader_choice import GraderChoice
from fundusdesk.ui.grading.page import GradingPage
from fundusdesk.ui.housekeeping import Housekeeping
from fundusdesk.ui.model_choice import ModelChoice
from fundusdesk.ui.patients.page import PatientsPage
from fundusdesk.ui.register.find import FindDialog
from fundusdesk.ui.register.importing import ImportDialog, choose_list, is_list
from fundusdesk.ui.screening.batches import Batches
from fundusdesk.ui.screening.page import ScreeningPage
from fundusdesk.ui.screening.watch_bar import WatchBar
from fundusdesk.ui.side_by_side import open_side_by_side
from fundusdesk.ui.theme import theme
from fundusdesk.ui.top_bar import TopBar
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Label, column, frame, row, shortcut
from fundusdesk.ui.widgets.status import Banner, Notices

if TYPE_CHECKING:
    from fundusdesk.ui.training.page import TrainerPage

_PAGES = ("Screening", "Grading", "Patients", "Due", "Audit", "Trainer")
SCREENING, GRADING, PATIENTS, DUE, AUDIT, TRAINER = range(len(_PAGES))


class MainWindow(QMainWindow):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.setWindowTitle("FundusDesk")
        self.setAcceptDrops(True)
        self.desk = desk
        self._theme = ""
        self.batches = Batches(desk)
        self.banner, self.notices, self.watch_bar = Banner(), Notices(), WatchBar(desk)
        self._housekeeping = Housekeeping(desk, self.batches, self.notices)
        self.screening = ScreeningPage(desk, self.batches, self.choose_folder)
        self.patients = PatientsPage(desk, self.choose_grouping)
        self.trainer: TrainerPage | None = None
        self.pages = QStackedWidget()
        self.grading, self.due, self.audit = GradingPage(desk), DuePage(desk), AuditPage(desk)
        for page in (self.screening, self.grading, self.patients, self.due, self.audit):
            self.pages.addWidget(page)
        self.grader, self.model = GraderChoice(desk), ModelChoice(desk)
        notice, model = Label(NOTICE, "small"), Label("Model", "small")
        foot = frame(row(8, notice, None, self.grader, 6, model, self.model, 4, margin=2), "foot")
        bar = self._bar = TopBar(_PAGES, self._open_menu(), self._main_menu())
        self.tabs, self.tray_button, self.blind = bar.tabs, bar.tray, bar.blind
        body = column(bar, self.watch_bar, self.notices, self.banner, self.pages, foot, gap=0)
        body.setStretchFactor(self.pages, 1)
        self.pages.setMinimumHeight(400)  # notices must not push the window off a small screen
        self.setCentralWidget(frame(body))

        bar.page_wanted.connect(self.show_page)
        bar.tray_wanted.connect(self.open_tray)
        bar.find_wanted.connect(self.find_patient)
        bar.export_wanted.connect(self.export)
        bar.blind.clicked.connect(self._toggle_blind)
        desk.message.connect(self.banner.say)
        desk.jobs.noticed.connect(self.notices.add)
        desk.settings_changed.connect(self._follow_settings)
        desk.screener_changed.connect(self._use_screener)
        desk.visits_wanted.connect(partial(open_side_by_side, self, desk))
        desk.restoring.connect(self.batches.cancel)
        desk.restoring.connect(self.watch_bar.stop)
        self.batches.started.connect(self._show_imports)
        self.batches.tray_wanted.connect(self.open_tray)
        self.watch_bar.started.connect(self._show_imports)
        self.watch_bar.folder_changed.connect(self.screening.empty.show_watched)
        self.screening.empty.camera_wanted.connect(self.watch_camera)
        self.watch_bar.photograph_wanted.connect(self._show_photograph)
        self.watch_bar.patient_left.connect(self.banner.drop_news)
        self.watch_bar.latest_changed.connect(self.screening.follow)
        self.patients.photograph_wanted.connect(self._show_photograph)
        self.grading.photograph_wanted.connect(self._show_photograph)
        self.screening.review.exam_wanted.connect(self.grade_exam)
        self.patients.grading_wanted.connect(self.grade_exam)
        self.due.exam_wanted.connect(self.show_exam)
        self.audit.exam_wanted.connect(self.show_exam)
        self.patients.tray_counted.connect(self.tray_button.show_tray)
        shortcut(self, "Ctrl+I", self.tabs[AUDIT].click)
        shortcut(self, "Ctrl+Z", self.screening.review.take_back)
        self._follow_settings()
        self.show_page(SCREENING)

    def start(self, paths: list[Path]) -> None:
        """Begin the slow things, once the window is up."""
        self._warm_up()
        self.batches.open(paths)
        self._housekeeping.start()

    def open_paths(self, paths: list[Path]) -> None:
        if is_list(paths):
            ImportDialog(self, self.desk, paths[0]).open()
        elif paths:
            self.banner.hide()
            self.show_page(SCREENING)
            self.batches.open(paths)

    def show_page(self, number: int) -> None:
        if number == TRAINER and self.trainer is None:
            from fundusdesk.ui.training.page import TrainerPage  # it brings matplotlib

            self.trainer = TrainerPage(self.desk)
            self.pages.addWidget(self.trainer)
        self.pages.setCurrentIndex(number)
        self.banner.drop_news()
        self._bar.show_page(number)

    def show_exam(self, exam_id: int) -> None:
        self.patients.worklist.reveal(exam_id)
        self.show_page(PATIENTS)

    def grade_exam(self, exam_id: int) -> None:
        self.show_page(GRADING)
        self.grading.open_exam(exam_id)

    def find_patient(self) -> None:
        dialog = FindDialog(self, self.desk)
        dialog.card.exam_wanted.connect(self.show_exam)
        dialog.card.seat_wanted.connect(self._seat)
        dialog.list_wanted.connect(self.import_list)
        dialog.open()

    def import_list(self) -> None:
        choose_list(self, self.desk)

    def choose_folder(self) -> None:
        self.open_paths(list(filter(None, [asking.choose_folder(self, "Screen a folder")])))

    def watch_camera(self) -> None:
        last = self.desk.settings.camera_folder
        if last and last.is_dir():
            self._watch(last)
        else:
            self.choose_watched()

    def choose_watched(self) -> None:
        last = self.desk.settings.camera_folder
        if folder := asking.choose_folder(self, "The folder that the camera saves to", last):
            self._watch(folder)

    def open_tray(self) -> None:
        self.patients.open_tray()
        self.show_page(PATIENTS)

    def choose_grouping(self, paths: list[Path]) -> None:
        paths = paths or list(filter(None, [asking.choose_folder(self, "Group a folder")]))
        if paths:
            GroupingDialog(self, self.desk, paths, self._regroup).open()

    def export(self) -> None:
        self.screening.review.save_note()
        if self.batches.busy:
            self.desk.say(
                "Wait for screening to finish, or cancel it, so that the export is whole."
            )
            return
        page = self.pages.currentIndex()
        if page == DUE:
            self.due.save_list()
            return
        if page == AUDIT:
            self.audit.save_spreadsheet()
            return
        worklist = (self.patients if page in (GRADING, PATIENTS) else self.screening).worklist
        ExportDialog(self, self.desk, worklist.scope_query, worklist.scope.currentText()).open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)  # never a move: the source would delete
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if not (self.trainer and self.trainer.isVisible() and self.trainer.take_drop(paths)):
            self.open_paths(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.screening.review.save_note()

    def _open_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction("Folder…", QKeySequence("Ctrl+O"), self.choose_folder)
        menu.addAction(
            "Files…",
            QKeySequence("Ctrl+Shift+O"),
            lambda: self.open_paths(asking.choose_files(self, "Screen files")),
        )
        self._recent = menu.addMenu("Recent folders")
        menu.addAction("The sample", lambda: self.open_paths([SAMPLE]))
        menu.addSeparator()
        menu.addAction("Watch the camera's folder…", self.choose_watched)
        menu.addAction("Import a list of patients…", self.import_list)
        menu.addAction("Group by patient…", lambda: self.choose_grouping(self.batches.last_paths))
        self.addActions(menu.actions())
        return menu

    def _main_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction(
            "Settings…", QKeySequence("Ctrl+,"), lambda: SettingsDialog(self, self.desk).open()
        )
        menu.addAction("Help", QKeySequence("F1"), lambda: ManualDialog(self).open())
        menu.addSeparator()
        menu.addAction("Quit", QKeySequence("Ctrl+Q"), self.close)
        self.addActions(menu.actions())
        return menu

    def _regroup(self, paths: list[Path], rule: NamingRule) -> None:
        self.batches.open(paths, rule)
        if (watched := self.watch_bar.folder) and watched in paths:
            self.watch_bar.watch(watched)

    def _seat(self, patient: Patient) -> None:
        if not self.watch_bar.folder:
            self.watch_camera()
        if self.watch_bar.folder:
            self.show_page(SCREENING)
            self.watch_bar.seat_next(patient)

    def _watch(self, folder: Path) -> None:
        self.desk.change_settings(camera_folder=folder)
        self.batches.last_paths = [folder]
        self.show_page(SCREENING)
        self.watch_bar.watch(folder)

    def _toggle_blind(self) -> None:
        self.banner.hide()  # it may hold a tally of results
        self.desk.change_settings(blind=self.blind.isChecked())

    def _follow_settings(self) -> None:
        settings = self.desk.settings
        self.blind.setChecked(settings.blind)
        if settings.theme != self._theme:
            self._theme = settings.theme
            theme.apply(settings.theme)
        self._recent.clear()
        self._recent.setEnabled(bool(settings.recent))
        for folder in settings.recent:
            self._recent.addAction(
                str(folder).replace("&", "&&"), partial(self.open_paths, [folder])
            )

    def _use_screener(self) -> None:
        self._warm_up()
        if folder := self.watch_bar.folder:
            seated = self.watch_bar.seated
            self.watch_bar.watch(folder)
            self.watch_bar.seat(seated)

    def _warm_up(self) -> None:
        self.desk.with_models(screening.warm_up).on(done=self._hint)

    def _hint(self, hint: str) -> None:
        if hint and hint != self.desk.settings.last_hint:
            self.desk.change_settings(last_hint=hint)
            self.desk.say(hint)

    def _show_imports(self, imports: tuple[int, ...]) -> None:
        self._housekeeping.give_way()
        self.screening.show_imports(imports)
        self.patients.worklist.show_imports(imports)

    def _show_photograph(self, photograph_id: int) -> None:
        self.screening.worklist.reveal(photograph_id)
        self.show_page(SCREENING)
