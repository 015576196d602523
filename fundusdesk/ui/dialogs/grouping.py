"""Choose how a folder's names give patients, with a live preview."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from fundusdesk.errors import UserError
from fundusdesk.imaging.files import ImageFile, list_images
from fundusdesk.intake.names import rule_of
from fundusdesk.intake.naming import NamingRule
from fundusdesk.intake.naming_proposal import propose_rule
from fundusdesk.reports.record_wording import EYE_NAMES
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.widgets.asking import Dialog
from fundusdesk.ui.widgets.basics import Choice, Label, Table, row

_PREVIEWED = 200
_KINDS = [
    ("Usual names, such as 123_left", "usual"),
    ("A folder for each patient", "folder"),
    ("A pattern", "pattern"),
    ("Names give no patient", "none"),
]


class GroupingDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        desk: Desk,
        paths: list[Path],
        apply: Callable[[list[Path], NamingRule], None],
    ) -> None:
        super().__init__(parent, "Group by patient", 720)
        self.setMinimumHeight(520)
        self._paths, self._apply = paths, apply
        self._files: list[ImageFile] = []
        rule = rule_of(desk.settings.naming, paths[0])
        self.kind = Choice(_KINDS, "Rule")
        self.kind.setMinimumContentsLength(24)
        self.kind.choose(rule.kind)
        self.pattern = QLineEdit(rule.pattern or "{patient}_*")
        self._help = Label(
            "Use {patient}, {eye}, {date}, * for anything, and / between folders.", "small"
        )
        self.preview = Table(["File", "Patient", "Eye", "Day"])
        self._count = Label(role="muted")
        self.proposed = Label(role="warning", wrap=True)
        self.proposed.hide()
        intro = Label(
            f"For {paths[0]}. DICOM tags and anything set by hand stay as they are.",
            "muted",
            wrap=True,
        )
        self.lay_out(
            intro,
            self.proposed,
            row(self.kind, self.pattern),
            self._help,
            self.preview,
            self._count,
            confirm="Apply",
        )
        self.kind.currentIndexChanged.connect(self._preview)
        self.pattern.textChanged.connect(self._preview)
        self.own(desk.jobs.in_thread(_look_at, paths).on(done=self._listed))
        self._preview()

    def accept(self) -> None:
        self._apply(self._paths, self._rule())
        super().accept()

    def _rule(self) -> NamingRule:
        return NamingRule(self.kind.currentData(), self.pattern.text())

    def _listed(self, answer: tuple[list[ImageFile], NamingRule | None]) -> None:
        self._files, proposal = answer
        if proposal and self.kind.currentData() == "usual":
            self.pattern.setText(proposal.pattern or self.pattern.text())
            self.kind.choose(proposal.kind)
            self.proposed.say(
                "This rule was guessed from the names. Check that each id below is a patient's, "
                "not a date or a running number."
            )
        self._preview()

    def _preview(self) -> None:
        for widget in (self.pattern, self._help):
            widget.setEnabled(self.kind.currentData() == "pattern")
        try:
            rule = self._rule()
        except UserError as error:
            self.error.say(str(error))
            self.confirm.setEnabled(False)
            return
        self.error.say("")
        self.confirm.setEnabled(True)
        read = [
            (file.path.relative_to(file.root), rule.read(file.path, file.root))
            for file in self._files
        ]
        self.preview.fill(
            [(name, tags.patient or "–", EYE_NAMES[tags.eye], tags.taken) for name, tags in read]
        )
        patients = [tags.patient for _, tags in read if tags.patient]
        self._count.setText(
            f"{len(patients)} of these {len(read)} files go to {len(set(patients))} patients."
        )


def _look_at(paths: list[Path]) -> tuple[list[ImageFile], NamingRule | None]:
    files = list_images(paths).images
    return files[:_PREVIEWED], propose_rule(files)
