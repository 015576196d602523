"""What a model is asked to learn, and each photograph's targets for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from fundusdesk.errors import UserError
from fundusdesk.models.card import DR_LEVELS, FINDINGS, GRADABLE, RIGHT_EYE
from fundusdesk_trainer.data.sample import Sample
from fundusdesk_trainer.data.vocabulary import (
    GRADE_CLASSES,
    NO_DR,
    NORMAL,
    as_answer,
    as_grade,
    class_name,
    lack_of,
)

TaskKind = Literal["auto", "dr", "grade", "glaucoma", "classes", "findings"]
TASK_TITLES: dict[TaskKind, str] = {
    "dr": "DR or not",
    "grade": "DR grade",
    "glaucoma": "Glaucoma or not",
    "classes": "One of several diseases",
    "findings": "Several findings at once",
}

_USUAL_ORDER = (*DR_LEVELS, *FINDINGS, GRADABLE, RIGHT_EYE)
_NO_DISEASES = (GRADABLE, RIGHT_EYE)


class Task(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: TaskKind = "auto"
    rename: dict[str, str] = {}
    """Class names to their new names. A blank name leaves the class out."""
    healthy: tuple[str, ...] = (NORMAL,)
    """The classes that may read as routine."""
    sources: tuple[str, ...] = ()
    """Use only these values of a table's source column. Sources without one are always used."""
    published_subset: bool = False
    """As the DR paper: eyes without DR count only if they have no other disease."""

    @property
    def healthy_classes(self) -> set[str]:
        names = {class_name(name) for name in self.healthy}
        return {NORMAL if name == NO_DR else name for name in names}

    def class_of(self, sample: Sample) -> str:
        return self.new_name(sample.label or "")

    def new_name(self, label: str) -> str:
        name = class_name(label)
        renamed = (new for old, new in self.rename.items() if class_name(old) == name)
        return class_name(next(renamed, name))


@dataclass(frozen=True)
class Labels:
    kind: TaskKind
    outputs: list[str]
    targets: NDArray[np.float32]
    """Photographs x outputs: 1, 0, or NaN where unknown."""
    graded: bool = True
    """Whether DR's levels, if all are there, are scored as one grade."""

    @property
    def activation(self) -> Literal["sigmoid", "softmax"]:
        return "softmax" if self.kind == "classes" else "sigmoid"

    @property
    def known(self) -> NDArray[np.bool_]:
        """Which photographs say anything of the task. Their side alone does not count."""
        telling = [name != RIGHT_EYE for name in self.outputs]
        return np.asarray(~np.isnan(self.targets[:, telling]).all(axis=1))

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Labels":
        return replace(self, targets=self.targets[rows])

    def with_classes(self, classes: Sequence[str]) -> "Labels":
        added = [name for name in classes if name not in self.outputs]
        return Labels(
            self.kind, self.outputs + added, np.pad(self.targets, ((0, 0), (0, len(added))))
        )

    def names(self) -> list[str]:
        """Each photograph's labels in one phrase, for stratifying and for people."""
        if self.kind == "grade":
            return [GRADE_CLASSES[int(np.nansum(row))] for row in self.targets]
        shown = np.array([name not in _NO_DISEASES for name in self.outputs])
        outputs = np.array(self.outputs)
        none = f"no_{self.kind}" if self.kind in ("dr", "glaucoma") else "no_finding"
        return ["+".join(outputs[(row == 1) & shown]) or none for row in self.targets]


def label_samples(samples: Sequence[Sample], task: Task) -> Labels:
    kind = _suited_kind(samples, task) if task.kind == "auto" else task.kind
    if kind == "classes":
        classes = [_one_class(sample, task) for sample in samples]
        outputs = sorted(set(classes) - {""})
        facts = [{name: int(name == own) for name in outputs} if own else {} for own in classes]
    else:
        named = {task.class_of(sample) for sample in samples} - {"", NORMAL, *GRADE_CLASSES}
        diseases = {lack_of(name) or name for name in named}
        facts = [_facts(sample, task, kind, diseases) for sample in samples]
        seen = {name for known in facts for name in known}
        found = [name for name in _USUAL_ORDER if name in seen] + sorted(seen - set(_USUAL_ORDER))
        outputs = {"dr": ["dr"], "grade": list(DR_LEVELS), "glaucoma": ["glaucoma"]}.get(
            kind, found
        )
    rows = [[known.get(name, np.nan) for name in outputs] for known in facts]
    return Labels(kind, outputs, np.array(rows, np.float32).reshape(len(samples), len(outputs)))


