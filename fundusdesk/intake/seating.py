"""Who is at the camera, and whether a new file can be theirs."""

import time
from dataclasses import dataclass
from datetime import date

from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.patients import Patient, Person

_SLACK_SECONDS = 2.5  # memory cards keep time in steps of two seconds
_STEADY_SECONDS = 5  # how much the delay from shot to file may vary


@dataclass(frozen=True, slots=True)
class Sitting:
    person: Person
    record: int | None
    since: float


class Chair:
    """The nurse's thread writes it, and the watch's reads it."""

    def __init__(self) -> None:
        self.sitting: Sitting | None = None

    def seat(self, who: Person | Patient | None) -> None:
        """A `Patient` is a record that the nurse has picked. None empties the chair."""
        if isinstance(who, Patient):
            self.sitting = Sitting(who.person, who.record, time.time())
        else:
            self.sitting = Sitting(who, None, time.time()) if who else None


class CameraClock:
    """Tells a new shot from an old file that has only now turned up, as when a share returns.

    A file that is dated before the patient sat down is old, unless the camera's clock is slow.
    That shows when shots taken at different moments all arrive equally late.
    """

    def __init__(self) -> None:
        self._lag: float | None = None
        self._lag_seen_at = 0.0

    def seat_for(self, sitting: Sitting | None, modified: float) -> Seat | None:
        now = time.time()
        lag = now - modified
        if self._lag is None or abs(lag - self._lag) > _STEADY_SECONDS:
            self._lag, self._lag_seen_at = lag, now
        merely_slow = now - self._lag_seen_at > 2 * _STEADY_SECONDS
        if sitting and (modified > sitting.since - _SLACK_SECONDS or merely_slow):
            return Seat(sitting.person, date.today().isoformat(), sitting.record)
        return None
