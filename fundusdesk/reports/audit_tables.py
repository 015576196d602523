"""The audit as tables. The page and the spreadsheet show the same ones."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.agreement import Agreement
from fundusdesk.clinic.audit import (
    FIRST_DAY,
    LAST_DAY,
    Audit,
    Between,
    Disagreement,
    Fate,
    Word,
    decided,
    share,
)
from fundusdesk.clinic.levels import LEVELS
from fundusdesk.clinic.opinions import Role, Standing
from fundusdesk.reports.exports import Pseudonyms
from fundusdesk.reports.follow_up_wording import OUTCOME_NAMES
from fundusdesk.reports.wording import LEVEL_NAMES
from fundusdesk.tables import Cell, Sheet

FATE_NAMES = {
    Fate.IN_TIME: "seen in time",
    Fate.LATE: "seen late",
    Fate.CLOSED: "closed unseen",
    Fate.OVERDUE: "overdue",
    Fate.OPEN: "not yet due",
}
OTHERS = {Between.MODEL: "the model", Between.GRADERS: "other graders"}
WITHHELD = "awaits second opinion"
EXAM_RESULTS = (Result.REFER, Result.UNGRADABLE, Result.CHECK, Result.ROUTINE)
EVERYONE = "All graders"
SHEETS = (
    *("Figures", "Volume", "Results", "Referrals", "Agreement", "Agreement by grade"),
    *("Between graders", "With the model"),
)

_EYES = {"R": "right", "L": "left", "": "unknown"}


class Share(float):
    """A number in a spreadsheet, and a percentage on the page."""

    def __str__(self) -> str:
        return f"{self:.0%}" if self.is_integer() else f"{min(0.999, max(0.001, self)):.1%}"


class Names:
    """Of graders and patients. Anonymous ones are numbers that hold within one spreadsheet."""

    def __init__(self, anonymous: bool = False) -> None:
        self.patients = Pseudonyms() if anonymous else None
        self._graders: dict[str, str] = {}

    def grader(self, name: str) -> str:
        if self.patients is None:
            return name or "Unnamed"
        return self._graders.setdefault(name, f"grader-{len(self._graders) + 1}")


def sheets_of(
    audit: Audit, differing: Mapping[Between, Sequence[Disagreement]], anonymous: bool
) -> dict[str, Sheet]:
    names = Names(anonymous)
    tables = (
        *(_figures(audit), _volumes(audit), results_table(audit), referrals_table(audit)),
        *(agreement_table(audit, names), _by_grade(audit, names)),
        *(disagreements_table(differing[between], names) for between in Between),
    )
    return dict(zip(SHEETS, tables, strict=True))


def as_share(part: int, whole: int) -> Share | None:
    return Share(part / whole) if whole else None


def results_table(audit: Audit) -> Sheet:
    volume, results = audit.volume, (*Result, None)
    header = ("count of", *(one.label.lower() if one else WITHHELD for one in results), "all")
    counts = {"Exams": volume.exams, "Photographs": volume.photographs}
    return header, [[name, *(own[r] for r in results), own.total()] for name, own in counts.items()]


def referrals_table(audit: Audit) -> Sheet:
    kinds = {OUTCOME_NAMES[outcome]: own for outcome, own in audit.referrals.items()}
    return ("outcome", "referrals", *FATE_NAMES.values(), "share in time"), [
        [name, own.total(), *(own[f] for f in Fate), as_share(own[Fate.IN_TIME], decided(own))]
        for name, own in {**kinds, "All referrals": audit.fates}.items()
    ]


def comparisons(audit: Audit, names: Names) -> list[tuple[str, Between, Agreement]]:
    """In the order of the agreement table's rows."""
    graders = sorted({name for own in audit.agreements.values() for name in own}, key=str.casefold)
    whole = [(EVERYONE, between, audit.agreement(between)) for between in OTHERS]
    own = [
        (names.grader(grader), between, audit.agreements[between].get(grader, Agreement()))
        for grader in graders
        for between in OTHERS
    ]
    return [comparison for comparison in (*whole, *own) if comparison[2]]


