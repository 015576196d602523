import csv
import io
from pathlib import Path

import numpy as np
from PIL import Image

from fundusdesk.analysis.batch import Screened
from fundusdesk.analysis.outcome import Judge, Outcome
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.verdict import Rules, decide
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.naming import NamingRule
from fundusdesk.models.catalogue import find_model
from fundusdesk.storage.listing import Query, list_ids

RULES = Rules.of(find_model("eff").card)
JUDGE = Judge("eff", "0" * 16, RULES)
CLEAR = dict.fromkeys(RULES.outputs, 0.001) | {"gradable": 0.99, "right_eye": 0.5}


def encoded(picture, kind="JPEG", **options):
    image = (
        picture
        if isinstance(picture, Image.Image)
        else Image.fromarray(np.ascontiguousarray(picture))
    )
    image.save(
        file := io.BytesIO(),
        kind,
        **({"quality": 95} if kind in ("JPEG", "WEBP") else {}) | options,
    )
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else encoded(content))
    return path


def screened(screener, content):
    content = content if isinstance(content, bytes) else encoded(content, "BMP")
    return screener.screen(field_for(content, screener.model.card.preprocessing))


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def outcome(faults=(), tags=None, **probabilities):
    probabilities = CLEAR | probabilities
    return Outcome(decide(probabilities, faults, RULES), JUDGE, probabilities, tags=tags or Tags())


def file_away(store, root, outcomes, rule="usual"):
    """One import of made-up outcomes, by file name. Files that are not there yet are made."""
    intake = Intake(store, NamingRule.parse(rule))
    photographs = []
    for name, its in outcomes.items():
        path = root / name
        if not path.exists():
            write(path, f"{path} {intake.import_id}".encode())
        photographs.append(
            intake.add(Screened(ImageFile(path, root), content_id(path.read_bytes()), its))
        )
    return photographs


def all_photographs(store):
    return list(store.photographs(list_ids(store, Query())))


def all_exams(store):
    return list(store.exams(list_ids(store, Query("exams"))))
