"""The public sets' own label files, recognised by their headers and their files' names."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from fundusdesk.models.card import FINDINGS
from fundusdesk_trainer.data.columns import Columns
from fundusdesk_trainer.data.odir import odir_eyes
from fundusdesk_trainer.data.tables import UNNAMED, LabelTable, Row
from fundusdesk_trainer.data.vocabulary import as_answer, slug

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
    credit: str
    terms: str
    needs: Mapping[str, str]
    """The columns that mark it, as slugs, each with its name in COLUMNS, or blank."""
    may_have: Mapping[str, str]
    rules: Callable[[Row], Iterable[Row]] = lambda _: [{}]
    """What a row gives that is more than a renamed column: once for each of its photographs."""
    files: str = ".*"
    """How its photographs are named, where other sets have the same header."""
    split_by_file: bool = False

    @property
    def roles(self) -> dict[str, str]:
        return {**self.needs, **self.may_have}

    def translate(self, row: Row) -> Iterator[Row]:
        renamed: Row = {}
        for theirs, ours in self.roles.items():
            # Of several columns for one finding, any yes is enough.
            if ours and row.get(theirs) and (ours not in renamed or as_answer(row[theirs])):
                renamed[ours] = row[theirs]
        return (renamed | more for more in self.rules(row))


def _each(role: str, columns: str) -> dict[str, str]:
    return dict.fromkeys(columns.split(), role)


def _deepdrid(row: Row) -> Iterator[Row]:
    good, clarity = slug(row["overall_quality"]), slug(row.get("clarity", ""))
    clear = int(clarity) if clarity.isdigit() else 5
    sure = (good == "1" and clear >= 6) or (good == "0" and clear <= 4)
    yield {"gradable": good if sure else ""}


def _brset(row: Row) -> Iterator[Row]:
    yield {"eye": {"1": "right", "2": "left"}.get(slug(row["exam_eye"]), "")}


_RFMID = {
    "armd": "amd",
    "mya": "myopia",
    "ode": "disc_swelling",
    **_each("occlusion", "brvo crvo brao crao"),
    **_each("macular", "erm csr mhl ms odpm"),
    # Haze is not a diagnosis of cataract, nor cupping (odc) one of glaucoma.
    **_each("other", "mh dn tsln ls odc tv ah odp st aion pt rt rs crs edn rpec rp cws cb prh"),
    **_each("other", "mnf hr td cme ptcr cf vh mca vs plq hped cl other"),
}


def _rfmid(row: Row) -> Iterator[Row]:
    """An eye at risk is never left looking healthy, whichever of the 45 columns are there."""
    present = {ours for theirs, ours in _RFMID.items() if as_answer(row.get(theirs, ""))}
    unnamed = as_answer(row["disease_risk"]) and not (present or as_answer(row["dr"]))
    yield {"other": "1" if unnamed or "other" in present else "0"}


def _ddr(image: str, grade: str) -> NativeFormat:
    """Its grade 5 is ungradable."""
    return NativeFormat(
        "ddr",
        "DDR (Li et al.)",
        "see its publisher",
        {image: "image", grade: "grade"},
        {},
        lambda row: [{"grade": "", "gradable": "0"} if row[grade] == "5" else {"gradable": "1"}],
        files=r"(007-\d{4}-\d{3}|20\d{15})\b.*",
        split_by_file=True,
    )


def _messidor(image: str, grade: str) -> NativeFormat:
    return NativeFormat(
        "messidor2",
        "Messidor-2, the Messidor programme partners and LaTIM; grades by Krause et al.",
        "see its publisher",
        {image: "image", grade: "grade", "adjudicated_gradable": "gradable"},
        {},
    )


def _refuge(glaucoma: str) -> NativeFormat:
    needs = {"imgname": "image", slug(glaucoma): "glaucoma", "fovea_x": ""}
    return NativeFormat("refuge", "REFUGE (Orlando et al.)", "see its publisher", needs, {})


# A set is listed twice where its parts, or its mirrors, name their columns differently.
FORMATS = (
    _messidor("id_code", "diagnosis"),
    _messidor("image_id", "adjudicated_dr_grade"),
    _ddr(slug(f"{UNNAMED}1"), slug(f"{UNNAMED}2")),
    _ddr("id_code", "diagnosis"),
    _refuge("Label(Glaucoma=1)"),
    _refuge("Glaucoma Label"),
    NativeFormat(
        "aptos",
        "APTOS 2019, Aravind Eye Hospital",
        "non-commercial, no redistribution",
        {"id_code": "image", "diagnosis": "grade"},
        {},
        files=r"[0-9a-f]{12}\b.*",
    ),
    NativeFormat(
        "eyepacs",
        "EyePACS 2015; quality labels from EyeQ (Fu et al.)",
        "no redistribution",
        {"image": "image", "level": "grade"},
        {},
        files=r"\d+_(left|right)\b.*",
    ),
    NativeFormat(
        "idrid",
        "IDRiD (Porwal et al.)",
        "CC BY 4.0",
        {"image_name": "image", "retinopathy_grade": "grade"},
        {},
        files="IDRiD_.*",
    ),
    NativeFormat(
        "deepdrid",
        "DeepDRiD",
        "CC BY-SA 4.0",
        {"patient_id": "patient", "image_id": "image", "overall_quality": "gradable"}
        | _each("grade", "left_eye_dr_level right_eye_dr_level"),
        {"clarity": "gradable"},
        _deepdrid,
    ),
    NativeFormat(
        "odir",
        "ODIR-5K, Peking University and Shanggong Medical",
        "none found",
        {"id": "patient"}
        | _each("image", "left_fundus right_fundus")
        | _each("label", "left_diagnostic_keywords right_diagnostic_keywords"),
        {},
        lambda row: ({"label": ""} | eye for eye in odir_eyes(row)),
    ),
    NativeFormat(
        "brset",
        "BRSET (Nakayama et al.), on PhysioNet",
        "see its publisher",
        {"image_id": "image", "patient_id": "patient", "exam_eye": "eye", "dr_icdr": "grade"},
        {
            "diabetic_retinopathy": "dr",
            "macular_edema": "oedema",
            "amd": "amd",
            "vascular_occlusion": "occlusion",
            "hypertensive_retinopathy": "hypertension",
            "retinal_detachment": "detachment",
            "myopic_fundus": "myopia",
            **_each("other", "scar nevus drusens hemorrhage increased_cup_disc"),
            **_each("other", "other other_abnormalities"),
        },
        _brset,
    ),
    NativeFormat(
        "mbrset",
        "mBRSET, on PhysioNet",
        "see its publisher",
        {"file": "image", "patient": "patient", "laterality": "eye", "final_icdr": "grade"},
        {"final_edema": "oedema", "final_quality": "gradable"},
    ),
    NativeFormat(
        "rfmid",
        "RFMiD (Pachade et al.)",
        "see its publisher",
        {"id": "image", "disease_risk": "other", "dr": "dr"},
        _RFMID,
        _rfmid,
        split_by_file=True,
    ),
)
CREDITS = {native.name: (native.credit, native.terms) for native in FORMATS} | {
    "origa": ("ORIGA, Singapore Eye Research Institute", "academic research only"),
    "vietai": ("VietAI's retinal disease competition", "not read"),
    "jsiec": ("Joint Shantou International Eye Centre (Cen et al.)", "none found"),
    "airogs": ("EyePACS AIROGS", "none found"),
    "drishti": ("Drishti-GS (Sivaswamy et al.)", "none found"),
    "idrid-healthy": ("IDRiD (Porwal et al.)", "CC BY 4.0"),
    "heimed": ("HEI-MED (Giancardo et al.)", "non-commercial research"),
    "acrima": ("ACRIMA, FISABIO, Valencia", "not read"),
}


def recognise(table: LabelTable) -> NativeFormat | None:
    """Someone's own photographs under a set's header are read alike, with no name or credit.
    A table to which patients, splits or sources were added is read as any other."""
    header = {slug(name) for name in table.header}
    fitting = [
        native
        for native in FORMATS
        if native.needs.keys() <= header
        and not (header - native.needs.keys()) & {"split", "patient", "source"}
    ]
    for native in fitting:
        names = [row.get("image", "") for _, row in islice(translated_rows(table, native), 50)]
        if 2 * sum(bool(re.fullmatch(native.files, name)) for name in names) > len(names):
            return native
    plain = (native for native in fitting if native.name != "ddr")
    return next((replace(native, name="", credit="") for native in plain), None)


def translated_rows(table: LabelTable, native: NativeFormat) -> Iterator[tuple[int, Row]]:
    for number, row in table.rows.items():
        for translated in native.translate({slug(name): cell for name, cell in row.items()}):
            yield number, translated
