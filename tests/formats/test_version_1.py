"""What users stored must open in every later release. These files are never regenerated."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from helpers import all_exams

from fundusdesk.clinic.patients import Person
from fundusdesk.folders import data_folder
from fundusdesk.intake.names import rule_of
from fundusdesk.models.catalogue import find_model
from fundusdesk.models.model_file import ModelFile
from fundusdesk.services.thresholds import clinics_threshold, lapsed_notice
from fundusdesk.storage.history import history_of
from fundusdesk.storage.settings import Clinic, UserSettings
from fundusdesk.storage.store import STORE_FILE, Store
from fundusdesk_trainer.training.settings import RunSettings

FILES = Path(__file__).with_name("version_1")


def test_the_store(tmp_path):
    with closing(sqlite3.connect(tmp_path / STORE_FILE)) as connection:
        connection.executescript((FILES / "records.sql").read_text("utf-8"))
    with Store(tmp_path) as store:
        (exam,) = all_exams(store)
        (photograph,) = exam.photographs
        assert (exam.person, exam.day, exam.result) == (
            Person("007", "Sample", "1961-04-27"),
            "2024-03-01",
            "refer",
        )
        assert (
            photograph.analysis.verdict.grade,
            photograph.verdict.grade,
            photograph.review.note,
        ) == (2, 3, "A note")
        assert store.heat(photograph)["referable"].levels.tolist() == [[0, 9], [200, 0]]
        assert [change.who for change in history_of(store, photograph)] == ["nurse", "grader"]
        assert (Clinic.load(store).logo, Clinic.load(store).advice_for("refer")) == (
            b"logo",
            "Ring us.",
        )


def test_a_model_file():
    model = ModelFile.open(FILES / "model.safetensors")
    assert model.card.outputs[0].threshold == 0.3
    assert model.network()(torch.full((1, 3, 64, 64), 0.5)).item() == pytest.approx(
        0.0388, abs=1e-4
    )


def test_settings():
    shutil.copy(FILES / "user.json", data_folder() / "settings.json")
    user = UserSettings.load()
    assert (user.theme, user.device) == ("dark", "auto")
    assert rule_of(user.naming, Path("/photographs")).kind == "folder"
    assert RunSettings.load(FILES / "run.json").recipe.cached_features


@pytest.mark.parametrize(
    ("name", "digest"),
    [("eff", "041aefbe32aad513"), ("den", "012b7b95a44d4b2d"), ("eff+den", "45a8ef8908cea01c")],
)
def test_a_clinics_threshold_for_a_released_model_applies_or_the_clinic_is_told(
    name, digest, store
):
    """0.2.0 filed them under the digests of 0.1.0 too."""
    Clinic(referral_thresholds={digest: 0.1}).save(store, "grader")
    applied = clinics_threshold(store, find_model(name))
    assert (applied, bool(lapsed_notice(store))) in ((0.1, False), (None, True))
