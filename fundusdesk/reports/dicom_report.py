"""Wrap a report as a DICOM Encapsulated PDF in the patient's study."""

import io
from datetime import datetime

from pydicom import Dataset, FileMetaDataset, uid

from fundusdesk import __version__
from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.patients import contradict
from fundusdesk.clinic.whose import person_in
from fundusdesk.errors import UserError
from fundusdesk.imaging.tags import Tags

_LONGEST_ID = 64
_REQUIRED_IF_BLANK = ("StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName")


def encapsulate(exam: Exam, pdf: bytes) -> bytes:
    """An exam that came without DICOM files gets a new study."""
    person = exam.person
    if len(person.id) > _LONGEST_ID or "\\" in person.id + person.name:
        raise UserError(f"DICOM allows an id of {_LONGEST_ID} characters, and no backslash.")
    made = datetime.now()
    report = Dataset()
    report.SpecificCharacterSet = "ISO_IR 192"
    report.SOPClassUID = uid.EncapsulatedPDFStorage
    report.SOPInstanceUID = uid.generate_uid(prefix=None)
    for keyword, value in _patient_and_study(exam).items():
        setattr(report, keyword, value)
    report.SeriesInstanceUID = uid.generate_uid(prefix=None)
    report.SeriesNumber = 900
    report.InstanceNumber = 1
    report.Modality = "DOC"
    report.ConversionType = "WSD"
    report.Manufacturer = "FundusDesk"
    report.SoftwareVersions = __version__
    report.ContentDate, report.ContentTime = made.strftime("%Y%m%d"), made.strftime("%H%M%S")
    report.BurnedInAnnotation = "YES"
    report.DocumentTitle = "Retinal screening report"
    final = exam.confirmed and not exam.standing.is_open
    report.VerificationFlag = "VERIFIED" if final else "UNVERIFIED"
    report.MIMETypeOfEncapsulatedDocument = "application/pdf"
    report.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    report.EncapsulatedDocumentLength = len(pdf)
    report.ConceptNameCodeSequence = []
    report.AcquisitionDateTime = ""
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file = io.BytesIO()
    report.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _patient_and_study(exam: Exam) -> dict[str, str]:
    """An archive expects every object of a study to repeat these exactly as the camera wrote them.

    So the report joins a study only while the record has not been corrected away from it.
    """
    person = exam.person
    own = (photograph.evidence.tags for photograph in exam.photographs)
    fitting = (t for t in own if t.patient == person.id and not contradict(person, person_in(t)))
    tags = next((t for t in fitting if t.study_uid), None)
    known = person_in(tags) if tags else person
    study = tags or Tags(study_uid=uid.generate_uid(prefix=None))
    optional = {"IssuerOfPatientID": known.issuer, **study.study}
    return {
        **dict.fromkeys(_REQUIRED_IF_BLANK, ""),
        "PatientID": person.id,
        "PatientName": known.name.replace(", ", "^", 1)[:_LONGEST_ID],
        "PatientBirthDate": known.birth_date.replace("-", ""),
        "PatientSex": known.sex,
        "StudyInstanceUID": study.study_uid,
        "StudyDate": "" if study.study else exam.day.replace("-", ""),
        **{keyword: value for keyword, value in optional.items() if value},
    }
