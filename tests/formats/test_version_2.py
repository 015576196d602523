"""What users stored must open in every later release. This file is never regenerated."""

from pathlib import Path

from helpers import all_exams, all_photographs, run

from fundusdesk.clinic.patients import Person
from fundusdesk.storage.history import history_of
from fundusdesk.storage.listing import count_tray
from fundusdesk.storage.settings import Clinic
from fundusdesk.storage.store import STORE_FILE, Store

SCRIPT = Path(__file__).with_name("version_2") / "records.sql"


def test_the_store(tmp_path):
    run(tmp_path / STORE_FILE, SCRIPT.read_text("utf-8"))
    with Store(tmp_path) as store:
        assert [(exam.person, exam.day, exam.result) for exam in all_exams(store)] == [
            (Person("007", "Sample, Sam", "1961-04-27", "F"), "2024-03-01", "refer"),
            (Person("2"), "2024-03-01", "ungradable"),
            (Person("S1", "Seated, Sue"), "2024-03-01", "ungradable"),
        ]
        renamed, tagged, seated, given = sorted(all_photographs(store), key=lambda p: p.id)
        assert [p.conflict.rival.person.id for p in (renamed, seated)] == ["1", "9"]
        assert (count_tray(store).in_doubt, given.eye, given.verdict.disc_only) == (2, "R", True)
        assert (tagged.verdict.grade, tagged.verdict.findings) == (3, ("oedema",))
        assert tagged.evidence.tags.study["AccessionNumber"] == "A1"
        stages = store.recall(tagged.content_id).stages
        assert set(stages) == {"quality", "landmarks", "dust", "scores", "heat"}
        assert store.heat(tagged)["referable"].levels.any()
        assert [[c.action for c in history_of(store, p)[1:]] for p in (renamed, tagged, given)] == [
            ["refiled"],
            ["reviewed"],
            ["assigned", "eye_set"],
        ]
        assert Clinic.load(store).referral_thresholds == {"0" * 16: 0.2}
