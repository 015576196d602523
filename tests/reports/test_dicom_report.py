import io
import shutil
import subprocess

import pydicom
import pytest
from helpers import all_exams, analysis, file_away, write

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.patients import Person
from fundusdesk.imaging.dicom_tags import salvage_tags
from fundusdesk.reports.dicom_report import encapsulate
from fundusdesk.services import edits

STUDY = {
    "PatientID": "007",
    "IssuerOfPatientID": "North",
    "PatientName": "Doe^John^Michael^Dr^Jr",
    "PatientBirthDate": "19610427",
    "PatientSex": "M",
    "StudyInstanceUID": "1.2.3",
    "StudyDate": "20240229",
    "StudyTime": "235901.5",
    "StudyID": "12",
    "StudyDescription": "Screening",
    "AccessionNumber": "ACC-9",
    "ReferringPhysicianName": "Roe^Rita",
}


@pytest.fixture
def original(store, tmp_path, healthy):
    content = as_dicom(
        healthy[:8, :8], AcquisitionDate="20240301", SeriesInstanceUID="1.2.3.4", **STUDY
    )
    path = write(tmp_path / "IM1", content)
    file_away(store, tmp_path, {"IM1": analysis(tags=salvage_tags(content))})
    return path


def report_of(exam):
    return pydicom.dcmread(io.BytesIO(encapsulate(exam, b"%PDF")))


def test_a_report_repeats_the_studys_own_attributes(store, original):
    report = report_of(*all_exams(store))
    assert {keyword: report.get(keyword) for keyword in STUDY} == STUDY


@pytest.mark.skipif(not shutil.which("dcentvfy"), reason="needs dicom3tools")
def test_dcentvfy_finds_the_report_and_the_photograph_consistent(store, original, tmp_path):
    report = write(tmp_path / "report.dcm", encapsulate(*all_exams(store), b"%PDF"))
    checked = subprocess.run(["dcentvfy", original, report], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


@pytest.mark.parametrize("person", [Person("008", "Doe, John"), Person("007", "Other, Ola")])
def test_a_report_on_someone_else_never_joins_the_study(person, store, original):
    (exam,) = all_exams(store)
    edits.correct_exam(store, exam, person, exam.day, "nurse")
    report = report_of(*all_exams(store))
    assert (report.PatientID, report.PatientName) == (person.id, person.name.replace(", ", "^"))
    assert (report.StudyDate, report.AccessionNumber) == ("20240301", "")
    assert report.StudyInstanceUID != "1.2.3"
