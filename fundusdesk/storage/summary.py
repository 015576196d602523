"""The day in figures, and what the clinic's own grades say of the referral threshold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from fundusdesk.analysis.thresholds import threshold_for_sensitivity
from fundusdesk.analysis.verdict import REFERABLE_GRADE, Result
from fundusdesk.storage.listing import Query, count_results
from fundusdesk.storage.store import Store

EYES_NEEDED = 50


@dataclass(frozen=True)
class Summary:
    photographs: Counter[Result]
    exams: Counter[Result]
    reviewed: int
    agreed: int
    """Reviewed photographs on whose result the grader and the model agree."""
    missed: int
    """Those that the grader referred and the model called routine."""

    @property
    def ungradable_rate(self) -> float | None:
        """Among photographs of the retina."""
        counts = self.photographs
        fundus = counts.total() - counts[Result.ERROR] - counts[Result.NOT_FUNDUS]
        return counts[Result.UNGRADABLE] / fundus if fundus else None


def summarise(store: Store, day: str) -> Summary:
    """A blank day means all of them."""
    ids = store.database.rows(
        "SELECT id FROM photographs WHERE reviewed AND ?1 IN ('', seen_on)", day
    )
    pairs = [
        (p.outcome.verdict.result, p.verdict.result) for p in store.photographs([r[0] for r in ids])
    ]
    return Summary(
        photographs=count_results(store, Query(seen_on=day)),
        exams=count_results(store, Query("exams", seen_on=day)),
        reviewed=len(pairs),
        agreed=sum(model is grader for model, grader in pairs),
        missed=pairs.count((Result.ROUTINE, Result.REFER)),
    )


@dataclass(frozen=True)
class GradedEyes:
    """One model's probability of referable DR for each eye that a grader has graded."""

    referable: list[float]
    others: list[float]

    @property
    def enough(self) -> bool:
        return min(len(self.referable), len(self.others)) >= EYES_NEEDED

    def suggested_threshold(self) -> float:
        return threshold_for_sensitivity(self.referable)

    def sensitivity(self, threshold: float) -> float:
        return sum(p >= threshold for p in self.referable) / len(self.referable)

    def specificity(self, threshold: float) -> float:
        return sum(p < threshold for p in self.others) / len(self.others)


def graded_eyes(store: Store, model_digests: Sequence[str]) -> GradedEyes:
    ids = store.database.rows("SELECT min(id) FROM photographs WHERE reviewed GROUP BY content_id")
    eyes: dict[object, list[tuple[int, float]]] = defaultdict(list)
    for photograph in store.photographs([row[0] for row in ids]):
        outcome, grade = photograph.outcome, photograph.review.grade
        if outcome.judge.digest in model_digests and grade is not None and outcome.probabilities:
            known = photograph.exam_id and photograph.eye
            eye = (
                (photograph.exam_id, photograph.eye)
                if known
                else photograph.twin_of or photograph.id
            )
            eyes[eye].append((grade, outcome.probabilities["referable"]))
    worst = [(max(g for g, _ in shots), max(p for _, p in shots)) for shots in eyes.values()]
    return GradedEyes(
        referable=[p for grade, p in worst if grade >= REFERABLE_GRADE],
        others=[p for grade, p in worst if grade < REFERABLE_GRADE],
    )
