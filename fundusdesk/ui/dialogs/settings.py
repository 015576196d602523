"""Settings: the user's, the clinic's letters and follow-up, and where the records are kept."""

from pathlib import Path

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import (
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from fundusdesk.clinic.patients import MAX_NAME
from fundusdesk.errors import UserError
from fundusdesk.services import upkeep
from fundusdesk.storage.settings import (
    CONTACT_LINES,
    DEFAULT_ADVICE,
    MAX_ADVICE,
    MAX_CONTACT,
    Clinic,
)
from fundusdesk.storage.store import list_backups
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.dialogs.programme import ProgrammeForm
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label, Table, column, frame, row
from fundusdesk.ui.widgets.pictures import PictureBox

_LOGO_SIDE = 600
_DEVICES = {"auto": "The graphics card, if there is one", "cpu": "The processor only"}


class SettingsDialog(asking.Dialog):
    def __init__(self, parent: QWidget, desk: Desk) -> None:
        super().__init__(parent, "Settings", 680)
        self._desk = desk
        self._clinic = Clinic.load(desk.store)
        self._logo = self._clinic.logo
        self._shared = desk.settings.shared_folder
        self.programme = ProgrammeForm(desk)
        self.tabs = QTabWidget()
        for title, layout in (
            ("You", self._personal()),
            ("Clinic", self._letterhead()),
            ("Advice", self._advice()),
            ("Follow-up", column(self.programme)),
            ("Records", self._records()),
        ):
            self.tabs.addTab(frame(column(10, layout, None)), title)
        self.lay_out(self.tabs, confirm="Save")

    def accept(self) -> None:
        desk = self._desk
        advice = {str(key): box.toPlainText().strip() for key, box in self.advice.items()}
        contact = self.contact.toPlainText().strip()
        try:
            if len(contact) > MAX_CONTACT or len(contact.splitlines()) > CONTACT_LINES:
                raise UserError(
                    f"The contact can have at most {CONTACT_LINES} lines and {MAX_CONTACT} "
                    "characters, to fit the letterhead."
                )
            if max(map(len, advice.values())) > MAX_ADVICE:
                raise UserError(
                    f"Advice can have at most {MAX_ADVICE} characters, to fit the page."
                )
            if self._shared != desk.settings.shared_folder:  # find out now if it cannot be used
                desk.settings.model_copy(
                    update={"shared_folder": self._shared}
                ).open_store().close()
                desk.say("The other records open the next time FundusDesk starts.")
            self.programme.save()
            own_words = {key: text for key, text in advice.items() if text != DEFAULT_ADVICE[key]}
            before = Clinic.load(desk.store)
            after = before.model_copy(
                update={
                    "name": self.clinic_name.text().strip(),
                    "contact": contact,
                    "logo": self._logo,
                    "advice": own_words,
                }
            )
            if after != before:
                after.save(desk.store, desk.settings.who)
        except UserError as error:
            self.error.say(str(error))
            return
        device_changed = self.device.currentData() != desk.settings.device
        desk.sign_in(self.grader.text().strip())
        desk.change_settings(
            device=self.device.currentData(),
            theme=self.theme.currentData(),
            shared_folder=self._shared,
        )
        if device_changed:
            desk.screener_changed.emit()
        super().accept()

    def _personal(self) -> QFormLayout:
        settings = self._desk.settings
        self.grader = QLineEdit(settings.grader, maxLength=MAX_NAME, placeholderText=settings.who)
        self.theme = Choice(
            [("As the system", "system"), ("Light", "light"), ("Dark", "dark")], "Theme"
        )
        self.theme.choose(settings.theme)
        devices = dict.fromkeys([*_DEVICES, settings.device])
        self.device = Choice([(_DEVICES.get(name, name), name) for name in devices], "Device")
        self.device.choose(settings.device)
        form = QFormLayout()
        form.addRow("Your name", self.grader)
        form.addRow("", Label("It signs your grades, and is printed on letters.", "small"))
        form.addRow("Theme", self.theme)
        form.addRow("Run models on", self.device)
        checked = "A card is used only while its results match the processor's."
        form.addRow("", Label(checked, "small"))
        return form

    def _letterhead(self) -> QFormLayout:
        self.clinic_name = QLineEdit(self._clinic.name, maxLength=MAX_NAME)
        self._logo_box = PictureBox(60, "white")
        self._logo_box.setFixedSize(120, 44)
        self._set_logo(self._logo)
        form = QFormLayout()
        form.addRow("Name", self.clinic_name)
        self.contact = QPlainTextEdit(self._clinic.contact, tabChangesFocus=True)
        self.contact.setPlaceholderText("Address\nTelephone\nEmail")
        self.contact.setFixedHeight(92)
        form.addRow("Contact", self.contact)
        form.addRow(
            "Logo",
            row(
                self._logo_box,
                Button("Choose…", self._choose_logo),
                Button("Remove", lambda: self._set_logo(b"")),
                None,
            ),
        )
        form.addRow("", Label("These head every letter.", "small"))
        return form

    def _advice(self) -> QFormLayout:
        form = QFormLayout()
        form.addRow(Label("What the patient's letter says for each result.", "muted"))
        self.advice = {key: QPlainTextEdit(self._clinic.advice_for(key)) for key in DEFAULT_ADVICE}
        for key, box in self.advice.items():
            box.setFixedHeight(58)
            box.setTabChangesFocus(True)
            form.addRow(key.capitalize(), box)
        return form

    def _records(self) -> QVBoxLayout:
        self._place = Label(wrap=True)
        self._set_shared(self._shared)
        self.backups = Table(["Backup", "MB"])
        self._list_backups()
        share = Button(
            "Use a shared folder…",
            lambda: self._set_shared(
                asking.choose_folder(self, "A folder on this PC") or self._shared
            ),
        )
        hint = (
            "Choose a folder on this PC that your staff's accounts can all write to, "
            "never a network share. Records are not moved there."
        )
        return column(
            self._place,
            row(share, Button("Use my own", lambda: self._set_shared(None)), None),
            Label(hint, "small", wrap=True),
            6,
            self.backups,
            row(Button("Back up now", self._back_up), Button("Restore…", self.restore), None),
        )

    def _choose_logo(self) -> None:
        if path := asking.choose_file(self, "Logo", "Pictures (*.png *.jpg *.jpeg *.svg *.bmp)"):
            image = QImage(str(path))
            if image.isNull():
                self.error.say(f"{path.name} is not a picture that can be read.")
                return
            png = QBuffer()
            smooth = Qt.TransformationMode.SmoothTransformation
            image.scaled(_LOGO_SIDE, _LOGO_SIDE, Qt.AspectRatioMode.KeepAspectRatio, smooth).save(
                png, "PNG"
            )  # type: ignore[call-overload]
            self._set_logo(bytes(png.data().data()))

    def _set_logo(self, logo: bytes) -> None:
        self._logo = logo
        self._logo_box.show_image(QImage.fromData(logo) if logo else QImage())

    def _set_shared(self, folder: Path | None) -> None:
        self._shared = folder
        path = self._desk.settings.model_copy(update={"shared_folder": folder}).store_path
        self._place.setText(f"{'Shared' if folder else 'Your own'} records, in {path}")

    def _list_backups(self, _: object = None) -> None:
        self._backups = list_backups(self._desk.records)
        self.backups.fill(
            [(path.stem, f"{path.stat().st_size / 1e6:.1f}") for path in self._backups]
        )
        self.backups.selectRow(0)

    def _back_up(self) -> None:
        job = self._desk.on_records(upkeep.back_up, True)
        self.own(job.on(done=self._list_backups, refused=self.error.say))

    def restore(self) -> None:
        desk = self._desk
        if not self._backups:
            return
        backup = self._backups[self.backups.currentRow()]
        detail = (
            "Results and grades made since then leave the records. "
            "They are kept as a backup of their own."
        )
        if asking.ask(self, f"Go back to {backup.stem}?", detail, "Restore"):
            desk.restoring.emit()
            job = desk.jobs.in_thread(upkeep.restore, desk.store, backup, desk.settings.who)
            job.on(
                done=lambda _: desk.say(f"Restored {backup.stem}."),
                ended=lambda _: desk.acted_for_good(),
            )
            self.reject()
