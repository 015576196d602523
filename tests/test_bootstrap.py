import importlib.util
from pathlib import Path

import pytest


def test_without_root_one_message_names_what_to_install(monkeypatch):
    spec = importlib.util.spec_from_file_location(
        "bootstrap", Path(__file__).parents[1] / "packaging/bootstrap.py"
    )
    bootstrap = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(bootstrap)
    monkeypatch.setattr(
        bootstrap, "QT_LIBRARIES", {"libc.so.6": "libc6", "libabsent.so.1": "libabsent1"}
    )
    monkeypatch.setattr(bootstrap.shutil, "which", lambda name: name)
    monkeypatch.setattr(bootstrap.os, "geteuid", lambda: 1000)
    with pytest.raises(SystemExit, match="sudo apt-get install libabsent1"):
        bootstrap.install_system_libraries()
