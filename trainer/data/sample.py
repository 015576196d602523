"""One labelled photograph, and what can be wrong with one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    source: str
    patient: str = ""
    split: str = ""
    label: str | None = None
    """Its class as written. Blank if unknown; None where the source has no classes."""
    grade: int | None = None
    findings: Mapping[str, int] = field(default_factory=dict)
    """The known ones, 1 or 0."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A file or row that cannot be used. None is dropped without one of these."""

    file: str
    cause: str
    reason: str = ""
    """The cause without what is particular to this file, where that differs, for counting."""
    label: str = ""
    """The class that it would have had."""
    unread: bool = False
    """A cell of its row made no sense."""
