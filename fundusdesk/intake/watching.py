"""Screen each photograph as the camera finishes writing it.

The folder is polled: change notifications do not cross most network shares.
"""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fundusdesk.analysis.verdict import Result
from fundusdesk.clinic.photographs import Person, Photograph
from fundusdesk.imaging.files import ImageFile, is_image, stamp_of, walk_files
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, read_bytes
from fundusdesk.intake.importing import Intake
from fundusdesk.progress import Notice

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener

POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 10  # a file that stays unreadable and unchanged for so long is an error
_BACKLOG_STEP = 4  # earlier files are taken a few at a time, so that a new one never waits
_UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart")


@dataclass(frozen=True, slots=True)
class Arrival:
    photograph: Photograph
    live: bool
    """It was taken during the watch, so the patient may still be seated."""

    @property
    def needs_retake(self) -> bool:
        verdict = self.photograph.verdict
        if self.photograph.outcome.tags.dicom and verdict.result is Result.NOT_FUNDUS:
            return False  # an OCT scan beside the photographs is no failed shot
        return self.live and not verdict.gradable


@dataclass
class _Pending:
    stamp: str
    since: float
    seated: Person | None
    """Who was seated when the file first appeared, not when it was finished."""
    live: bool


def watch_folder(
    folder: Path,
    intake: Intake,
    screener: "Screener",
    seated: Callable[[], Person | None] = lambda: None,
) -> Generator[Arrival | Notice | None, None, None]:
    """Never ends. None is a heartbeat, at which the reader can stop."""
    folder = folder.resolve()
    done: dict[Path, str] = {}
    pending: dict[Path, _Pending] = {}
    live = False  # files that were there before the watch, or during an outage, are not
    reachable = True
    while True:
        started = time.monotonic()
        unreadable: list[Path] = []
        stamps = {path: stamp_of(path) for path in walk_files(folder, unreadable)}
        pause = max(POLL_SECONDS, time.monotonic() - started)
        if reachable != (folder not in unreadable):
            reachable = not reachable
            yield Notice(
                f"{folder} is back." if reachable else f"{folder} cannot be reached. Still trying."
            )
        if not unreadable:
            done = {path: stamp for path, stamp in done.items() if path in stamps}
        pending = {path: waiting for path, waiting in pending.items() if path in stamps}

        still: list[Path] = []
        for path, stamp in stamps.items():
            if done.get(path) == stamp or path.suffix.lower() in _UNFINISHED:
                continue
            waiting = pending.setdefault(
                path, _Pending("", started, seated() if live else None, live)
            )
            if waiting.stamp == stamp:
                still.append(path)
            else:
                waiting.stamp, waiting.since = stamp, started
        live = reachable

        backlog = [path for path in still if not pending[path].live]
        worked_until = time.monotonic() + pause
        for number, path in enumerate([path for path in still if pending[path].live] + backlog):
            waiting = pending[path]
            if not waiting.live and number >= _BACKLOG_STEP and time.monotonic() > worked_until:
                break
            if _is_finished(path) or started - waiting.since > _PATIENCE_SECONDS:
                done[path] = pending.pop(path).stamp
                files = [ImageFile(path, folder)] if is_image(path) else []
                for photograph, recalled in intake.screen(screener, files, fallback=waiting.seated):
                    yield Arrival(photograph, waiting.live and not recalled)
        yield None
        time.sleep(max(0, worked_until - time.monotonic()))


def _is_finished(path: Path) -> bool:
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
