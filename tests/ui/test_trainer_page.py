import pytest
from helpers import read_csv, write
from PySide6.QtCore import Qt

from fundusdesk.cli import run as command
from fundusdesk.models.card import FINDINGS, Output
from fundusdesk.models.catalogue import list_models
from fundusdesk.models.model_file import ModelFile, save_model
from fundusdesk.models.network import Network
from fundusdesk.reports.exports import export_photographs
from fundusdesk.ui.training.adopt import AdoptDialog
from fundusdesk.ui.window import TRAINER
from fundusdesk_trainer.training.run_folder import RunFolder


def test_the_wizard_goes_from_a_folder_to_a_model_in_use(user, classes, day, tmp_path, diseased):
    user.window.show_page(TRAINER)
    trainer, desk = user.window.trainer, user.window.desk
    wizard, view = trainer.wizard, trainer.run_view
    assert not wizard.next.isEnabled()
    assert trainer.take_drop([classes])
    for step in (wizard.labels, wizard.audit, wizard.model):
        user.wait(wizard.next.isEnabled)
        wizard.next.click()
        assert wizard.step is step
    user.wait(wizard.next.isEnabled)
    assert wizard.audit.verdict.text() == "Passed · 24 photographs"
    assert wizard.model.estimate.text().startswith("About")
    wizard.model.name.setText("ours")
    wizard.next.click()

    user.open(day)
    assert (len(user.listed()), view.state) == (4, "running")
    user.window.show_page(TRAINER)
    user.wait(lambda: view.state != "running")
    assert view.state == "finished"
    assert view.epochs
    assert trainer.run_list.count() == 1

    view.use.click()
    user.wait()
    dialog = user.dialog()
    assert [dialog.table.cell(0, place).text() for place in range(3)] == [
        "Diseased eyes called routine",
        "0 of 2",
        "0 of 2",
    ]
    user.finish(dialog)
    assert desk.settings.model == user.window.model.currentText() == "ours"
    user.open(write(tmp_path / "new.jpg", diseased[::-1]))
    export_photographs(desk.store, [user.photograph.id], tmp_path / "out.csv")
    assert [(row["model"], row["result"]) for row in read_csv(tmp_path / "out.csv")] == [
        ("ours", "refer")
    ]

    user.answers = [tmp_path / "ours.safetensors", "Remove", tmp_path / "ours.safetensors"]
    trainer.models.export_model()
    desk.use_model("eff")
    trainer.models.table.selectRow(3)
    trainer.models.remove.click()
    assert "ours" not in list_models()
    trainer.models.import_model()
    user.wait()
    assert user.window.model.count() == 4


def test_graded_photographs_are_a_source_and_columns_can_be_corrected(user, day):
    user.open(day)
    user.press("3", "n", "0")
    user.window.show_page(TRAINER)
    step = user.window.trainer.wizard.data
    step.reviewed.click()
    user.wait()
    (source,) = step.plan.sources
    assert (source.photographs, source.problems, step.roles["grade"].currentText()) == (
        2,
        [],
        "dr_grade",
    )
    (gradable,) = step.findings.findItems("gradable", Qt.MatchFlag.MatchExactly)
    gradable.setCheckState(Qt.CheckState.Unchecked)
    user.wait()
    assert step.plan.specs[0].columns.findings == ()


def test_the_benchmark_view(user, classes, tmp_path):
    for name in ("dr", "normal"):
        write(tmp_path / "data" / name / "1.jpg", min((classes / name).iterdir()).read_bytes())
    user.window.show_page(TRAINER)
    page = user.window.trainer.benchmark
    page.use_data(tmp_path / "data")
    page.models.item(2).setCheckState(Qt.CheckState.Unchecked)
    page.run.click()
    user.wait()
    assert [page.table.cell(row, 0).text() for row in range(page.table.rowCount())] == [
        "Fast (eff)",
        "Dense (den)",
    ]
    assert page.reading.text().startswith("data, read as a folder for each class. Classes: ")


@pytest.mark.parametrize(
    ("findings", "doubt"),
    [
        (FINDINGS, "calls 2 diseased eyes routine, against 0"),
        ((), "refers 0 diseased eyes, against 2"),
    ],
)
def test_a_model_that_misses_more_or_failed_its_audit_is_asked_about_again(
    findings, doubt, user, classes, tmp_path
):
    run = RunFolder(tmp_path / "run")
    assert command(["train", str(classes), "--out", str(run.path)]) == 0
    model = ModelFile.open(run.model)
    blind = tuple(Output(name=n, shift=-99, threshold=0.5) for n in ("dr", "referable", *findings))
    card = model.card.model_copy(update={"outputs": blind, "audit_failures": ("One camera",)})
    network = Network(card, [model.encoder(0)])
    save_model(run.model, card, network, {})

    AdoptDialog(user.window, user.window.desk, run).open()
    user.wait()
    user.answers = [""]
    user.finish(user.dialog())
    assert "One camera" in user.asked[0]
    assert doubt in user.asked[0]
    assert user.window.desk.settings.model == "eff"


def test_the_wizard_shows_how_a_table_is_read_and_asks_when_in_doubt(user, tmp_path):
    rows = [f"{n}.jpg,{n % 2},{(0, 2, 5)[n % 3]}" for n in range(9)]
    for number in range(9):
        write(tmp_path / f"{number}.jpg", b"x")
    table = write(tmp_path / "labels.csv", "\n".join(["file,sex,grade", *rows]).encode())
    user.window.show_page(TRAINER)
    wizard = user.window.trainer.wizard
    wizard.data.add([table])
    user.wait(wizard.next.isEnabled)
    assert wizard.data.read_as.text() == "File name: file. DR grade: grade. Not used: sex."
    wizard.next.click()
    user.wait(wizard.next.isEnabled)
    assert wizard.labels.counts.text() == "No DR 3 · Moderate DR 3"
    assert wizard.labels.dropped.cell(0, 0).text() == "3"

    user.answers = ["", "Yes, go on"]
    wizard.next.click()
    assert wizard.step is wizard.labels
    assert "3 rows would be dropped: '5' under 'grade'" in user.asked[0]
    wizard.next.click()
    assert wizard.step is wizard.audit
    user.wait()