def learnable(labels: Labels) -> Labels:
    """Without the outputs that have no example on one side."""
    both = (labels.targets == 1).any(axis=0) & (labels.targets == 0).any(axis=0)
    outputs = [name for name, keep in zip(labels.outputs, both, strict=True) if keep]
    if not set(outputs) - {RIGHT_EYE}:
        raise UserError(
            f"The labels give nothing to learn for the task {TASK_TITLES[labels.kind]!r}: "
            "it needs photographs of at least two classes."
        )
    return Labels(labels.kind, outputs, labels.targets[:, both])


def has_published_label(sample: Sample, task: Task) -> bool:
    """Where other diseases were looked for, the DR paper keeps eyes with DR or with nothing."""
    looked_for = "glaucoma" in sample.findings
    return not looked_for or bool(sample.findings.get("dr")) or task.class_of(sample) == NORMAL


def _suited_kind(samples: Sequence[Sample], task: Task) -> TaskKind:
    findings = {name for sample in samples for name in sample.findings}
    classes = {task.class_of(sample) for sample in samples} - {""}
    # A class and its lack, such as `GON+` and `GON-`, are the yes and no of one finding.
    findings |= set(map(lack_of, classes)) & classes
    only_glaucoma = findings == {"glaucoma"} and classes <= {"glaucoma", "no_glaucoma"}
    if only_glaucoma and all(sample.grade is None for sample in samples):
        return "glaucoma"
    if findings - {"dr", GRADABLE, RIGHT_EYE}:
        return "findings"
    grades = {sample.grade for sample in samples} - {None}
    # Bare numbers are read as DR grades only where all five are there.
    named = classes <= {NORMAL, "dr", *GRADE_CLASSES}
    if not named and {as_grade(name) for name in classes} != {0, 1, 2, 3, 4}:
        return "classes"
    grades |= {as_grade(name) for name in classes}
    ungraded = None in grades or any(s.grade is None and s.findings.get("dr") for s in samples)
    return "grade" if grades - {0, 1, None} and not ungraded else "dr"


def _one_class(sample: Sample, task: Task) -> str:
    if sample.label is None:
        return _class_by_findings(sample)
    name = task.class_of(sample)
    return NORMAL if name == NO_DR else name


def _class_by_findings(sample: Sample) -> str:
    """Blank for an eye with several diseases other than DR, or with nothing known."""
    known = {name: has for name, has in sample.findings.items() if name not in _NO_DISEASES}
    if sample.grade is not None:
        known["dr"] = int(sample.grade > 0)
    present = [name for name, has in known.items() if has]
    if not present:
        return NORMAL if known else ""
    if {"dr", "referable"} & set(present):
        return "dr"
    named = [name for name in present if name != "other"] or present
    return named[0] if len(named) == 1 else ""


def _facts(sample: Sample, task: Task, kind: TaskKind, diseases: set[str]) -> dict[str, int]:
    name = task.class_of(sample)
    if sample.label and not name:
        return {}
    facts = dict(sample.findings)
    grade = sample.grade
    if not facts.keys() - {RIGHT_EYE, GRADABLE} and grade is None and name:  # only its class speaks
        grade = as_grade(name)
        if kind in ("dr", "glaucoma") and (answer := as_answer(name)) is not None:
            facts[kind] = answer
        elif name == NORMAL:
            facts |= dict.fromkeys(diseases, 0)
        elif grade is None:
            facts[lack_of(name) or name] = int(not lack_of(name))
    if grade is None and facts.get("dr") == 0:
        grade = 0
    if grade is not None:
        facts |= {level: int(grade > index) for index, level in enumerate(DR_LEVELS)}
    if task.published_subset and not has_published_label(sample, task):
        return {}
    return {} if kind == "grade" and grade is None else facts
