"""How the data was read, to show before training, and where that may be wrong."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from fundusdesk.errors import UserError
from fundusdesk.models.card import DR_LEVELS, GRADABLE, RIGHT_EYE, title_of
from fundusdesk_trainer.data.columns import ROLE_TITLES
from fundusdesk_trainer.data.pool import UNLABELLED, LabelledPool, written_class
from fundusdesk_trainer.data.sample import Problem
from fundusdesk_trainer.data.sources import Source
from fundusdesk_trainer.data.tasks import Labels
from fundusdesk_trainer.data.vocabulary import (
    DISEASES,
    GRADE_CLASSES,
    NO_DR,
    as_answer,
    as_grade,
    lack_of,
)

_FEWEST_IN_A_CLASS = 3  # fewer are slips of the pen
_MOST_LISTED = 20
_MOST_DOUBTS = 4


class UnconfirmedError(UserError):
    """Training waits for someone to say that the labels were read as they are meant."""


@dataclass(frozen=True)
class Reading:
    sources: list[str] = field(default_factory=list)
    """A line on each, with its columns' roles."""
    classes: list[tuple[str, int]] = field(default_factory=list)
    dropped: list[tuple[str, int]] = field(default_factory=list)
    """Photographs, by cause and class."""
    doubts: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        classes = "; ".join(f"{name} {count:,}" for name, count in self.classes)
        return [*self.sources, f"Classes: {classes or 'none'}.", *self.dropped_lines()]

    def dropped_lines(self) -> list[str]:
        return [f"Left out, {count:,}: {why}" for why, count in self.dropped]

    def require_no_doubt(self) -> None:
        if self.doubts:
            raise UnconfirmedError(
                f"{' '.join(self.doubts)} Correct that with --column, --task, --rename or "
                "--healthy, or add --yes to train on the labels as they were read."
            )


def describe_reading(pool: LabelledPool, errors: Mapping[int, str]) -> Reading:
    kept = pool.labels.known
    kept[list(errors)] = False
    labels, problems = pool.labels.select(kept), pool.problems(errors)
    classes = [
        pool.task.new_name(written_class(sample))
        for sample, own in zip(pool.samples, kept, strict=True)
        if own
    ]
    doubts = [
        *(doubt for source in pool.sources for doubt in source.doubts),
        *_unread_values(pool),
        *_lost_classes(pool, set(classes), problems),
    ]
    if pool.task.kind == "auto":
        doubts += [*_ignored_classes(pool, labels, classes), *_no_disease(pool, labels)]
    if more := len(doubts[_MOST_DOUBTS:]):
        doubts[_MOST_DOUBTS:] = [f"And {more} more."]
    lines = [
        f"{s.name}, read as {s.kind.rstrip('.')}. {columns_text(s)}".strip() for s in pool.sources
    ]
    dropped = list(_dropped(pool, problems))
    return Reading(lines, _capped(_counts(labels), "Others"), _capped(dropped, "Others."), doubts)


def columns_text(source: Source) -> str:
    """Each column's role. Blank for a source that is no table."""
    by_role: dict[str, list[str]] = {}
    for column, role in source.roles.items():
        title = ROLE_TITLES.get(role) or title_of(role) or "Not used"
        by_role.setdefault(title, []).append(column)
    titles = sorted(by_role, key=lambda title: title == "Not used")
    return " ".join(f"{title}: {', '.join(by_role[title])}." for title in titles)


def _capped(counts: list[tuple[str, int]], rest: str) -> list[tuple[str, int]]:
    more = sum(count for _, count in counts[_MOST_LISTED:])
    return counts[:_MOST_LISTED] + [(rest, more)] * bool(more)


