"""Which letters an exam gets."""

from collections.abc import Sequence
from enum import StrEnum, auto

from fundusdesk.reports.gp_letter import gp_letter
from fundusdesk.reports.letter import Case, Letter
from fundusdesk.reports.patient_letter import patient_letter


class Letters(StrEnum):
    BOTH = auto()
    PATIENT = auto()
    GP = auto()

    def of(self, case: Case) -> Sequence[Letter]:
        """The GP's comes first."""
        writers = {Letters.GP: gp_letter, Letters.PATIENT: patient_letter}
        return [write(case) for reader, write in writers.items() if self in (reader, Letters.BOTH)]
