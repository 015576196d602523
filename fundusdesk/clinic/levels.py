"""An eye's grade as one level, so that graders, the model and visits can be compared."""

from fundusdesk.clinic.exams import Exam

UNGRADABLE = 5
LEVELS = range(UNGRADABLE + 1)
"""The ICDR grades, then ungradable. These are stored."""


def level_of(exam: Exam, eye: str) -> int | None:
    """The one that stands. None without a photograph, or where a review left the grade open.

    For the model's, pass `exam.without_reviews()`.
    """
    counted = exam.counted(eye)
    read = [shot.verdict.grade for shot in counted if shot.judged or shot.verdict.disc_only]
    if not any(shot.judged for shot in counted):
        return UNGRADABLE if counted else None
    return max((grade for grade in read if grade is not None), default=None)
