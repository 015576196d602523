"""The real commands reach no network, and write only where they were told to."""

import ctypes
import os
import platform
import signal
import socket
import struct
import subprocess
import sys

import pytest

from fundusdesk.folders import SAMPLE
from fundusdesk.workers import own_command

SOCKET_CALL = {"x86_64": 41, "aarch64": 198}.get(platform.machine())

pytestmark = pytest.mark.skipif(sys.platform != "linux" or not SOCKET_CALL, reason="needs seccomp")


def forbid_the_internet():
    """Have the kernel kill this process, or any that it starts, for making an internet socket.
    Python's own hooks would miss a library's native code."""
    load, jump_if_equal, answer, allow, kill = 0x20, 0x15, 0x06, 0x7FFF0000, 0x80000000
    call, first_argument = 0, 16
    steps = [
        (load, 0, 0, call),
        (jump_if_equal, 0, 3, SOCKET_CALL),
        (load, 0, 0, first_argument),
        (jump_if_equal, 2, 0, socket.AF_INET),
        (jump_if_equal, 1, 0, socket.AF_INET6),
        (answer, 0, 0, allow),
        (answer, 0, 0, kill),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert not prctl(no_new_privileges, 1, 0, 0, 0)
    assert not prctl(
        set_seccomp, with_filter, struct.pack("HP", len(steps), ctypes.addressof(code))
    )


@pytest.fixture
def offline(tmp_path):
    """Starts a command for a user who has set nothing, and finds that their home stays empty."""
    folders = {name: tmp_path / name for name in ("HOME", "TMPDIR")}
    for folder in folders.values():
        folder.mkdir()
    kept = ("PATH", "FUNDUSDESK_HOME", "QT_QPA_PLATFORM", "LD_LIBRARY_PATH", "OMP_NUM_THREADS")
    environment = {name: os.environ[name] for name in kept if name in os.environ} | folders

    def start(*command):
        return subprocess.Popen(
            command,
            cwd=folders["HOME"],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=forbid_the_internet,
        )

    yield start
    assert [path for f in folders.values() for path in f.rglob("*") if path.is_file()] == []


def status(process):
    process.communicate()
    return process.returncode


def test_the_trap_springs(offline):
    assert status(offline(sys.executable, "-c", "import socket; socket.socket()")) == -signal.SIGSYS


@pytest.mark.parametrize(
    "command",
    [
        "screen DATA/dr --keep --out OUT/a.xlsx --overlays OUT --reports OUT --naming folder",
        "train DATA --out OUT",
        "evaluate eff DATA --html OUT/a.html",
    ],
)
def test_a_command_keeps_to_itself(command, offline, classes, tmp_path):
    places = (word.replace("OUT", str(tmp_path / "out")) for word in command.split())
    words = [word.replace("DATA", str(classes)) for word in places]
    assert status(offline(*own_command(), *words)) == 0


def test_watching_keeps_to_itself(offline, tmp_path):
    (camera := tmp_path / "camera").mkdir()
    with offline(*own_command(), "watch", camera) as process:
        assert "Watching" in process.stdout.readline()
        (camera / "1_L.jpg").write_bytes(SAMPLE.read_bytes())
        assert "routine" in process.stdout.readline()
        process.terminate()
        assert status(process) == 0


def test_the_window_keeps_to_itself(offline):
    script = """if __name__ == "__main__":
        from fundusdesk.folders import SAMPLE
        from fundusdesk.ui.driving import driven_window, wait_until
        with driven_window([SAMPLE]) as window:
            wait_until(lambda: not window.screening.viewer.canvas.image.isNull())"""
    assert status(offline(sys.executable, "-c", script)) == 0


def test_hugging_faces_telemetry_is_off(offline):
    script = "import fundusdesk_trainer, huggingface_hub.constants as c"
    assert (
        status(offline(sys.executable, "-c", f"{script}; assert c.HF_HUB_DISABLE_TELEMETRY")) == 0
    )
