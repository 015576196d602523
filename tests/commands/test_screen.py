import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pydicom
import pytest
from helpers import all_photographs, encoded, read_csv, write

from fundusdesk.analysis.screener import Screener
from fundusdesk.checks.specimens import as_dicom
from fundusdesk.cli import run
from fundusdesk.commands.stopping import console_handler
from fundusdesk.logs import log_file
from fundusdesk.storage.settings import Clinic, UserSettings

COLUMNS = (
    "file,patient,eye,result,reason,p_dr,p_referable,dr_grade,p_glaucoma,p_cataract,p_amd,"
    "p_hypertension,p_myopia,p_other,p_gradable,model,"
    "p_oedema,p_occlusion,p_detachment,p_disc_swelling,p_macular,"
    "cup_to_disc,microaneurysms,haemorrhages,hard_exudates,soft_exudates"
)


def fundusdesk(*arguments):
    return run([str(argument) for argument in arguments])


@pytest.fixture
def folder(tmp_path, healthy, diseased):
    folder = tmp_path / "глаза [day]"
    write(folder / "007_left.jpg", diseased)
    write(folder / "007_left.png", encoded(healthy, "PNG"))
    write(folder / "sub" / "=cmd.JPG", healthy // 12)
    write(folder / "sub" / "cut.jpg", encoded(healthy)[:4000])
    write(folder / "sub" / "grey.jpg", healthy[..., 1])
    write(folder / "notes.txt", b"not an image")
    return folder


def test_a_folder_becomes_a_csv_with_overlays_and_nothing_is_kept(
    folder, tmp_path, home, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert fundusdesk("screen", folder.name, "--out", "out.csv", "--overlays", "overlays") == 0
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbf" + COLUMNS.encode() + b"\r\n")
    rows = read_csv("out.csv")
    assert [(r["patient"], r["eye"], r["result"]) for r in rows] == [
        ("007", "L", "refer"),
        ("007", "L", "routine"),
        ("", "", "ungradable"),
        ("", "", "error"),
        ("", "", "not_fundus"),
    ]
    assert [bool(row["p_dr"]) for row in rows] == [True, True, True, False, False]
    assert all(Path(row["file"]).is_absolute() and Path(row["file"]).is_file() for row in rows)
    assert sorted(path.as_posix() for path in Path("overlays").rglob("*.jpg")) == [
        "overlays/007_left.jpg_overlay.jpg",
        "overlays/007_left.png_overlay.jpg",
        "overlays/sub/=cmd_overlay.jpg",
    ]
    assert "not images: 1" in capsys.readouterr().out
    assert not (home / "data").exists()


def test_no_input_is_ever_changed(tmp_path, healthy, diseased):
    write(tmp_path / "in" / "a.jpg", diseased)
    write(tmp_path / "in" / "a_overlay.jpg", healthy)
    for _ in range(2):
        before = {path: path.read_bytes() for path in (tmp_path / "in").iterdir()}
        assert (
            fundusdesk(
                "screen",
                tmp_path / "in",
                "--out",
                tmp_path / "o.csv",
                "--overlays",
                tmp_path / "in",
            )
            == 0
        )
        assert before == {path: path.read_bytes() for path in before}
    assert [row["result"] for row in read_csv(tmp_path / "o.csv")].count("not_fundus") == 2


def test_overlays_of_two_folders_with_equal_names_stay_apart(tmp_path, healthy):
    inputs = [
        write(tmp_path / site / "day" / "1.jpg", healthy).parent for site in ("north", "south")
    ]
    fundusdesk("screen", *inputs, "--overlays", tmp_path / "out")
    assert sorted(p.parts[-3] for p in (tmp_path / "out").rglob("*.jpg")) == ["north", "south"]


def test_a_name_that_is_not_unicode_does_not_stop_the_batch(tmp_path, healthy):
    write(tmp_path / os.fsdecode(b"caf\xe9.jpg"), healthy)
    assert (
        fundusdesk(
            "screen", tmp_path, "--out", tmp_path / "o.xlsx", "--overlays", tmp_path / "o", "--keep"
        )
        == 0
    )


@pytest.mark.parametrize(
    "arguments",
    [
        "screen nowhere --out o.csv",
        "screen . --out o.csv --model none",
        "screen . --out o.csv --model notes.txt",
        "screen . --out o.csv --device tpu",
        "screen . --out o.csv --naming {eye}",
        "screen . --out 007_left.jpg",
        "screen . --out sub",
        "screen . --out notes.txt/o.csv",
        "screen . --out o.csv --patients o.csv",
        "screen notes.txt --out o.csv",
        "screen .",
        "screen",
        "scren",
        "watch nowhere",
        "train . --out run --arch nothing",
        "train . --out run --set nothing=1",
        "train --out run",
        "evaluate eff notes.txt",
        "audit nowhere",
    ],
)
def test_a_wrong_call_exits_2_with_one_line(arguments, folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    assert run(arguments.split()) == 2
    said = capsys.readouterr().err.replace("Reading labels\n", "")
    assert said.startswith("fundusdesk: ")
    assert said.count("\n") == 1
    assert not (folder / "o.csv").exists()


def test_patients_and_reports(tmp_path, healthy, diseased, qapp):
    tags = {
        "PatientID": "../007",
        "PatientName": "<b>山田^花子",
        "StudyDate": "20240301",
        "StudyInstanceUID": "1.2.3",
    }
    write(tmp_path / "in" / "A", as_dicom(healthy[:, ::-1], ImageLaterality="R", **tags))
    write(tmp_path / "in" / "B", as_dicom(diseased, ImageLaterality="L", **tags))
    for more in ([], ["--dicom"], []):
        assert (
            fundusdesk(
                "screen",
                tmp_path / "in",
                "--patients",
                tmp_path / "p.csv",
                "--reports",
                tmp_path / "r",
                *more,
            )
            == 0
        )
    (row,) = read_csv(tmp_path / "p.csv")
    assert dict(list(row.items())[:5]) == {
        "patient": "../007",
        "exam_date": "2024-03-01",
        "result": "refer",
        "right_result": "routine",
        "left_result": "refer",
    }
    dicom, pdf, _second = sorted((tmp_path / "r").iterdir())
    assert pdf.read_bytes().count(b"/Type /Page\n") == 2  # a page for each letter
    report = pydicom.dcmread(dicom)
    assert (report.StudyInstanceUID, report.PatientID, report.PatientName) == (
        "1.2.3",
        "../007",
        "<b>山田^花子",
    )
    assert report.EncapsulatedDocument.startswith(b"%PDF")
    assert report.VerificationFlag == "UNVERIFIED"


def test_keep_saves_to_the_records(folder):
    assert fundusdesk("screen", folder, "--keep") == 0
    with UserSettings().open_store() as store:
        assert len(all_photographs(store)) == 5


def test_a_crash_on_one_file_is_logged_without_its_name(folder, tmp_path, monkeypatch):
    name = str(folder / "007_left.jpg")

    def fail(*_):
        raise ValueError(name)

    monkeypatch.setattr(Screener, "screen", fail)
    assert fundusdesk("screen", folder, "--out", tmp_path / "o.csv") == 0
    assert {row["result"] for row in read_csv(tmp_path / "o.csv")} == {"error"}
    assert "ValueError" in log_file().read_text()
    assert "007_left" not in log_file().read_text()


def test_screening_needs_no_display_and_opens_no_connection(folder, tmp_path):
    program = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and os._exit(9))
from fundusdesk.cli import main
main()
"""
    environment = {
        k: v
        for k, v in os.environ.items()
        if k not in ("DISPLAY", "QT_QPA_PLATFORM", "HF_HUB_OFFLINE")
    }
    environment["FUNDUSDESK_HOME"] = str(tmp_path / "new")
    arguments = ["screen", folder, "--out", tmp_path / "o.csv", "--reports", tmp_path / "r"]
    assert (
        subprocess.run([sys.executable, "-c", program, *arguments], env=environment).returncode == 0
    )
    assert len(list((tmp_path / "r").glob("007_*.pdf"))) == 1


@pytest.fixture(params=["SIGINT", "SIGTERM", "SIGHUP"])
def stop(request):
    """A signal that a child process hears, even if the tests run under `nohup` or `&`."""
    number = getattr(signal, request.param)
    before = signal.signal(number, signal.default_int_handler)
    yield number
    signal.signal(number, before)


def test_watch_announces_a_retake_and_saves_when_stopped(tmp_path, healthy, stop):
    (tmp_path / "in").mkdir()
    command = [
        sys.executable,
        "-u",
        "-m",
        "fundusdesk",
        "watch",
        tmp_path / "in",
        "--out",
        tmp_path / "o.csv",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("Watching")
        write(tmp_path / "in" / "1_left.jpg", healthy // 12)
        line = process.stdout.readline()
        process.send_signal(stop)
        while stop is signal.SIGHUP and process.poll() is None:  # terminals send more than one
            process.send_signal(stop)
            time.sleep(0.001)
    assert line.startswith("RETAKE 1_left.jpg: ungradable")
    assert (process.returncode, len(read_csv(tmp_path / "o.csv"))) == (0, 1)


def test_models_lists_them_and_shows_a_card(capsys):
    assert fundusdesk("models") == fundusdesk("models", "den") == 0
    said = capsys.readouterr().out
    assert all(words in said for words in ("eff (default)", "eff+den", "non-commercial", "AUROC"))


def test_an_overlay_that_cannot_be_saved_costs_no_result(folder, tmp_path, capsys):
    write(tmp_path / "overlays" / "sub", b"a file where a folder is needed")
    assert (
        fundusdesk(
            "screen", folder, "--out", tmp_path / "o.csv", "--overlays", tmp_path / "overlays"
        )
        == 1
    )
    assert len(read_csv(tmp_path / "o.csv")) == 5
    assert "not saved: 1" in capsys.readouterr().err


def test_screening_a_watched_folder_takes_no_row_from_the_watch(tmp_path, healthy):
    def rows_once_there_are(count):
        deadline = time.monotonic() + 120
        while not (out.exists() and any(f"{count}_left" in r["file"] for r in read_csv(out))):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return len(read_csv(out))

    folder, out = tmp_path / "in", tmp_path / "o.csv"
    for number in (1, 2):
        write(folder / f"{number}_left.jpg", encoded(healthy, quality=90 + number))
    command = [sys.executable, "-m", "fundusdesk", "watch", folder, "--keep", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            assert rows_once_there_are(2) == 2
            assert fundusdesk("screen", folder, "--keep") == 0
            write(folder / "3_left.jpg", healthy)
            assert rows_once_there_are(3) == 3
        finally:
            process.terminate()


def test_a_closing_console_is_held_until_the_last_rows_are_saved():
    saved, order = threading.Event(), []
    handle = console_handler(saved)
    assert not handle(0)  # Ctrl+C is left to Python
    closing = threading.Thread(target=lambda: order.append(("closed", handle(2))))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        closing.start()
        while True:
            time.sleep(0.01)
    except KeyboardInterrupt:
        order.append("saved")
        saved.set()
    finally:
        signal.signal(signal.SIGINT, before)
    closing.join()
    assert order == ["saved", ("closed", True)]


def test_keep_takes_a_corrected_rule_and_remembers_it(tmp_path, healthy, diseased, capsys):
    def patients(*options):
        assert fundusdesk("screen", tmp_path / "in", "--keep", "--out", out, *options) == 0
        return [row["patient"] for row in read_csv(out)]

    out, latin_1 = tmp_path / "o.csv", os.fsdecode(b"Ren\xe9e")
    write(tmp_path / "in" / latin_1 / "1_left.jpg", healthy)
    assert patients() == ["1"]
    assert patients("--naming", "folder") == ["Renée"]
    write(tmp_path / "in" / "Zoe" / "2_left.jpg", diseased)
    assert patients() == ["Renée", "Zoe"]
    (tmp_path / "in" / "Zoe").rename(tmp_path / "in" / "Zoey")
    assert patients() == ["Renée", "Zoey"]
    assert "in doubt: 1. The worst result among them is " in capsys.readouterr().out


def test_keep_says_that_a_threshold_has_lapsed_and_honours_the_device_setting(
    folder, store, capsys, monkeypatch
):
    asked = []
    monkeypatch.setattr(
        "fundusdesk.analysis.screener.choose_device", lambda device: asked.append(device) or "cpu"
    )
    UserSettings(device="mps").save()
    Clinic(referral_thresholds={"replaced": 0.2}).save(store, "grader")
    for options in ([], ["--device", "cpu"]):
        assert fundusdesk("screen", folder / "007_left.jpg", "--keep", *options) == 0
        assert "(20.0%) was set for a model that has been replaced" in capsys.readouterr().err
    assert asked == ["mps", "cpu"]
