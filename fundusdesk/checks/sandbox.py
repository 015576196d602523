"""Keep a check away from the user's records and settings."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch


@contextmanager
def sandbox() -> Iterator[Path]:
    """A scratch folder that is also the home of this process and of those it starts."""
    with TemporaryDirectory(prefix="fundusdesk-", ignore_cleanup_errors=True) as folder:
        changes = {"FUNDUSDESK_HOME": str(Path(folder, "home"))}
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
            changes["QT_QPA_PLATFORM"] = "offscreen"
        with patch.dict(os.environ, changes):
            yield Path(folder)
