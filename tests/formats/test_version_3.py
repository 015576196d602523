"""What users stored must open in every later release. This file is never regenerated."""

from pathlib import Path

from helpers import all_exams, run

from fundusdesk.clinic.eye_notes import EyeNote
from fundusdesk.clinic.grades import eye_review, opinions_of
from fundusdesk.clinic.masking import Mask
from fundusdesk.storage.due import DueQuery, due_ids
from fundusdesk.storage.history import history_of_exam
from fundusdesk.storage.listing import masked_ids
from fundusdesk.storage.patients import contacts_of, search_patients
from fundusdesk.storage.store import STORE_FILE, Store

SCRIPT = Path(__file__).with_name("version_3") / "records.sql"


def test_the_store(tmp_path):
    run(tmp_path / STORE_FILE, SCRIPT.read_text("utf-8"))
    with Store(tmp_path) as store:
        settled, awaited, unseen = all_exams(store)
        said = [(one.graders, one.eyes["R"].grade) for one in opinions_of(settled)]
        assert said == [(["Al"], 4), (["Bo"], 2), (["Cy"], 3)]
        right, follow_up = eye_review(settled, "R"), settled.follow_up
        assert (right.treated, right.maculopathy, right.note) == (True, True, "A note")
        assert (follow_up.due, follow_up.decision.remark) == ("2024-04-12", "A remark")
        assert (follow_up.closure.seen, follow_up.owed) == (True, ("routine", "2026-04-01"))
        assert [c.action for c in history_of_exam(store, settled)] == ["decided", "followed_up"]
        assert settled.deciding("R").corrections.dismissed == (0,)
        assert masked_ids(store, "exams", Mask("Bo", second_grader=True)) == (awaited.id,)
        assert (unseen.photographs, unseen.note("R")) == ((), EyeNote("6/9", "small_pupil"))
        assert search_patients(store, "sam") == [unseen.patient]
        assert contacts_of(store, unseen.patient).gp == "Dr Sample"
        owed = {o: ids for o, ids in due_ids(store, DueQuery("2026-04-01")).items() if ids}
        assert owed == {"refer": [awaited.id], "retake": [unseen.id], "routine": [settled.id]}
