"""Where FundusDesk keeps things. FUNDUSDESK_HOME moves them all under one folder."""

import os
from pathlib import Path

import fundusdesk_resources
import platformdirs

RESOURCES = Path(fundusdesk_resources.__file__).parent
SAMPLE = RESOURCES / "retina.jpg"
ICON = RESOURCES / "icon.svg"

_PLATFORM = platformdirs.PlatformDirs("FundusDesk", appauthor=False)


def data_folder() -> Path:
    """The user's store, settings, models and training runs."""
    return _private("data", _PLATFORM.user_data_path)


def cache_folder() -> Path:
    """Whatever can be made again."""
    return _private("cache", _PLATFORM.user_cache_path)


def log_folder() -> Path:
    return _private("logs", _PLATFORM.user_log_path)


def _private(name: str, usual: Path) -> Path:
    home = os.environ.get("FUNDUSDESK_HOME")
    folder = Path(home, name) if home else usual
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
