"""Screen many files at once. One bad file never stops the rest."""

import logging
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fundusdesk.analysis.outcome import Outcome
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.errors import explain
from fundusdesk.imaging.files import ImageFile
from fundusdesk.imaging.identity import content_id
from fundusdesk.imaging.picture import Picture, UnreadableError
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.workers import map_ahead, worker_count

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Screened:
    """An outcome travels with its file from here on, so that the two cannot be mismatched."""

    file: ImageFile
    content_id: str
    """Blank where the file could not be read at all."""
    outcome: Outcome
    recalled: bool = False
    """The outcome is an earlier one, and the file was not screened again."""


Recall = Callable[[str], Outcome | None]
Sink = Callable[[Screened, bytes, Picture], None]
"""Runs on the worker, while the file's bytes and its decoded picture are at hand."""


def screen_files(
    screener: "Screener",
    files: Iterable[ImageFile],
    sinks: Sequence[Sink] = (),
    recall: Recall | None = None,
    sinks_for_new: Sequence[Sink] = (),
) -> Generator[Screened, None, None]:
    """In the order given. `recall` looks up an earlier outcome by content id.

    A file with an earlier outcome is decoded only if there are `sinks`.
    """

    def screen(file: ImageFile) -> Screened:
        known_as = ""
        try:
            content = read_bytes(file.path)
            known_as = content_id(content)
            earlier = recall(known_as) if recall else None
            if earlier and not sinks:
                return Screened(file, known_as, earlier, recalled=True)
            field = field_for(content, screener.model.card.preprocessing)
            screened = Screened(file, known_as, earlier or screener.screen(field), bool(earlier))
        except UnreadableError as error:
            return failed(file, known_as, str(error))
        except Exception as error:
            _log.exception("Screening failed on photograph %s", known_as)
            return failed(file, known_as, f"It could not be screened: {explain(error)}.")
        for sink in sinks if earlier else (*sinks_for_new, *sinks):
            sink(screened, content, field.picture)
        return screened

    def failed(file: ImageFile, known_as: str, reason: str) -> Screened:
        return Screened(file, known_as, Outcome(Verdict(Result.ERROR, reason), screener.judge))

    return map_ahead(screen, files, worker_count(screener.device))
