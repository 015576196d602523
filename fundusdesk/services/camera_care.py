"""Keep what is learned of each camera's dust, and say once that a camera needs cleaning."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel

from fundusdesk.analysis.dust import DustMemory
from fundusdesk.analysis.results import Analysis
from fundusdesk.imaging.shading import Shading
from fundusdesk.progress import Notice
from fundusdesk.storage import dust
from fundusdesk.storage.patients import latest_ids
from fundusdesk.storage.settings import read_setting, write_setting
from fundusdesk.storage.store import Store

_DUSTY_SPOTS = 3
_DUSTY_PHOTOGRAPHS = 3
_CLEAN_PHOTOGRAPHS = 24  # more than a new memory needs, so that a forgotten camera is not "clean"
_RECENT_EXAMS = 24
_SAVE_SECONDS = 300
_SETTING = "dusty cameras"


class _Told(BaseModel):
    clean_since: dict[str, int] = {}
    """For each camera that the nurse was told of: how many photographs in a row were clean."""


class _Memory(DustMemory):
    """What is stored names nobody, so the records say whom it has lately learned from."""

    def __init__(self, store: Store) -> None:
        super().__init__(dust.load_dust(store))
        self._learned_from = latest_ids(store, _RECENT_EXAMS) if self.cameras else set()

    def learn(self, camera: str, shading: Shading, patient: str) -> None:
        if patient not in self._learned_from:
            super().learn(camera, shading, patient)


class CameraCare:
    """For one import. Nothing outlasts a store that does not last."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._dusty: Counter[str] = Counter()
        self._unsaved, self._saved_at = False, time.monotonic()
        self._era, self._memory = dust.dust_era(store), _Memory(store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None or not issubclass(failure, Exception):  # finished, or cancelled
            self._save()

    def memory(self) -> DustMemory:
        """It starts afresh once a patient has been erased."""
        if (era := dust.dust_era(self._store)) != self._era:
            self._era, self._memory = era, _Memory(self._store)
        return self._memory

    def note(self, analysis: Analysis) -> Iterator[Notice]:
        """Call it with each photograph that has just been screened."""
        self._unsaved = True
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._save()
        if analysis.dust and len(analysis.dust.spots) >= _DUSTY_SPOTS:
            yield from self._note_dusty(analysis.dust.camera)
        elif analysis.verdict.gradable and not analysis.dust and self._memory.cameras:
            self._note_clean(camera=next(reversed(self._memory.cameras)))  # the latest in use

    def _note_dusty(self, camera: str) -> Iterator[Notice]:
        self._dusty[camera] += 1
        told = self._told()
        news = camera not in told.clean_since and self._dusty[camera] >= _DUSTY_PHOTOGRAPHS
        if news or told.clean_since.get(camera):
            told.clean_since[camera] = 0
            write_setting(self._store, _SETTING, told.model_dump_json())
        if news:
            yield Notice(
                f"The camera that takes {camera} pictures needs cleaning: the same specks show in "
                "different patients' photographs. Until then they are taken out before screening."
            )

    def _note_clean(self, camera: str) -> None:
        told = self._told()
        if camera in told.clean_since:
            told.clean_since[camera] += 1
            if told.clean_since[camera] >= _CLEAN_PHOTOGRAPHS:
                del told.clean_since[camera]
                del self._dusty[camera]
            write_setting(self._store, _SETTING, told.model_dump_json())

    def _told(self) -> _Told:
        return _Told.model_validate_json(read_setting(self._store, _SETTING) or "{}")

    def _save(self) -> None:
        if self._unsaved and self._store.folder:
            dust.save_dust(self._store, self._memory.to_bytes(), self._era)
        self._unsaved, self._saved_at = False, time.monotonic()
