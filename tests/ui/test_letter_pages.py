from dataclasses import replace

import cv2
import numpy as np
import pydicom
import pytest
from drawn import lesion, outlined
from graders import chosen, done, exam_of, graded
from helpers import all_exams, analysis, file_away, read_csv, write
from PySide6.QtPrintSupport import QPrinter

from fundusdesk.analysis.outlines import Corrections
from fundusdesk.clinic import grading as acts
from fundusdesk.clinic.programme import Programme
from fundusdesk.progress import finish
from fundusdesk.reports.letter import case_of
from fundusdesk.reports.letter_choice import Letters
from fundusdesk.services.grading import save_programme
from fundusdesk.storage.settings import Clinic
from fundusdesk.ui.reports import printing
from fundusdesk.ui.reports.dialog import open_letters
from fundusdesk.ui.reports.pictures import field_picture
from fundusdesk.ui.reports.saving import print_reports, save_report
from fundusdesk.ui.window import PATIENTS

REFER = outlined(analysis(referable=0.9), lesion("haemorrhage", 0.4, 0.4, 0.03))


def pages(pdf):
    return (pdf if isinstance(pdf, bytes) else pdf.read_bytes()).count(b"/Type /Page\n")


def printer_to(path):
    printer = QPrinter()
    printer.setOutputFileName(str(path))
    return printer


def test_letters_are_previewed_saved_and_printed(user, tmp_path, monkeypatch):
    user.file(tmp_path, {"1_R.jpg": REFER, "1_L.jpg": REFER})
    desk = user.window.desk
    open_letters(user.window, desk, all_exams(desk.store)[0])
    user.wait()
    dialog = user.dialog()
    assert dialog.pages.count() == 2
    dialog.which.choose("patient")
    user.answers = [tmp_path / "letter.pdf"]
    dialog.save.click()
    user.wait()
    assert pages(tmp_path / "letter.pdf") == 1

    monkeypatch.setattr(printing, "choose_printer", lambda _: printer_to(tmp_path / "paper.pdf"))
    open_letters(user.window, desk, all_exams(desk.store)[0])
    user.finish(user.dialog())
    assert pages(tmp_path / "paper.pdf") == 2


def test_a_second_grader_gets_no_letter_or_row_of_an_awaited_exam(user, tmp_path):
    user.file(tmp_path, {"1_R.jpg": REFER, "1_L.jpg": REFER, "2_R.jpg": REFER})
    desk = user.window.desk
    save_programme(desk.store, Programme(second_opinions=True), "Lead")
    exam = graded(desk.store, all_exams(desk.store)[0], "Ann", 3)
    desk.sign_in("Bob")
    open_letters(user.window, desk, exam)
    with pytest.raises(StopIteration):
        user.dialog()
    user.window.show_page(PATIENTS)
    for what, target in (("both", tmp_path / "out"), ("exams", tmp_path / "exams.csv")):
        user.window.export()
        dialog, user.answers = user.dialog(), [target]
        assert dialog.left_out.text().endswith("second opinion: 1.")
        dialog.what.choose(what)
        user.finish(dialog)
    assert [path.name[:2] for path in (tmp_path / "out").iterdir()] == ["2_"]
    assert [row["patient"] for row in read_csv(tmp_path / "exams.csv")] == ["2"]


def test_a_dismissed_outline_is_not_drawn(store, tmp_path, healthy):
    write(tmp_path / "1_R.jpg", healthy)
    (photograph,) = file_away(store, tmp_path, {"1_R.jpg": outlined(REFER, ratio=None)})
    clean = field_picture(store, photograph, 300, True)
    marked = outlined(REFER, lesion("haemorrhage", 0.4, 0.4, 0.03), ratio=None)
    photograph = replace(photograph, analysis=marked)
    assert field_picture(store, photograph, 300, True) != clean
    dismissed = replace(photograph, corrections=Corrections(dismissed=(0,)))
    assert field_picture(store, dismissed, 300, True) == clean


def test_an_anonymous_letter_hides_a_caption_on_a_flat_topped_frame(store, tmp_path, healthy):
    frame = healthy[110:-110].copy()
    cv2.putText(frame, "DOE, Jane 27.04.1961", (8, 40), 0, 1, (0, 255, 0), 2)
    write(tmp_path / "1_left.jpg", frame)
    (photograph,) = file_away(store, tmp_path, {"1_left.jpg": analysis()})

    def green(anonymous):
        image = field_picture(store, photograph, 400, True, anonymous)
        pixels = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4).astype(int)
        return np.count_nonzero(pixels[:, 1] > pixels[:, 2] + 20)

    assert green(anonymous=False) > 100
    assert green(anonymous=True) == 0


@pytest.mark.parametrize(("duplex", "count"), [("DuplexNone", 4), ("DuplexLongSide", 8)])
def test_no_letter_is_printed_on_the_back_of_another(duplex, count, store, tmp_path, qapp):
    file_away(store, tmp_path, dict.fromkeys(["1_left.jpg", "2_left.jpg"], analysis()))
    printer = printer_to(tmp_path / "paper.pdf")
    printer.duplex = lambda: QPrinter.DuplexMode[duplex]
    finish(print_reports(store, [exam.id for exam in all_exams(store)], Clinic(), printer))
    assert pages(tmp_path / "paper.pdf") == count


def test_a_long_remark_goes_on_and_an_open_grade_is_not_verified(store, tmp_path, qapp):
    exam = graded(store, exam_of(store, tmp_path, REFER), "Ann", 2)
    exam = chosen(store, exam, "Ann", "refer", None, "A line\n" * 40)
    exam = done(store, exam, "Ann", lambda exam, _: acts.ask_for_second(exam))
    save_report(store, case_of(store, Clinic(), exam), Letters.GP, tmp_path / "a.dcm", True)
    report = pydicom.dcmread(tmp_path / "a.dcm")
    assert (pages(report.EncapsulatedDocument), report.VerificationFlag) == (2, "UNVERIFIED")
