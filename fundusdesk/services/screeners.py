"""Models stay loaded, so that the next folder starts at once."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from fundusdesk.models.catalogue import find_model
from fundusdesk.progress import Notice
from fundusdesk.services.thresholds import clinics_threshold
from fundusdesk.storage.records import Records
from fundusdesk.workers import Device

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener


class Screeners:
    """One for each process that screens. Its threads may share it."""

    def __init__(self) -> None:
        self._loaded: dict[tuple[str, Device, float | None], Screener] = {}
        self._loading = threading.Lock()
        self._notices: deque[Notice] = deque()
        self._hurried = 0
        self._calm = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()

    def get(self, records: Records, model_name: str, device: Device) -> "Screener":
        """With the clinic's own threshold, if it has one for that model."""
        model = find_model(model_name)
        threshold = clinics_threshold(records, model)
        with self._loading:
            from fundusdesk.analysis.screener import Screener  # torch is slow to import

            key = (model.digest, device, threshold)
            if key not in self._loaded:
                self._loaded[key] = Screener(model, device, self._hear, threshold)
            return self._loaded[key]

    @contextmanager
    def ahead_of_batches(self) -> Iterator[None]:
        """For short work that someone is waiting to see."""
        with self._calm:
            self._hurried += 1
        try:
            yield
        finally:
            with self._calm:
                self._hurried -= 1
                self._calm.notify_all()

    def give_way(self) -> None:
        """A batch's workers call this before each photograph."""
        with self._calm:
            self._calm.wait_for(lambda: not self._hurried)

    def notices(self) -> Iterator[Notice]:
        """What the screeners have said since this was last asked, such as that a GPU failed."""
        while True:
            try:
                yield self._notices.popleft()
            except IndexError:
                return

    def _hear(self, text: str) -> None:
        self._notices.append(Notice(text))
