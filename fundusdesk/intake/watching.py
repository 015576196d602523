"""Find each file as the camera finishes writing it.

The folder is polled: change notifications do not cross most network shares.
"""

import time
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.evidence import Seat
from fundusdesk.clinic.photographs import Photograph
from fundusdesk.imaging.files import ImageFile, is_archive, is_image, stamp_of, walk_files
from fundusdesk.imaging.parts import modified_at, parts_of
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, read_bytes
from fundusdesk.intake.seating import CameraClock, Chair, Sitting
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
    sitting: Sitting | None
    stamp: str = ""
    since: float = 0
    parts: deque[NewFile] = field(default_factory=deque)
    """Once it is finished: its photographs that have not yet been handed on."""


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
                waiting.parts.clear()

    def finished_files(self, until: float) -> Iterator[NewFile]:
        """Live shots first."""
        waiting = (self._pending[path] for path in self._still)
        steps = 0
        for one in sorted(waiting, key=lambda one: not one.new.live):
            path, finished = one.new.file.path, False
            while not finished:
                if not one.new.live and steps >= _BACKLOG_STEP and time.monotonic() > until:
                    return
                steps += 1
                if not (one.parts or self._finish(one)):
                    break
                new = one.parts.popleft() if one.parts else None
                if finished := not one.parts:
                    self._done[path] = self._pending.pop(path).stamp
                if new:
                    yield new

    def _finish(self, one: _Pending) -> bool:
        """Find its photographs, unless the camera may still be writing it."""
        path = one.new.file.path
        paths = parts_of(path)[0] if is_archive(path) or is_image(path) else []
        # A ZIP's list of members is written last.
        whole = paths != [path] if is_archive(path) else bool(paths) and all(map(_is_whole, paths))
        if not whole:
            if time.monotonic() - one.since <= _PATIENCE_SECONDS:
                return False
            self._broken[path] = one.new
        of_one_visit = len({part.parent for part in paths}) == 1
        for part in paths:
            seat = one.new.seat
            # A ZIP that was made just now may hold other patients' photographs, or old ones.
            if is_archive(path) and part != path:
                recent = CameraClock().seat_for(one.sitting, modified_at(part) or 0)
                seat = seat if of_one_visit and recent else None
            one.parts.append(NewFile(replace(one.new.file, path=part), one.new.live, seat))
        return True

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
        seat = self._clock.seat_for(sitting, modified_at(path) or 0) if live else None
        # A stalled copy that goes on may be the last patient's, or the camera's next shot.
        stalled = self._broken.pop(path, None)
        sure = stalled is None or stalled.seat == seat
        new = NewFile(ImageFile(path, self._folder), live, seat if sure else None)
        self._pending[path] = _Pending(new, sitting)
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


def _is_whole(path: Path) -> bool:
    """A camera may pause in mid-file, or reserve the whole size before it writes."""
    try:
        content = read_bytes(path)
        pixels = decode(content, at_least=64).pixels
    except UnreadableError:
        return False
    # An uncompressed picture decodes even while a third of it is still reserved zeros.
    return not content.endswith(bytes(min(len(content), pixels.size) // 3 + 4096))
