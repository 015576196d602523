"""Long work is a generator of events. Closing the generator cancels the work."""

from collections.abc import Callable, Generator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Progress:
    step: str
    done: int = 0
    total: int = 0
    """Zero where it is not known."""

    def __str__(self) -> str:
        return f"{self.step}: {self.done:,} of {self.total:,}" if self.total else self.step


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the user should hear of, though the work goes on."""

    text: str

    def __str__(self) -> str:
        return self.text


def finish[Event, Result](
    work: Generator[Event, None, Result], on_event: Callable[[Event], object] | None = None
) -> Result:
    """Run `work` to its end, and return what it returns."""
    try:
        while True:
            event = next(work)
            if on_event:
                on_event(event)
    except StopIteration as stop:
        result: Result = stop.value
        return result
    finally:
        work.close()
