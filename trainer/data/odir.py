"""ODIR's labels, by rule from each eye's diagnostic keywords."""

import re
from collections.abc import Iterator

from fundusdesk.models.card import FINDINGS
from fundusdesk_trainer.data.tables import Row
from fundusdesk_trainer.data.vocabulary import NORMAL, ODIR_CLASSES

# The first match wins, so `nonproliferative` grades come before `proliferative`.
_GRADES = {
    "mild non": "1",
    "moderate non": "2",
    "severe non": "3",
    "proliferative diabetic": "4",
}
_FINDINGS = {
    "glaucoma": "glaucoma",
    "cataract": "cataract",
    "amd": "age-related macular degeneration",
    "hypertension": "hypertensive retinopathy",
    "myopia": "myopi",
}
_KINDS_OF_OTHER = {
    "occlusion": "occlusion",
    "detachment": "retinal detachment",
    "disc_swelling": "optic disc edema",
    "macular": "macular epiretinal|over the macula|^maculopathy|macular hole|central serous",
}
_NOT_DISEASE = re.compile(
    "normal fundus|lens dust|low image quality|image offset|photographically invisible"
    "|anterior segment image|no fundus image"
)


def odir_eyes(row: Row) -> Iterator[Row]:
    """Each eye by its own keywords: the N to O columns are the patient's, not the eye's."""
    for side in ("left", "right"):
        image = row[f"{side}_fundus"]
        if row.get("filename", image) != image:  # the mirrored file has a row for each eye
            continue
        text = row[f"{side}_diagnostic_keywords"].lower()
        keywords = [word.strip() for word in re.split("[,，]", text) if word.strip()]
        diseases = [word for word in keywords if not _NOT_DISEASE.search(word)]
        translated = {"image": image, "patient": row["id"], "eye": side}
        if diseases or "normal fundus" in keywords:
            translated |= _labels(diseases)
        yield translated


def _labels(diseases: list[str]) -> Row:
    labels = dict.fromkeys(["dr", "grade", *FINDINGS], "0")
    for disease in diseases:
        grade = next((grade for words, grade in _GRADES.items() if words in disease), "")
        finding = next((name for name, words in _FINDINGS.items() if words in disease), "other")
        if grade or "diabetic retinopathy" in disease:
            finding = "dr"
            labels["grade"] = grade
        kinds = [name for name, words in _KINDS_OF_OTHER.items() if re.search(words, disease)]
        labels |= dict.fromkeys([finding, *kinds], "" if "suspected" in disease else "1")
        labels["oedema"] = ""  # its graders did not name it
    if labels["dr"] == "":
        labels["grade"] = ""
    present = [name for name in ODIR_CLASSES.values() if labels.get(name) == "1"]
    return labels | {"label": present[0] if len(present) == 1 else "" if diseases else NORMAL}
