import io

import pytest
from graders import exam_of
from helpers import (
    all_exams,
    all_photographs,
    analysis,
    encoded,
    file_away,
    save_review,
    screen,
    write,
)
from PIL import Image

from fundusdesk.checks.specimens import as_dicom
from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.patients import Person
from fundusdesk.clinic.reviews import Review
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, resize
from fundusdesk.imaging.tags import Tags
from fundusdesk.progress import finish
from fundusdesk.services import edits, upkeep
from fundusdesk.services.exports import export_reviewed_labels
from fundusdesk.storage import analyses
from fundusdesk.storage.store import list_backups, open_backup

BORN = "1961-04-27"


def traces(store):
    words = (b"ERASED", BORN.encode(), BORN.replace("-", "").encode())
    files = (file for file in store.folder.rglob("*") if file.is_file())
    return [file.name for file in files if any(word in file.read_bytes() for word in words)]


def theirs(day="2024-03-01"):
    return analysis(tags=Tags("ID-ERASED", "NAME-ERASED", BORN, taken=day, dicom=True))


def test_an_erased_patient_is_in_no_file(store, tmp_path):
    doomed, _ = file_away(store, tmp_path, {"FILE-ERASED.dcm": theirs(), "2_left.jpg": analysis()})
    save_review(store, doomed, Review(grade=2, note="NOTE-ERASED"), "grader")
    export_reviewed_labels(store)
    upkeep.back_up(store)
    write(store.folder / "backups" / ".killed.part", b"ERASED")
    upkeep.erase(store, [doomed], "nurse")
    assert traces(store) == []
    assert [exam.person.id for exam in all_exams(store)] == ["2"]


def test_a_photograph_that_was_moved_to_another_patient_no_longer_names_the_erased_one(
    store, screeners, tmp_path, healthy, diseased
):
    tags = {"PatientID": "ID-ERASED", "PatientName": "ERASED^Eva", "PatientBirthDate": "19610427"}
    write(tmp_path / "a", as_dicom(healthy, **tags))
    write(tmp_path / "b", as_dicom(diseased, **tags))
    doomed, moved = screen(store, screeners, tmp_path)
    save_review(store, moved, Review(grade=3), "grader")
    upkeep.back_up(store)
    edits.assign(store, [moved], Person("2", "Other, Ola"), "nurse")
    upkeep.erase(store, [doomed], "nurse")
    screen(store, screeners, moved.path)
    assert traces(store) == []
    (kept,) = all_photographs(store)
    assert (kept.person.id, kept.review.grade) == ("2", 3)
    assert decode(store.copies.read(kept, original_first=False)).pixels.shape == diseased.shape
    with open_backup(*list_backups(store.folder)) as backup:
        assert [(p.patient, p.review.grade) for p in all_photographs(backup)] == [(None, 3)]


def test_a_seat_and_a_name_that_was_corrected_are_erased_too(store, tmp_path):
    seat = Seat(Person("ID-ERASED", "MISSPELT-ERASED", BORN), "2024-03-01")
    doomed, moved = file_away(store, tmp_path, dict.fromkeys("ab", analysis()), seat=seat)
    upkeep.back_up(store)
    edits.assign(store, [moved], Person("2"), "nurse")
    exam = store.exam(doomed.exam_id)
    edits.correct_exam(store, exam, Person("ID2-ERASED", "NAME-ERASED"), exam.day, "nurse")
    upkeep.erase(store, [doomed], "nurse")
    assert traces(store) == []
    assert [photograph.person for photograph in all_photographs(store)] == [Person("2")]


def test_after_a_restore_later_visits_are_erased_and_reused_numbers_are_not(store, tmp_path):
    (doomed,) = file_away(store, tmp_path, {"a.dcm": theirs()})
    upkeep.back_up(store)
    (daily,) = list_backups(store.folder)
    file_away(store, tmp_path, {"3_L.jpg": analysis(), "b.dcm": theirs("2025-03-01")})
    upkeep.restore(store, daily, "nurse")
    (again,) = file_away(store, tmp_path, {"c.dcm": theirs("2026-03-01")})  # it takes 3's number
    upkeep.erase(store, [doomed, again], "nurse")
    assert traces(store) == []
    (before_restoring,) = set(list_backups(store.folder)) - {daily}
    with open_backup(before_restoring) as backup:
        assert [exam.person.id for exam in all_exams(backup)] == ["3"]


def test_erasing_spares_a_namesake_and_the_patients_other_exams(store, tmp_path):
    names = ["a/1_L_20230301.jpg", "a/1_L_20240301.jpg", "b/1_L.jpg", "c/1_L.jpg"]
    one_exam, *kept, whole = file_away(store, tmp_path, dict.fromkeys(names, analysis()))
    upkeep.back_up(store)
    upkeep.erase(store, [one_exam, whole], "nurse")
    with open_backup(*list_backups(store.folder)) as backup:
        assert all_photographs(store) == all_photographs(backup) == kept


def test_a_reused_file_name_never_shows_the_new_picture_for_the_old_result(
    store, screeners, tmp_path, healthy, diseased
):
    path = write(tmp_path / "IMG_1.jpg", diseased)
    (photograph,) = screen(store, screeners, tmp_path)
    write(path, healthy)
    assert store.copies.read(photograph) == encoded(diseased)
    store.copies.remove(photograph.content_id)
    with pytest.raises(UnreadableError):
        store.copies.read(photograph)


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_a_large_file_leaves_a_copy_at_its_full_size(kind, store, screeners, tmp_path, healthy):
    content = encoded(resize(healthy, 2400, 2400), kind).ljust(2_100_000, b"\0")
    path = write(tmp_path / f"1.{kind}", content)
    (photograph,) = screen(store, screeners, tmp_path)
    path.unlink()
    assert store.copies.read(photograph) == content
    finish(upkeep.tidy_copies(store))
    copy = store.copies.read(photograph)
    assert (copy == content) if kind == "JPEG" else (len(copy) < len(content) / 8)
    assert Image.open(io.BytesIO(copy)).size == (2400, 2400)
    assert list(upkeep.tidy_copies(store)) == []


def test_a_reduced_copy_is_remade_once_its_original_is_opened_again(
    store, screeners, tmp_path, healthy
):
    def tidied():
        finish(upkeep.tidy_copies(store))
        assert analyses.untidy_copies(store) == []
        return store.copies.read(photograph, original_first=False)

    original = encoded(healthy).ljust(2_100_000, b"\0")
    (photograph,) = screen(store, screeners, write(tmp_path / "1.jpg", original))
    reduced = write(store.copies.path(photograph.content_id), healthy[::4, ::4]).read_bytes()
    analyses.mark_untidy(store, photograph.content_id)  # as an upgrade leaves it
    write(photograph.path, healthy[::-1])
    assert tidied() == reduced
    screen(store, screeners, write(tmp_path / "found again.jpg", original))
    assert tidied() == original


def test_erasing_spares_the_patient_whose_id_was_once_given_to_the_exam(store, tmp_path):
    own, mistyped = (exam_of(store, tmp_path, day=day) for day in ("20240301", "20240601"))
    edits.correct_exam(store, mistyped, Person("2"), mistyped.day, "nurse")
    upkeep.back_up(store)
    corrected = all_exams(store)[-1]
    upkeep.erase(store, [], "nurse", [corrected], [corrected.patient])
    with open_backup(list_backups(store.folder)[0]) as backup:
        assert all_exams(store) == all_exams(backup) == [own]
