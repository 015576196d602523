"""What a grader must not see yet, and whose grades lie before them."""

from dataclasses import dataclass, replace

from fundusdesk.clinic.exams import Exam
from fundusdesk.clinic.flags import Flag, FlagCode
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.clinic.reviews import Review


@dataclass(frozen=True, slots=True)
class Mask:
    who: str = ""
    blind: bool = False
    second_grader: bool = False
    """They may be asked for a second opinion."""

    def hides(self, item: Photograph | Exam) -> bool:
        """The model's word, any grade that is not their own, and all that follows from those."""
        if isinstance(item, Exam):
            ungraded = any(map(self.hides, item.shots)) and not item.confirmed
        else:
            ungraded = self.blind and not item.review.decided and bool(item.analysis.probabilities)
        return ungraded or self.hides_first_grade(item)

    def hides_first_grade(self, item: Photograph | Exam) -> bool:
        if isinstance(item, Exam):
            return any(map(self.hides_first_grade, item.photographs))
        asked = self.second_grader and item.opinions.standing is Standing.AWAITED
        begun = item.opinions.second.grader == self.who
        return (asked or self.blind or begun) and item.opinions.role_of(self.who) is Role.SECOND

    def flags(self, item: Photograph | Exam) -> list[Flag]:
        """Doubts about whose it is are everyone's to see. The cups' sizes are the model's word."""
        hidden = self.hides(item)
        return [flag for flag in item.flags if not (hidden and flag.code is FlagCode.UNEVEN_CUPS)]

    def review_before_them(self, photograph: Photograph) -> Review:
        opinions = photograph.opinions
        if self.hides_first_grade(photograph):
            return replace(opinions.second, findings=opinions.second.findings or ())
        if opinions.standing is Standing.DISPUTED:
            return photograph.review_by(Role.SETTLEMENT)
        return opinions.first if opinions.standing is Standing.AWAITED else photograph.review

    def exam_before_them(self, exam: Exam) -> Exam:
        """With only the grades and the outcome that they are working on, or may see."""
        if self.hides_first_grade(exam):
            decision = exam.decisions.get(Role.SECOND)
        elif exam.standing.is_open:
            disputed = exam.standing is Standing.DISPUTED
            decision = exam.decisions.get(Role.SETTLEMENT if disputed else Role.FIRST)
        else:
            return exam
        own = tuple(p.with_only(self.review_before_them(p)) for p in exam.photographs)
        decisions = {Role.FIRST: decision} if decision else {}
        return replace(exam, photographs=own, decisions=decisions, closure=None)
