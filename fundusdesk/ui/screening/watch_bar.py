"""The watched folder: who is seated, and the notice to retake a shot."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from fundusdesk.clinic.photographs import Person
from fundusdesk.intake.watching import Arrival
from fundusdesk.progress import Notice
from fundusdesk.ui.background import screening_work
from fundusdesk.ui.background.jobs import Job
from fundusdesk.ui.background.screening_work import Started
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.patients.editing import SeatedDialog
from fundusdesk.ui.widgets.basics import Button, Label, column, frame, row
from fundusdesk.ui.widgets.status import Banner

_SEATED_MINUTES = 10  # after the last shot; a forgotten name must not take the next patient's


class WatchBar(QWidget):
    started = Signal(tuple)
    photograph_wanted = Signal(int)
    """A new shot opens only on request: someone may be grading the one on screen."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._job: Job | None = None
        self.folder: Path | None = None
        self.seated: Person | None = None
        self._to_retake: tuple[Person | None, str] | None = None
        self._leaving = QTimer(self, singleShot=True, interval=_SEATED_MINUTES * 60_000)
        self._leaving.timeout.connect(lambda: self.seat(None))
        self._where = Label(role="muted", wrap=True)
        self._who = Label(role="heading")
        self._done = Button("Patient done", lambda: self.seat(None))
        self._latest = 0
        self._show_latest = Button(
            "Show latest shot", lambda: self.photograph_wanted.emit(self._latest), "quiet"
        )
        self.retake = Banner("heading")
        next_patient = Button("Next patient…", self._ask_who, icon="account-outline")
        bar = row(
            8,
            self._where,
            self._show_latest,
            self._who,
            self._done,
            next_patient,
            Button("Stop watching", self.stop, "quiet"),
            margin=5,
        )
        bar.setStretchFactor(self._where, 1)
        self.setLayout(column(frame(bar, "bar"), self.retake, gap=0))
        self.hide()

    def watch(self, folder: Path) -> None:
        self.stop()
        self.folder = folder
        self._show_latest.setEnabled(False)
        self._where.setText(f"Getting ready to watch {folder}")
        rule = self._desk.settings.rule_for([folder])
        self.seat(None)
        self._job = self._desk.jobs.in_engine(
            screening_work.watch, self._desk.context, folder, rule
        )
        self._job.on(event=self._hear, ended=lambda _: self.stop())
        self.show()

    def stop(self) -> None:
        if self._job:
            self._job.abandon()
        self.folder = None
        self.retake.hide()
        self.hide()

    def seat(self, person: Person | None) -> None:
        """Files that name no patient go to this one from now on."""
        self.seated = person
        self._desk.jobs.in_engine(screening_work.seat, person)
        self._who.setText(f"Seated: {person}" if person else "Nobody is seated")
        self._done.setVisible(person is not None)
        self._leaving.start()

    def _ask_who(self) -> None:
        self.seat(None)  # whoever was here has gone, even if the next name is never typed
        SeatedDialog(self, self.seat).open()

    def _hear(self, event: Started | Arrival | Notice | None) -> None:
        if isinstance(event, Started):
            self._where.setText(f"Watching {self.folder}")
            self.started.emit((event.import_id,))
        elif isinstance(event, Notice):
            self._desk.say(event.text)
        elif event:
            self._desk.records_changed.emit()
            if event.live:
                self._announce(event)

    def _announce(self, arrival: Arrival) -> None:
        photograph = arrival.photograph
        self._leaving.start()
        self._latest = photograph.id
        self._show_latest.setEnabled(True)
        shot = (photograph.person, photograph.eye)
        if photograph.verdict.gradable and photograph.eye and shot == self._to_retake:
            self.retake.hide()
        if arrival.needs_retake:
            self._to_retake = shot
            whose = ", ".join(
                filter(
                    None,
                    [
                        str(photograph.person or ""),
                        photograph.eye and photograph.eye_text.lower(),
                        photograph.path.name,
                    ],
                )
            )
            self.retake.say(f"Retake ({whose}). {photograph.verdict.reason}", "ungradable")
            QApplication.beep()
            QApplication.alert(self.window())