def _counts(labels: Labels) -> list[tuple[str, int]]:
    if labels.kind != "findings":
        return [(title_of(name), count) for name, count in Counter(labels.names()).most_common()]
    columns = dict(zip(labels.outputs, labels.targets.T, strict=True))
    counts = []
    if (columns.get("referable", np.zeros(1)) == 1).any() and set(DR_LEVELS) <= set(columns):
        grades = sum(columns.pop(level) for level in DR_LEVELS)
        counts += [(title_of(n), int(np.sum(grades == g))) for g, n in enumerate(GRADE_CLASSES)]
        any_dr = labels.targets[:, labels.outputs.index("dr")] == 1
        counts.append(("DR without a grade", int(np.sum(any_dr & np.isnan(grades)))))
    counts += [
        ("Ungradable", int(np.sum(column == 0)))
        if name == GRADABLE
        else (title_of(name), int(np.sum(column == 1)))
        for name, column in columns.items()
        if name != RIGHT_EYE
    ]
    counts.append(("No finding", labels.names().count("no_finding")))
    return [(name, count) for name, count in counts if count]


def _dropped(pool: LabelledPool, problems: list[Problem]) -> Iterator[tuple[str, int]]:
    by_reason: dict[str, Counter[str]] = {}
    for problem in problems:
        name = title_of(problem.label) if problem.label in GRADE_CLASSES else problem.label
        by_reason.setdefault(problem.reason or problem.cause, Counter())[name] += 1
    for reason, classes in sorted(by_reason.items(), key=lambda pair: -pair[1].total()):
        named = [f"{name} {n:,}" for name, n in classes.most_common(_MOST_LISTED) if name]
        yield reason + f" ({'; '.join(named)})" * bool(named), classes.total()
    for source in pool.sources:
        if source.unlisted:
            yield f"The picture has no row in {source.name}.", source.unlisted


def _unread_values(pool: LabelledPool) -> Iterator[str]:
    problems = (problem for source in pool.sources if source.guessed for problem in source.problems)
    for reason, count in Counter(p.reason for p in problems if p.unread).most_common(_MOST_LISTED):
        if count >= _FEWEST_IN_A_CLASS:
            yield f"{count:,} rows would be dropped: {reason}"


def _lost_classes(pool: LabelledPool, kept: set[str], problems: list[Problem]) -> Iterator[str]:
    """Those of which nothing is left, unless the user's own choice of task leaves them out."""
    task = pool.task
    if task.sources:  # a missing file of another source says nothing of these
        return
    chosen = task.kind != "auto" or task.published_subset
    lost = Counter(
        task.new_name(problem.label)
        for problem in problems
        if not (chosen and problem.cause == UNLABELLED)
    )
    for name, count in lost.most_common(_MOST_LISTED):
        if name and name not in kept and _is_a_class(name, count):
            yield f"The whole class {name!r} ({count:,}) would be dropped."


def _is_a_class(name: str, count: int) -> bool:
    return name in (*DISEASES, *GRADE_CLASSES) or count >= _FEWEST_IN_A_CLASS


def _is_healthy(name: str, pool: LabelledPool) -> bool:
    return name in (NO_DR, *pool.task.healthy_classes) or bool(lack_of(name))


def _ignored_classes(pool: LabelledPool, labels: Labels, classes: list[str]) -> Iterator[str]:
    """Where a table has findings too, those are learned, and a class may be in none of them."""
    if labels.kind != "findings":
        return
    learned = [
        name not in (GRADABLE, RIGHT_EYE) and bool((column == 0).any())
        for name, column in zip(labels.outputs, labels.targets.T, strict=True)
    ]
    ill = (labels.targets[:, learned] == 1).any(axis=1)
    seen_ill = {name for name, own in zip(classes, ill, strict=True) if own}
    for name, count in Counter(classes).most_common(_MOST_LISTED):
        harmless = not name or _is_healthy(name, pool) or 0 in (as_answer(name), as_grade(name))
        if not harmless and name not in seen_ill and _is_a_class(name, count):
            yield f"The class {name!r} ({count:,}) would not count as diseased."


def _no_disease(pool: LabelledPool, labels: Labels) -> Iterator[str]:
    for source in pool.sources:
        if source.unexplained:
            yield f"Nothing says what the numbers under {source.unexplained!r} mean."
    names = set(labels.outputs)
    known = names & {*DISEASES, *GRADE_CLASSES}
    if labels.kind == "classes" and not known and not any(_is_healthy(n, pool) for n in names):
        listed = ", ".join(map(repr, labels.outputs[:_MOST_LISTED]))
        yield f"None of the classes {listed} is a known disease, or is named healthy."
