"""The many ways in which people write classes, grades, answers and splits."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from string import ascii_lowercase

from fundusdesk.models.card import FINDINGS, GRADABLE, RESERVED_NAMES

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
DISEASES = ("dr", "referable", *FINDINGS)

_SPELLINGS = {
    NORMAL: "healthy normal_fundus normals no_disease normal_control",
    NO_DR: "no_apparent_retinopathy",
    "mild_dr": "mild mild_npdr",
    "moderate_dr": "moderate moderate_npdr",
    "severe_dr": "severe severe_npdr",
    "proliferative_dr": "proliferative proliferate_dr pro_dr pdr",
    "dr": "diabetic_retinopathy diabetes diabetic retinopathy has_dr any_dr",
    "referable": "referable_dr rdr",
    "glaucoma": "glaucomatous gon glaucomatous_optic_neuropathy",
    "cataract": "cataracts",
    "amd": "armd age_related_macular_degeneration macular_degeneration ageing_degeneration",
    "hypertension": "hypertensive hypertensive_retinopathy",
    "myopia": "pathological_myopia pathologic_myopia myopic_fundus",
    "other": "others other_disease other_diseases other_abnormalities",
    "oedema": "edema dme dmo macular_oedema macular_edema diabetic_macular_edema",
    "occlusion": "rvo retinal_vein_occlusion retinal_vascular_occlusion vascular_occlusion",
    "detachment": "retinal_detachment",
    "disc_swelling": "disc_edema disc_oedema papilledema papilloedema",
    "gradable": "gradeable",
}
_CANONICAL = {
    word.replace("_", ""): name
    for name, words in _SPELLINGS.items()
    for word in [name, *words.split()]
}
_SIGNED = re.compile(r"(.+)_(?:(plus|pos|positive|present)|minus|neg|negative|absent)(?:_ve)?")
_NEGATED = re.compile(r"(?:no|non|not|without)_(.+)|non?(glaucoma|dr)")
# In a column's name, such as `Label(Glaucoma=1)` or `final_edema`, these say nothing.
_FILLERS = re.compile(
    r"\b(label|has|is|final|adjudicated|diagnosis|status|presence|of"
    r"|(yes|1) (no|0)|equals sign 1)\b"
)
_ANSWERS = {
    **dict.fromkeys(["1", "yes", "y", "true", "positive", "pos", "present", "plus_ve"], 1),
    **dict.fromkeys(["0", "no", "n", "false", "negative", "neg", "absent", "minus_ve"], 0),
}
_SPLITS = {
    **dict.fromkeys(["train", "training", "train_set", "training_set"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "val_set", "validation_set"], "val"),
    **dict.fromkeys(["test", "testing", "test_set", "testing_set"], "test"),
}
_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-", "–", "—"}


@lru_cache(4096)  # a table repeats a few words in every row
def slug(text: str) -> str:
    """`Diabetic Retinopathy ` gives `diabetic_retinopathy`, and `2.0` gives `2`.

    Signs become words, since they may be all that tells two classes apart: `GON+` and `GON-`.
    """
    text = unicodedata.normalize("NFKC", text).strip().casefold()
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", text)
    text = re.sub(r"^[-−–](?=\d)|[-−–](?=ve\b|[)\] ]*$)", " minus ", text)
    text = re.sub(r"(?<=\w)\+(?!ve\b)(?=\w)", " ", text).replace("+", " plus ")
    return "_".join("".join(map(_spelt, text)).split())


def _spelt(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LMN":  # not \w, which would drop the vowel marks of Indic scripts
        return character
    if category in ("Sm", "So"):
        return f" {unicodedata.name(character, '').lower().replace('-', ' ')} "
    return " "


@lru_cache(4096)
def canonical(text: str) -> str:
    """One name for a disease or grade, however a source spells or numbers it.

    The lack of a disease is `no_` and its name.
    """
    name = slug(text)
    bare = re.sub(r"^\d+_", "", name)
    if known := _CANONICAL.get(bare.replace("_", "")):
        return known
    if negated := _NEGATED.fullmatch(bare):
        return f"no_{canonical(negated[1] or negated[2])}"
    # `2+` and `DR++` are degrees, not a yes.
    if (signed := _SIGNED.fullmatch(name)) and not re.search(r"^\d+$|_(plus|minus)$", signed[1]):
        return ("" if signed[2] else "no_") + canonical(signed[1])
    return name


def lack_of(name: str) -> str:
    """The disease that a class such as `no_glaucoma` is without, or blank."""
    return name.removeprefix("no_") if name.startswith("no_") else ""


@lru_cache(4096)
def finding_of(column: str) -> str:
    """What a column of yes and no is about."""
    bare = canonical(_FILLERS.sub("", slug(column).replace("_", " ")))
    return bare if bare in (*DISEASES, GRADABLE) else canonical(column)


def without_sort_letters(classes: Iterable[str]) -> dict[str, str]:
    """Some sets order their classes by a first letter: `anodr`, `bmilddr`, `cmoderatedr`."""
    names = sorted(set(classes), key=str.casefold)
    letters = "".join(name[:1] for name in names).casefold()
    lettered = len(names) > 1 and ascii_lowercase.startswith(letters)
    if lettered and canonical(names[0][1:]) in (NORMAL, NO_DR):
        return {name: name[1:] for name in names}
    return {}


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


def split_named_in(file_stem: str) -> str:
    """`RFMiD_Validation_Labels` holds `val`."""
    named = set(filter(None, map(as_split, slug(file_stem).split("_"))))
    return named.pop() if len(named) == 1 else ""
