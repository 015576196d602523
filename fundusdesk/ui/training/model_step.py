"""Step 4: the architecture and the recipe, with a time estimate for this PC."""

from datetime import date
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFormLayout, QLineEdit

from fundusdesk.errors import UserError
from fundusdesk.ui.background import trainer_work
from fundusdesk.ui.desk import Desk
from fundusdesk.ui.training.step import Plan, Step
from fundusdesk.ui.widgets import asking
from fundusdesk.ui.widgets.basics import Button, Choice, Label, Table, column, frame, row
from fundusdesk.ui.widgets.status import duration_text
from fundusdesk_trainer.training.recipes import Recipe, find_recipe
from fundusdesk_trainer.training.settings import RunSettings

_ARCHITECTURES = {
    "eff": "EfficientNet-B0, fast",
    "den": "DenseNet121",
    "res": "ResNet50",
    "effb3": "EfficientNet-B3",
    **dict.fromkeys(("eff+den", "res+eff", "res+den", "res+eff+den"), "fusion"),
    "reseffb3": "multi-disease fusion",
}
_RECIPES = {
    "quick": "Fits a new head on top of a finished network. Minutes on any PC: start here.",
    "recommended": "Trains the whole network, with strong augmentation. Best with a graphics card.",
    "disc": "Trains on the optic disc alone, for glaucoma. Needs no graphics card.",
    "published-dr": "As in the paper on DR fusion models.",
    "published-multi": "As in the paper on ResEfficientNetB3.",
}


class ModelStep(Step):
    def __init__(self, desk: Desk, plan: Plan) -> None:
        super().__init__(desk, plan)
        self._weights: Path | None = None
        self.name = QLineEdit(f"clinic {date.today()}", maxLength=60)
        self.arch = Choice(
            [
                *((f"{arch}: {what}", arch) for arch, what in _ARCHITECTURES.items()),
                ("Other timm encoders…", ""),
            ],
            "Architecture",
        )
        self.other = QLineEdit(placeholderText="such as convnext_tiny+eff")
        self.recipe = Choice([(name, name) for name in _RECIPES], "Recipe")
        self._about, self._offline = Label(role="muted", wrap=True), Label(role="small", wrap=True)
        self._about.setFixedHeight(44)
        self.estimate = Label(role="heading", wrap=True)
        self.settings = Table(["Setting", "Value"])
        self._form = QFormLayout()
        for title, field in (
            ("Name", self.name),
            ("Network", self.arch),
            ("", self.other),
            ("Recipe", self.recipe),
            ("", self._about),
        ):
            self._form.addRow(title, field)
        weights = row(Button("ImageNet weights from a folder…", self._choose_weights), None)
        choices = frame(column(self._form, self.estimate, 10, self._offline, weights, None))
        choices.setFixedWidth(440)
        every = column(
            Label("EVERY SETTING · double-click a value to change it", "section"), self.settings
        )
        self.lay_out(
            "Which model, and how?", "The defaults suit most clinics.", row(choices, every, gap=24)
        )
        self.arch.activated.connect(self.enter)
        self.recipe.activated.connect(self.enter)
        self.other.editingFinished.connect(self._estimate)
        self.settings.itemChanged.connect(self._estimate)

    def enter(self) -> None:
        name = self.recipe.currentData()
        self._form.setRowVisible(self.other, not self.arch.currentData())
        self._about.setText(_RECIPES[name])
        with QSignalBlocker(self.settings):
            self.settings.fill(list(find_recipe(name, self._arch()).flat().items()), editable=1)
        self._estimate()

    def run_settings(self) -> RunSettings:
        return RunSettings(
            name=self.name.text().strip() or "model",
            data=tuple(self.plan.specs),
            task=self.plan.task,
            arch=self._arch(),
            recipe_name=self.recipe.currentData(),
            recipe=self._recipe(),
            weights=self._weights,
            device=self.desk.settings.device,
            confirmed=True,  # the labels step has asked
        )

    def _arch(self) -> str:
        return self.arch.currentData() or self.other.text().strip()

    def _recipe(self) -> Recipe:
        cell = self.settings.cell
        return Recipe().changed(
            f"{cell(n, 0).text()}={cell(n, 1).text()}" for n in range(self.settings.rowCount())
        )

    def _estimate(self) -> None:
        self.estimate.clear()
        try:
            recipe = self._recipe()
        except UserError as error:
            self.error.say(str(error))
            self.changed.emit()
            return
        bundled = recipe.start == "bundled" and set(self._arch().split("+")) <= {"eff", "den"}
        source = (
            f"read from {self._weights}" if self._weights else "downloaded from Hugging Face, once"
        )
        self._offline.setText(
            "It starts from a bundled model, so nothing is downloaded."
            if bundled
            else f"Its ImageNet weights are {source}."
        )
        self.ask_engine(
            "Timing this PC",
            self._show_estimate,
            trainer_work.estimate,
            self._arch(),
            recipe,
            self.plan.photographs,
            self.desk.settings.device,
        )

    def _show_estimate(self, seconds: float) -> None:
        self.estimate.setText(
            f"About {duration_text(seconds)} on this PC, for {self.plan.photographs:,} photographs."
        )

    def _choose_weights(self) -> None:
        self._weights = asking.choose_folder(self, "The folder of ImageNet weights")
        self._estimate()
