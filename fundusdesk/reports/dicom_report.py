"""Wrap a report as a DICOM Encapsulated PDF in the patient's study."""

import io
from datetime import datetime

from pydicom import Dataset, FileMetaDataset, uid

from fundusdesk import __version__
from fundusdesk.clinic.exams import Exam
from fundusdesk.errors import UserError

_LONGEST_ID = 64


def encapsulate(exam: Exam, pdf: bytes) -> bytes:
    """An exam that came without DICOM files gets a new study."""
    person = exam.person
    if len(person.patient) > _LONGEST_ID or "\\" in person.patient + person.name:
        raise UserError(f"DICOM allows an id of {_LONGEST_ID} characters, and no backslash.")
    made = datetime.now()
    report = Dataset()
    report.SpecificCharacterSet = "ISO_IR 192"
    report.SOPClassUID = uid.EncapsulatedPDFStorage
    report.SOPInstanceUID = uid.generate_uid(prefix=None)
    report.PatientID = person.patient
    report.PatientName = person.name.replace(", ", "^", 1)[:_LONGEST_ID]
    report.PatientBirthDate = person.birth_date.replace("-", "")
    tags = (photograph.outcome.tags for photograph in exam.photographs)
    if issuer := next((t.issuer for t in tags if t.patient == person.patient), ""):
        report.IssuerOfPatientID = issuer
    report.StudyInstanceUID = exam.study_uid or uid.generate_uid(prefix=None)
    report.StudyDate = exam.day.replace("-", "")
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
    report.VerificationFlag = "VERIFIED" if exam.confirmed else "UNVERIFIED"
    report.MIMETypeOfEncapsulatedDocument = "application/pdf"
    report.EncapsulatedDocument = pdf + b"\0" * (len(pdf) % 2)
    report.EncapsulatedDocumentLength = len(pdf)
    report.ConceptNameCodeSequence = []
    # The standard wants these present even when they are not known.
    for keyword in (
        "PatientSex",
        "StudyTime",
        "StudyID",
        "AccessionNumber",
        "ReferringPhysicianName",
        "AcquisitionDateTime",
    ):
        setattr(report, keyword, "")
    report.file_meta = FileMetaDataset()
    report.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file = io.BytesIO()
    report.save_as(file, enforce_file_format=True)
    return file.getvalue()
