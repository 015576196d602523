"""A day, or all days, in figures."""

from collections import Counter
from dataclasses import dataclass

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.storage.listing import Query, count_poor, count_results, graded_ids
from fundusdesk.storage.records import Records


@dataclass(frozen=True)
class Summary:
    photographs: Counter[Result]
    exams: Counter[Result]
    poor: int
    """Photographs that needed a retake."""
    reviewed: int
    agreed: int
    """Reviewed photographs to which the grader and the model gave the same result and grade."""
    missed: int
    """Those that the grader referred and the model called routine."""

    @property
    def ungradable_rate(self) -> float | None:
        """Among photographs of the retina."""
        counts = self.photographs
        fundus = counts.total() - counts[Result.ERROR] - counts[Result.NOT_FUNDUS]
        return self.poor / fundus if fundus else None


def summarise(records: Records, day: str) -> Summary:
    """By the day of the exam. A blank day means all of them."""
    reviewed = agreed = missed = 0
    for photograph in records.photographs(graded_ids(records, day)):
        results = (photograph.analysis.verdict.result, photograph.verdict.result)
        reviewed += 1
        agreed += _agree(photograph)
        missed += results == (Result.ROUTINE, Result.REFER)
    photographs = count_results(records, Query(day=day))
    exams = count_results(records, Query("exams", day=day))
    return Summary(
        photographs, exams, count_poor(records, Query(day=day)), reviewed, agreed, missed
    )


def _agree(photograph: Photograph) -> bool:
    model, grade = photograph.analysis.verdict, photograph.review.grade
    return model.result is photograph.verdict.result and grade in (None, model.grade)
