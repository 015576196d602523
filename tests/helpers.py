import csv
import io
import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from fundusdesk.analysis.batch import Screened
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.results import Analysis, ModelUsed, Scores
from fundusdesk.analysis.rules import Rules
from fundusdesk.analysis.verdict import decide
from fundusdesk.clinic.opinions import Role
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.tags import Tags
from fundusdesk.intake.importing import Intake
from fundusdesk.intake.names import NameReader
from fundusdesk.intake.naming import NamingRule
from fundusdesk.models.card import FINDINGS, Output
from fundusdesk.models.catalogue import find_model
from fundusdesk.progress import finish
from fundusdesk.services import grading, screening
from fundusdesk.storage.listing import Query, list_ids
from fundusdesk.storage.settings import UserSettings

# The default model's outputs at thresholds of their own, so that no test moves with a new bundle.
_OUTPUTS = dict.fromkeys([*find_model("eff").card.output_names, *FINDINGS])
_THRESHOLDS = {"referable": 0.25, "proliferative": 0.2}
RULES = Rules(
    {
        name: Output(name=name, threshold=_THRESHOLDS.get(name, 0.4), confident=0.8)
        for name in _OUTPUTS
    },
    FINDINGS,
)
MODEL = ModelUsed("eff", "0" * 16, RULES)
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


def run(path, script):
    """Of SQL."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def screened(screener, content):
    content = content if isinstance(content, bytes) else encoded(content, "BMP")
    return screener.screen(field_for(content, screener.model.card.preprocessing))


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def analysis(faults=(), tags=None, disc_only=False, model=MODEL, **probabilities):
    """A made-up one: healthy, but for the probabilities that are given."""
    probabilities = CLEAR | probabilities
    verdict = decide(probabilities, faults, RULES, disc_only=disc_only)
    stages = {"scores": Scores(digest=model.digest, probabilities=probabilities)}
    return Analysis(verdict, model, stages, tags or Tags())


def file_away(store, root, analyses, rule=None, seat=None):
    """One import of made-up analyses, by file name. Files that are not there yet are made."""
    intake = Intake(store, NameReader({}, rule and NamingRule.parse(rule)))
    photographs = []
    for name, its in analyses.items():
        path = root / name
        if not path.exists():
            write(path, os.fsencode(f"{path} {intake.import_id}"))
        screened = Screened(ImageFile(path, root), content_id(path.read_bytes()), its)
        photographs.append(intake.add(screened, seat))
    return photographs


def screen(store, screeners, *paths, rule=None, events=None, **settings):
    """One import through the real model. Returns its photographs."""
    rule, settings = rule and NamingRule.parse(rule), UserSettings(device="cpu", **settings)
    work = screening.screen(store, settings, screeners, paths, rule)
    done = finish(work, None if events is None else events.append)
    return list(store.photographs(list_ids(store, Query(imports=(done.import_id,)))))


def all_photographs(store):
    return list(store.photographs(list_ids(store, Query())))


def all_exams(store):
    return list(store.exams(list_ids(store, Query("exams"))))


def save_review(records, photograph, review, who):
    """Make this the photograph's first review. One that someone else has since saved is kept."""
    exam = grading.exam_of(records, photograph)
    reviewed = replace(photograph, opinions=photograph.opinions.with_review(Role.FIRST, review))
    own = tuple(reviewed if other.id == photograph.id else other for other in exam.photographs)
    grading.save(records, exam, replace(exam, photographs=own), who)
