"""Write a file so that it is either whole or untouched."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fundusdesk.errors import UserError, explain


@contextmanager
def atomic_path(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path beside `target`, and move it into place if the block succeeds.

    `durable` waits for the disk; leave it off for the many small files that can be made again.
    """
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise cannot_save(target, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def save_bytes(target: Path, content: bytes, *, durable: bool = True, mode: int = 0) -> None:
    with atomic_path(target, durable=durable) as scratch:
        scratch.write_bytes(content)
        if mode:
            scratch.chmod(mode)


def cannot_save(target: Path, error: OSError) -> UserError:
    hint = ""
    if isinstance(error, PermissionError):
        hint = " If it is open in Excel or another program, close it; or choose another folder."
    return UserError(f"Could not save {target}: {explain(error)}.{hint}")
