import os

import pytest
from helpers import write

from fundusdesk import outputs
from fundusdesk.cli import run
from fundusdesk.errors import UserError
from fundusdesk.folders import SAMPLE
from fundusdesk.models.catalogue import bundled_path
from fundusdesk.outputs import require_outputs
from fundusdesk.tables import write_table

PRECIOUS = {
    "labels.csv": b"image,dr_grade\n1.jpg,0\n",
    "labels.xlsx": b"PK\3\4 a workbook",
    "records.sqlite": b"SQLite format 3\0",
    "records.sqlite-wal": b"",
    "letter.pdf": b"%PDF-1.4",
    "eye.jpg": SAMPLE.read_bytes(),
    "IM0001": bytes(128) + b"DICM",
    "settings.json": b'{\n  "format_version": 1,\n  "theme": "dark"\n}',
    "index.html": b"<!doctype html><title>The clinic</title>",
}


@pytest.mark.parametrize("name", PRECIOUS)
@pytest.mark.parametrize(
    "command",
    [
        "screen DATA --out",
        "screen DATA --patients",
        "watch DATA --out",
        "audit DATA --json",
        "audit DATA --html",
        "evaluate eff DATA --json",
        "evaluate eff DATA --html",
        "evaluate eff DATA --predictions",
        "speed DATA --out",
    ],
)
def test_no_command_saves_over_a_file_of_another_kind(command, name, classes, tmp_path, capsys):
    target = write(tmp_path / name, PRECIOUS[name])
    words = [str(classes) if word == "DATA" else word for word in command.split()]
    assert run([*words, str(target)]) == 2
    assert "Give a new" in capsys.readouterr().err
    assert target.read_bytes() == PRECIOUS[name]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("train", "splits.csv"),
        ("train", "predictions.csv"),
        ("train", "settings.json"),
        ("benchmark", "comparison.csv"),
        ("benchmark", "report.html"),
    ],
)
def test_a_folder_of_results_spares_what_was_in_it(command, name, classes, tmp_path, capsys):
    target = write(tmp_path / name, PRECIOUS["labels.csv"])
    assert run([command, str(classes), "--out", str(tmp_path)]) == 2
    assert name in capsys.readouterr().err
    assert target.read_bytes() == PRECIOUS["labels.csv"]


@pytest.mark.parametrize("name", ["old.csv", "old.xlsx"])
def test_an_earlier_output_is_replaced_only_by_its_kind_and_never_while_it_is_read(name, tmp_path):
    write_table(earlier := tmp_path / name, ["file", "source", "p_dr", "true_dr"], [])
    require_outputs((earlier, outputs.PREDICTIONS))
    with pytest.raises(UserError, match="not a table of exams"):
        require_outputs((earlier, outputs.EXAM_TABLE))
    os.link(earlier, alias := tmp_path / "alias")
    with pytest.raises(UserError, match="one of the inputs"):
        require_outputs((earlier, outputs.PREDICTIONS), inputs=[alias])


def test_an_audit_can_be_made_again_in_its_place(classes, tmp_path):
    (tmp_path / "a.json").touch()  # as `mktemp` leaves it
    command = f"audit {classes} --json {tmp_path}/a.json --html {tmp_path}/a.html".split()
    assert [run(command), run(command)] == [0, 0]


def test_a_model_may_replace_a_model(tmp_path):
    target = write(tmp_path / "m.safetensors", bundled_path("eff").read_bytes()[:9000])
    require_outputs((target, outputs.MODEL))
    with pytest.raises(UserError, match="two different files"):
        require_outputs((target, outputs.MODEL), (tmp_path / "x/.." / target.name, outputs.MODEL))
