"""Pictures that show what the audit found."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode, encode_jpeg, read_bytes, shrink
from fundusdesk_trainer.data.audit import Fault

_SHOWN = 6
_SIDE = 200


def example_pictures(fault: Fault) -> Iterator[tuple[bytes, str]]:
    """A JPEG and a caption for a few of its files. The JPEG is empty where there is no picture."""
    each = 3 if fault.kind == "shortcut" else 2
    sets = (
        islice(zip(*both, strict=True), each)
        for both in zip(fault.files, fault.captions, strict=True)
    )
    for file, caption in islice((pair for pairs in sets for pair in pairs), _SHOWN):
        jpeg = b""
        if fault.kind != "unusable":
            with suppress(UnreadableError):
                jpeg = encode_jpeg(shrink(decode(read_bytes(Path(file)), _SIDE).pixels, _SIDE))
        yield jpeg, f"{Path(file).name}: {caption}"
