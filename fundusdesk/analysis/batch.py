"""Screen many files at once. One bad file never stops the rest."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from fundusdesk.analysis.dust import FEWEST_FRAMES, DustMap, DustMemory, camera_of
from fundusdesk.analysis.preprocess import field_for
from fundusdesk.analysis.reasons import Code, Reason
from fundusdesk.analysis.results import Analysis
from fundusdesk.analysis.verdict import Result, Verdict
from fundusdesk.errors import explain
from fundusdesk.imaging.field import Field
from fundusdesk.imaging.files import ImageFile, is_dicom
from fundusdesk.imaging.identity import bytes_if_still, content_id
from fundusdesk.imaging.picture import Picture, UnreadableError
from fundusdesk.imaging.reading import read_bytes
from fundusdesk.imaging.shading import Shading, shading_of
from fundusdesk.imaging.tags import Tags
from fundusdesk.workers import Workers, worker_count

if TYPE_CHECKING:
    from fundusdesk.analysis.screener import Screener

_LOOK_AHEAD = FEWEST_FRAMES + 4  # so that a folder's first photographs are cleaned too
_SEVERAL = "The file holds several pictures. Give it its true suffix, .tif or .dcm."

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Screened:
    """An analysis travels with its file from here on, so that the two cannot be mismatched."""

    file: ImageFile
    content_id: str
    """Blank where the file could not be read at all."""
    analysis: Analysis
    recalled: bool = False
    """The analysis is an earlier one, and the file was not screened again."""


Recall = Callable[[str], Analysis | None]
Keep = Callable[[str, bytes, Picture], None]
"""Is given a new photograph's content id, bytes and picture, on a worker."""
Sink = Callable[[Screened, Picture], None]
"""Runs on a worker, while the decoded picture is at hand."""
Complete = Callable[[Field, Analysis], Analysis]
"""Adds to an analysis, new or recalled, before the sinks see it."""
PatientOf = Callable[[ImageFile, Tags], str]
"""Anything that is equal for one patient's photographs. Blank where nothing is known."""


@dataclass(frozen=True, slots=True)
class _Decoded:
    file: ImageFile
    content_id: str
    field: Field
    shading: Shading
    earlier: Analysis | None


def screen_files(
    screener: "Screener",
    files: Iterable[ImageFile],
    sinks: Sequence[Sink] = (),
    recall: Recall | None = None,
    keep: Keep | None = None,
    dust: DustMemory | None = None,
    patient_of: PatientOf = lambda file, tags: tags.patient,
    complete: Complete | None = None,
) -> Generator[Screened]:
    """In the order given. `recall` looks up an earlier analysis by content id; a file that has
    one is decoded only for `sinks` or to `complete` it. Without `dust`, it is learned from these
    files alone.
    """

    def decode(file: ImageFile) -> _Decoded | Screened:
        content, known_as = b"", ""
        try:
            content = read_bytes(file.path)
            known_as = content_id(content)
            earlier = recall(known_as) if recall else None
            if earlier and not (sinks or complete):
                return Screened(file, known_as, earlier, recalled=True)
            field = field_for(content, screener.model.card.preprocessing)
            if field.picture.others:
                raise UnreadableError(_SEVERAL)
            # Dozens of photographs are under way, and their files would fill the memory.
            field = replace(field, source=partial(bytes_if_still, file.path, known_as))
            decoded = _Decoded(file, known_as, field, shading_of(field), earlier)
        except Exception as error:
            return failed(file, known_as, error, _salvaged_tags(content))
        if keep and not earlier:
            keep(known_as, content, field.picture)
        return decoded

    def analyse(job: tuple[_Decoded, DustMap] | Screened) -> Screened:
        if isinstance(job, Screened):
            return job
        one, dust_map = job
        try:
            analysis = one.earlier or screener.screen(one.field, dust_map.find_in(one.shading))
            analysis = complete(one.field, analysis) if complete else analysis
        except Exception as error:
            return failed(one.file, one.content_id, error, one.field.picture.tags)
        screened = Screened(one.file, one.content_id, analysis, recalled=bool(one.earlier))
        for sink in sinks:
            sink(screened, one.field.picture)
        return screened

    def failed(file: ImageFile, known_as: str, error: Exception, tags: Tags) -> Screened:
        unreadable = isinstance(error, UnreadableError)
        if not unreadable:
            _log.error("Screening failed on photograph %s", known_as, exc_info=error)
        reason = Reason(Code.UNREADABLE if unreadable else Code.FAILED, (explain(error),))
        analysis = Analysis(Verdict(Result.ERROR, (reason,)), screener.used, tags=tags)
        return Screened(file, known_as, analysis)

    with closing(Workers(worker_count(screener.device))) as workers:
        jobs = _with_dust_maps(workers.map(decode, files), dust or DustMemory(), patient_of)
        yield from workers.map(analyse, jobs)


def _with_dust_maps(
    photographs: Iterator[_Decoded | Screened], dust: DustMemory, patient_of: PatientOf
) -> Iterator[tuple[_Decoded, DustMap] | Screened]:
    """Dust is learned in the files' order, so that no result depends on which worker was first."""
    waiting: deque[_Decoded | Screened] = deque()

    def oldest() -> tuple[_Decoded, DustMap] | Screened:
        one = waiting.popleft()
        return one if isinstance(one, Screened) else (one, dust.map_of(camera_of(one.field)))

    for one in photographs:
        if isinstance(one, _Decoded) and len(one.field.outline) and not one.earlier:
            patient = patient_of(one.file, one.field.picture.tags)
            dust.learn(camera_of(one.field), one.shading, patient)
        waiting.append(one)
        if len(waiting) > _LOOK_AHEAD:
            yield oldest()
    while waiting:
        yield oldest()


def _salvaged_tags(content: bytes) -> Tags:
    if not is_dicom(content):
        return Tags()
    from fundusdesk.imaging.dicom_tags import salvage_tags  # pydicom is slow to import

    return salvage_tags(content)
