"""What makes `doctor` and `speed` fail."""

from fundusdesk.models.runners.gpu_probe import TAKEN_OVER


class CheckFailedError(Exception):
    pass


def refuse_takeover(*said: str) -> None:
    """Screening is right to go on without its GPU, but a check would then pass a dead one."""
    for line in "\n".join(said).splitlines():
        if TAKEN_OVER in line:
            raise CheckFailedError(line)