def agreement_table(audit: Audit, names: Names) -> Sheet:
    return ("grader", "compared with", "grades", "same grade", "same on referable DR", "kappa"), [
        [
            *(grader, OTHERS[between], own.total()),
            *(as_share(own.same, own.total()), as_share(own.same_side, own.total()), own.kappa),
        ]
        for grader, between, own in comparisons(audit, names)
    ]


def disagreements_table(differing: Iterable[Disagreement], names: Names) -> Sheet:
    header = (
        *("exam date", "patient", "name", "eye", "model", "first grader", "second grader"),
        *("settled", "result"),
    )
    return header, (_disagreement_row(one, names) for one in differing)


def _disagreement_row(one: Disagreement, names: Names) -> list[Cell]:
    if names.patients is not None:
        whose = ["", names.patients[one.patient] if one.patient else "", ""]
    else:
        person = one.patient and one.patient.person
        whose = [one.day, *((person.id, person.name) if person else ("", ""))]
    said = [_level_text(one.model_level), one.model_result.label.lower()]
    # An outcome is the exam's, and is worth a mention only where the graders chose different ones.
    outcomes = len({word.outcome for word in one.words.values()}) > 1
    first, second, settled = (_word_text(one.words.get(role), names, outcomes) for role in Role)
    return [
        *(*whose, _EYES[one.eye], ", ".join(dict.fromkeys(filter(None, said))), first, second),
        *("not yet" if one.standing is Standing.DISPUTED else settled, one.result.label.lower()),
    ]


def _word_text(word: Word | None, names: Names, with_outcome: bool) -> str:
    if word is None:
        return ""
    outcome = OUTCOME_NAMES[word.outcome].lower() if word.outcome and with_outcome else ""
    said = (_level_text(word.level), "maculopathy" * word.maculopathy, outcome)
    return f"{names.grader(word.grader)}: {', '.join(filter(None, said))}"


def _level_text(level: int | None) -> str:
    return "" if level is None else LEVEL_NAMES[level]


def _figures(audit: Audit) -> Sheet:
    period, volume, fates = audit.period, audit.volume, audit.fates
    model, graders = audit.agreement(Between.MODEL), audit.agreement(Between.GRADERS)
    figures: dict[str, Cell] = {
        "Exams from": "the first" if period.first == FIRST_DAY else period.first,
        "Exams to": "the last" if period.last == LAST_DAY else period.last,
        "Counted on": audit.today,
        "Patients": audit.patients,
        "Exams": volume.exams.total(),
        "Exams whose results await a second opinion": volume.exams[None],
        "Photographs": volume.photographs.total(),
        "Share of exams that are ungradable": volume.ungradable_share,
        "Share of photographs that are ungradable": volume.poor_share,
        "Referrals": fates.total(),
        "Share seen in time, of those ended or overdue": share(fates[Fate.IN_TIME], decided(fates)),
        "Graded eyes": audit.results.total(),
        "Share of grades that match the model's": share(model.same, model.total()),
        "Share of grades that match the other grader's": share(graders.same, graders.total()),
        "Referred eyes that the model called routine": audit.results[Result.ROUTINE, Result.REFER],
        "Routine eyes that the model referred": audit.results[Result.REFER, Result.ROUTINE],
    }
    return ("figure", "value"), list(figures.items())


def _volumes(audit: Audit) -> Sheet:
    header = (
        *("period", "exams", *(result.label.lower() for result in EXAM_RESULTS), WITHHELD),
        *("share ungradable", "photographs", "ungradable photographs", "share of photographs"),
    )
    return header, [
        [
            *(step, own.exams.total()),
            *(own.exams[result] for result in (*EXAM_RESULTS, None)),
            *(own.ungradable_share, own.photographs.total(), own.poor, own.poor_share),
        ]
        for step, own in audit.volumes.items()
    ]


def _by_grade(audit: Audit, names: Names) -> Sheet:
    def rows() -> Iterator[list[Cell]]:
        for grader, between, own in comparisons(audit, names):
            for level in filter(own.given, LEVELS):
                yield [
                    *(grader, OTHERS[between], LEVEL_NAMES[level], own.given(level)),
                    share(own[level, level], own.given(level)),
                    *(own[level, other] for other in LEVELS),
                ]

    others = (f"other said {name}" for name in LEVEL_NAMES)
    return ("grader", "compared with", "grader said", "eyes", "same grade", *others), rows()
