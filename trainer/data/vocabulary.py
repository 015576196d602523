"""The many ways in which people write classes, grades, answers and splits."""

import re
import unicodedata
from functools import lru_cache

from fundusdesk.models.card import RESERVED_NAMES

NORMAL = "normal"
NO_DR = "no_dr"
GRADE_CLASSES = (NO_DR, "mild_dr", "moderate_dr", "severe_dr", "proliferative_dr")
ODIR_CLASSES = dict(
    zip(
        "NDGCAHMO",
        (NORMAL, "dr", "glaucoma", "cataract", "amd", "hypertension", "myopia", "other"),
        strict=True,
    )
)

_SPELLINGS = {
    NORMAL: "healthy normal_fundus normals no_disease",
    NO_DR: "nodr non_dr not_dr no_diabetic_retinopathy no_apparent_retinopathy",
    "mild_dr": "mild mild_npdr",
    "moderate_dr": "moderate moderate_npdr",
    "severe_dr": "severe severe_npdr",
    "proliferative_dr": "proliferative proliferate_dr pdr",
    "dr": "diabetic_retinopathy diabetes diabetic retinopathy has_dr any_dr",
    "referable": "referable_dr rdr",
    "glaucoma": "glaucomatous",
    "cataract": "cataracts",
    "amd": "armd age_related_macular_degeneration macular_degeneration ageing_degeneration",
    "hypertension": "hypertensive hypertensive_retinopathy",
    "myopia": "pathological_myopia pathologic_myopia",
    "other": "others other_disease other_diseases",
    "oedema": "edema dme dmo macular_oedema macular_edema diabetic_macular_edema",
    "occlusion": "rvo retinal_vein_occlusion retinal_vascular_occlusion",
    "detachment": "retinal_detachment",
    "disc_swelling": "disc_edema disc_oedema papilledema papilloedema",
    "gradable": "gradeable",
}
_CANONICAL = {word: name for name, words in _SPELLINGS.items() for word in [name, *words.split()]}
_ANSWERS = dict.fromkeys(["1", "yes", "y", "true", "positive", "present"], 1) | dict.fromkeys(
    ["0", "no", "n", "false", "negative", "absent"], 0
)
_SPLITS = {
    **dict.fromkeys(["train", "training", "train_set", "training_set"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "val_set", "validation_set"], "val"),
    **dict.fromkeys(["test", "testing", "test_set", "testing_set"], "test"),
}
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-", "–", "—"}


@lru_cache(4096)  # a table repeats a few words in every row
def slug(text: str) -> str:
    """`Diabetic Retinopathy ` gives `diabetic_retinopathy`, and `2.0` gives `2`."""
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    text = re.sub(r"^[-−](?=\d)", "minus ", re.sub(r"^(\d+)[.,]0+$", r"\1", text))
    # Not \W, which would also drop the vowel marks of Indic scripts.
    return "_".join(
        "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    )


@lru_cache(4096)
def canonical(text: str) -> str:
    """One name for a disease or grade, however a source spells or numbers it."""
    name = slug(text)
    return _CANONICAL.get(re.sub(r"^\d+_", "", name), name)


def class_name(text: str) -> str:
    name = "" if is_unknown(text) else canonical(text)
    return f"{name}_class" if name in RESERVED_NAMES else name


def is_unknown(text: str) -> bool:
    return text.strip().casefold() in _UNKNOWN


def as_answer(text: str) -> int | None:
    return _ANSWERS.get(slug(text))


def as_grade(text: str) -> int | None:
    name = canonical(text)
    if match := re.fullmatch(r"(?:grade_?|level_?)?0?([0-4])", name):
        return int(match[1])
    if name in (NORMAL, "none"):
        return 0
    return GRADE_CLASSES.index(name) if name in GRADE_CLASSES else None


def as_split(text: str) -> str | None:
    return _SPLITS.get(slug(text))
