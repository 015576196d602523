import os
import threading

import pytest
from hypothesis import HealthCheck, settings

from fundusdesk.checks import specimens
from fundusdesk.services.screeners import Screeners
from fundusdesk.storage.settings import UserSettings
from fundusdesk.storage.store import Store

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["HF_HUB_OFFLINE"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "cache").mkdir()
    os.environ["FUNDUSDESK_HOME"] = str(home)
    return home


@pytest.fixture(autouse=True)
def home(shared_home, tmp_path_factory, monkeypatch):
    """Each test has its own records and settings. Exported encoders are shared, being slow."""
    own = tmp_path_factory.mktemp("home")
    (own / "cache").symlink_to(shared_home / "cache")
    monkeypatch.setenv("FUNDUSDESK_HOME", str(own))
    before = set(threading.enumerate())
    yield own
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive(), f"{thread.name} outlived its test"


@pytest.fixture(scope="session")
def healthy():
    return specimens.retina(900)


@pytest.fixture(scope="session")
def diseased():
    return specimens.with_lesions(specimens.retina(900, degrees=12))


@pytest.fixture(scope="session")
def screeners(shared_home):
    with Screeners() as screeners:
        yield screeners


@pytest.fixture(scope="session")
def screener(screeners):
    with Store(None) as store:
        return screeners.get(store, "eff", "cpu")


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    """24 photographs in the folders `normal` and `dr`."""
    return specimens.write_classes(tmp_path_factory.mktemp("classes"), 12)


@pytest.fixture
def store():
    with UserSettings().open_store() as store:
        yield store
