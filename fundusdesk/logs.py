"""The log file. It says where something failed, and never for whom."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from fundusdesk.folders import log_folder


class _WithoutMessages(logging.Formatter):
    """An exception's message may quote a file's name or a tag, so only its type is kept."""

    def formatException(self, exception: Any) -> str:
        lines = []
        error = exception[1]
        while error is not None:
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__name__}\n"]
            error = error.__cause__
        return "".join(lines)

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have cached it with the message
        return super().format(record)


def log_file() -> Path:
    return log_folder() / "fundusdesk.log"


def start_logging() -> None:
    handler = RotatingFileHandler(log_file(), "a", 1_000_000, 2, encoding="utf-8", delay=True)
    handler.setFormatter(_WithoutMessages("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for name in ("fundusdesk", "fundusdesk_trainer"):
        logger = logging.getLogger(name)
        for earlier in logger.handlers:
            earlier.close()
        logger.handlers = [handler]
        logger.setLevel(logging.WARNING)
