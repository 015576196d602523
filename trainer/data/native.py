"""The public sets' own label files, recognised by their headers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fundusdesk.models.card import FINDINGS
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.tables import LabelTable
from fundusdesk_trainer.data.vocabulary import NORMAL, ODIR_CLASSES, slug

Row = dict[str, str]

COLUMNS = Columns(
    image="image",
    grade="grade",
    patient="patient",
    eye="eye",
    findings=("dr", *FINDINGS, "gradable"),
)
"""The names that every native file is translated to. Only ODIR adds a `label`."""


@dataclass(frozen=True)
class NativeFormat:
    name: str
    header: set[str]
    translate: Callable[[Row], Iterator[Row]]
    credit: str
    terms: str


def _graded(image: str, grade: str, **more: str) -> Callable[[Row], Iterator[Row]]:
    columns = {"image": image, "grade": grade, **more}
    return lambda row: iter([{ours: row[theirs] for ours, theirs in columns.items()}])


def _deepdrid(row: Row) -> Iterator[Row]:
    good, clarity = slug(row["overall_quality"]), slug(row.get("clarity", ""))
    clear = int(clarity) if clarity.isdigit() else 5
    yield {
        "image": row["image_id"],
        "patient": row["patient_id"],
        "grade": row["left_eye_dr_level"] or row["right_eye_dr_level"],
        "gradable": "1"
        if good == "1" and clear >= 6
        else "0"
        if good == "0" and clear <= 4
        else "",
    }


# The first match wins, so `nonproliferative` grades come before `proliferative`.
_ODIR_GRADES = {
    "mild non": "1",
    "moderate non": "2",
    "severe non": "3",
    "proliferative diabetic": "4",
}
_ODIR_FINDINGS = {
    "glaucoma": "glaucoma",
    "cataract": "cataract",
    "amd": "age-related macular degeneration",
    "hypertension": "hypertensive retinopathy",
    "myopia": "myopi",
}
_ODIR_KINDS_OF_OTHER = {
    "occlusion": "occlusion",
    "detachment": "retinal detachment",
    "disc_swelling": "optic disc edema",
    "macular": "macular epiretinal|over the macula|^maculopathy|macular hole|central serous",
}
_ODIR_NOT_DISEASE = re.compile(
    "normal fundus|lens dust|low image quality|image offset|photographically invisible"
    "|anterior segment image|no fundus image"
)


def _odir(row: Row) -> Iterator[Row]:
    """Each eye by its own keywords: the N to O columns are the patient's, not the eye's."""
    for side in ("left", "right"):
        image = row[f"{side}_fundus"]
        if row.get("filename", image) != image:  # the mirrored file has a row for each eye
            continue
        text = row[f"{side}_diagnostic_keywords"].lower()
        keywords = [word.strip() for word in re.split("[,，]", text) if word.strip()]
        diseases = [word for word in keywords if not _ODIR_NOT_DISEASE.search(word)]
        translated = {"image": image, "patient": row["id"], "eye": side}
        if diseases or "normal fundus" in keywords:
            translated |= _odir_labels(diseases)
        yield translated


def _odir_labels(diseases: list[str]) -> Row:
    labels = dict.fromkeys(["dr", "grade", *FINDINGS], "0")
    for disease in diseases:
        grade = next((grade for words, grade in _ODIR_GRADES.items() if words in disease), "")
        finding = next(
            (name for name, words in _ODIR_FINDINGS.items() if words in disease), "other"
        )
        if grade or "diabetic retinopathy" in disease:
            finding = "dr"
            labels["grade"] = grade
        kinds = [name for name, words in _ODIR_KINDS_OF_OTHER.items() if re.search(words, disease)]
        labels |= dict.fromkeys([finding, *kinds], "" if "suspected" in disease else "1")
        labels["oedema"] = ""  # its graders did not name it
    if labels["dr"] == "":
        labels["grade"] = ""
    present = [name for name in ODIR_CLASSES.values() if labels.get(name) == "1"]
    return labels | {"label": present[0] if len(present) == 1 else "" if diseases else NORMAL}


def _messidor(image: str, grade: str) -> NativeFormat:
    """Its publishers and its mirrors name these two columns differently."""
    return NativeFormat(
        "messidor2",
        {image, grade, "adjudicated_gradable"},
        _graded(image, grade, gradable="adjudicated_gradable"),
        "Messidor-2, the Messidor programme partners and LaTIM; grades by Krause et al.",
        "see its publisher",
    )


FORMATS = (
    _messidor("id_code", "diagnosis"),
    _messidor("image_id", "adjudicated_dr_grade"),
    NativeFormat(
        "aptos",
        {"id_code", "diagnosis"},
        _graded("id_code", "diagnosis"),
        "APTOS 2019, Aravind Eye Hospital",
        "non-commercial, no redistribution",
    ),
    NativeFormat(
        "eyepacs",
        {"image", "level"},
        _graded("image", "level"),
        "EyePACS 2015; quality labels from EyeQ (Fu et al.)",
        "no redistribution",
    ),
    NativeFormat(
        "idrid",
        {"image_name", "retinopathy_grade"},
        _graded("image_name", "retinopathy_grade"),
        "IDRiD (Porwal et al.)",
        "CC BY 4.0",
    ),
    NativeFormat(
        "deepdrid",
        {"patient_id", "image_id", "overall_quality", "left_eye_dr_level", "right_eye_dr_level"},
        _deepdrid,
        "DeepDRiD",
        "CC BY-SA 4.0",
    ),
    NativeFormat(
        "odir",
        {
            "id",
            "left_fundus",
            "right_fundus",
            "left_diagnostic_keywords",
            "right_diagnostic_keywords",
        },
        _odir,
        "ODIR-5K, Peking University and Shanggong Medical",
        "none found",
    ),
)
CREDITS = {native.name: (native.credit, native.terms) for native in FORMATS} | {
    "origa": ("ORIGA, Singapore Eye Research Institute", "academic research only"),
    "vietai": ("VietAI's retinal disease competition", "not read"),
    "jsiec": ("Joint Shantou International Eye Centre (Cen et al.)", "none found"),
    "airogs": ("EyePACS AIROGS", "none found"),
    "drishti": ("Drishti-GS (Sivaswamy et al.)", "none found"),
}


def recognise(table: LabelTable) -> NativeFormat | None:
    """A table to which someone added patients or splits is read as any other."""
    header = {slug(name) for name in table.header}
    if header & {"split", "patient", "source"}:
        return None
    return next((native for native in FORMATS if native.header <= header), None)


def translated_rows(table: LabelTable, native: NativeFormat) -> Iterator[tuple[int, Row]]:
    for number, row in table.rows.items():
        for translated in native.translate({slug(name): cell for name, cell in row.items()}):
            yield number, translated
