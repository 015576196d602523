"""Find each file as the camera finishes writing it.

The folder is polled: change notifications do not cross most network shares.
"""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.files import ImageFile, is_image, stamp_of, walk_files
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, read_bytes
from fundusdesk.intake.seating import CameraClock, Chair
from fundusdesk.progress import Notice

POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 10  # a file that stays unreadable and unchanged for so long is an error
_BACKLOG_STEP = 4  # earlier files are taken a few at a time, so that a new one never waits
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


@dataclass(frozen=True, slots=True)
class NewFile:
    file: ImageFile
    live: bool
    """It was taken during the watch, so the patient may still be seated."""
    seat: Seat | None
    """Who was seated when it first appeared, not when it was finished."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """A new file, once it is on record."""

    photograph: Photograph
    live: bool

    @property
    def needs_retake(self) -> bool:
        verdict = self.photograph.verdict
        if self.photograph.analysis.tags.dicom and verdict.result is Result.NOT_FUNDUS:
            return False  # an OCT scan beside the photographs is no failed shot
        return self.live and not (verdict.gradable or verdict.disc_only)


@dataclass
class _Pending:
    new: NewFile
    stamp: str = ""
    since: float = 0


def watch_folder(folder: Path, chair: Chair) -> Generator[NewFile | Notice | None]:
    """Never ends. None is a heartbeat, at which the reader can stop."""
    watch = _Watch(folder.resolve(), chair)
    while True:
        started = time.monotonic()
        yield from watch.look()
        until = time.monotonic() + max(POLL_SECONDS, time.monotonic() - started)
        yield from watch.finished_files(until)
        yield None
        time.sleep(max(0, until - time.monotonic()))


class _Watch:
    def __init__(self, folder: Path, chair: Chair) -> None:
        self._folder, self._chair, self._clock = folder, chair, CameraClock()
        self._done: dict[Path, str] = {}
        self._pending: dict[Path, _Pending] = {}
        self._still: list[Path] = []
        self._broken: dict[Path, NewFile] = {}
        self._vanished: dict[Path, str] = {}
        self._unreadable: list[Path] = []
        self._volume: int | None = None
        self._told_of_dates = False

    def look(self) -> Iterator[Notice]:
        """Note what is new, and what has not changed since the last look."""
        folder, unreadable = self._folder, list[Path]()
        stamps = {path: stamp_of(path) for path in walk_files(folder, unreadable)}
        if (folder in unreadable) != (folder in self._unreadable):
            away = f"{folder} cannot be reached. Still trying."
            yield Notice(away if folder in unreadable else f"{folder} is back.")
        # What was there before the watch, or came during an outage, is no live shot. A share that
        # is away can look like an empty folder: it is then another volume, or its files return.
        volume = _volume_of(folder)
        returned = any(stamps.get(path) == stamp for path, stamp in self._vanished.items())
        unwatched = [folder] if returned or volume != self._volume else self._unreadable
        self._volume, self._unreadable = volume, unreadable
        self._forget_missing(stamps, returned)

        self._still = []
        for path, stamp in stamps.items():
            if self._done.get(path) == stamp or path.suffix.lower() in _UNFINISHED:
                continue
            if path not in self._pending:
                live = not any(map(path.is_relative_to, unwatched))
                yield from self._note_new(path, live)
            waiting = self._pending[path]
            if waiting.stamp == stamp:
                self._still.append(path)
            else:
                waiting.stamp, waiting.since = stamp, time.monotonic()

    def finished_files(self, until: float) -> Iterator[NewFile]:
        """Live shots first."""
        waiting = (self._pending[path] for path in self._still)
        for number, one in enumerate(sorted(waiting, key=lambda one: not one.new.live)):
            if not one.new.live and number >= _BACKLOG_STEP and time.monotonic() > until:
                break
            path = one.new.file.path
            whole = _is_whole(path)
            if whole or time.monotonic() - one.since > _PATIENCE_SECONDS:
                self._done[path] = self._pending.pop(path).stamp
                if not whole:
                    self._broken[path] = one.new
                if is_image(path):
                    yield one.new

    def _forget_missing(self, stamps: dict[Path, str], returned: bool) -> None:
        if returned:
            self._vanished = {}
        if not self._unreadable:
            if missing := {path: s for path, s in self._done.items() if path not in stamps}:
                self._vanished = missing
            self._done = {path: s for path, s in self._done.items() if path in stamps}
            self._broken = {path: new for path, new in self._broken.items() if path in stamps}
        self._pending = {path: one for path, one in self._pending.items() if path in stamps}

    def _note_new(self, path: Path, live: bool) -> Iterator[Notice]:
        sitting = self._chair.sitting
        seat = self._clock.seat_for(sitting, _modified(path)) if live else None
        # A stalled copy that goes on may be the last patient's, or the camera's next shot.
        stalled = self._broken.pop(path, None)
        sure = stalled is None or stalled.seat == seat
        new = NewFile(ImageFile(path, self._folder), live, seat if sure else None)
        self._pending[path] = _Pending(new)
        if live and sitting and not seat and is_image(path) and not self._told_of_dates:
            self._told_of_dates = True
            yield Notice(
                "A new file is dated before the patient sat down, so it was not given to them. "
                "If it is theirs, the camera's clock is slow."
            )


def _volume_of(folder: Path) -> int | None:
    try:
        return folder.stat().st_dev
    except OSError:
        return None


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def _is_whole(path: Path) -> bool:
    """A camera may pause in mid-file, or reserve the whole size before it writes."""
    if not is_image(path):
        return False
    try:
        content = read_bytes(path)
        pixels = decode(content, at_least=64).pixels
    except UnreadableError:
        return False
    # An uncompressed picture decodes even while a third of it is still reserved zeros.
    return not content.endswith(bytes(min(len(content), pixels.size) // 3 + 4096))
