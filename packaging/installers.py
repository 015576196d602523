"""Pack a frozen app for each system."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bootstrap import FONTS, QT_LIBRARIES

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Frozen:
    work: Path
    """Holds `dist/FundusDesk` and `assets`."""
    out: Path
    version: str
    flavour: str

    @property
    def app(self) -> Path:
        return self.work / "dist" / "FundusDesk"

    def name(self, system: str) -> str:
        return f"FundusDesk-{self.version}-{self.flavour}-{system}-{platform.machine().lower()}"


def slim_linux(frozen: Frozen) -> None:
    """There the windowed program is the console one, and conda's libraries keep their symbols."""
    window = frozen.app / "fundusdesk-window"
    window.unlink()
    window.symlink_to("fundusdesk")
    for pattern in ("libtorch_*.so", "libpython3*.so.*", "libstdc++.so.*", "libgfortran.so.*"):
        for library in (frozen.app / "_internal").glob(pattern):
            if not library.is_symlink():
                subprocess.run(["strip", "--strip-unneeded", library], check=True)


def pack_linux(frozen: Frozen) -> list[Path]:
    archive = frozen.out / f"{frozen.name('linux')}.tar.gz"
    subprocess.run(
        [
            "tar",
            "--owner=0",
            "--group=0",
            "-C",
            frozen.app.parent,
            "-czf",
            archive,
            frozen.app.name,
        ],
        check=True,
    )
    return [archive, _deb(frozen)]


def _deb(frozen: Frozen) -> Path:
    """It has no install scripts, so neither upgrading nor removing it can touch users' data."""
    root = frozen.work / "deb"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(frozen.app, root / "opt/fundusdesk", symlinks=True, copy_function=os.link)
    for source, target in {
        HERE / "fundusdesk.desktop": "usr/share/applications/fundusdesk.desktop",
        frozen.work / "assets/icon.png": "usr/share/icons/hicolor/512x512/apps/fundusdesk.png",
        frozen.work / "assets/licences/NOTICE.md": "usr/share/doc/fundusdesk/copyright",
    }.items():
        (root / target).parent.mkdir(parents=True)
        shutil.copy(source, root / target)
    (root / "usr/bin").mkdir()
    (root / "usr/bin/fundusdesk").symlink_to("/opt/fundusdesk/fundusdesk")

    package, other = ("fundusdesk", "fundusdesk-cuda")[:: 1 if frozen.flavour == "cpu" else -1]
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    libraries = [
        f"libc6 (>= {platform.libc_ver()[1]})",
        "libcups2",
        "libstdc++6",
        "zlib1g",
        *QT_LIBRARIES.values(),
    ]
    files = (file for file in root.rglob("*") if not file.is_symlink())
    control = {
        "Package": package,
        "Version": frozen.version,
        "Architecture": architecture,
        "Maintainer": "FundusDesk maintainers",
        "Section": "science",
        "Priority": "optional",
        "Installed-Size": sum(file.stat().st_size for file in files) // 1024,
        "Depends": ", ".join([*libraries, *FONTS]),
        "Recommends": "xdg-utils",
        "Conflicts": other,
        "Replaces": other,
        "Description": "screens fundus photographs for eye disease, offline\n"
        " A screening aid for research use, not a certified medical device.",
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(
        "".join(f"{name}: {value}\n" for name, value in control.items())
    )
    deb = frozen.out / f"{package}_{frozen.version}_{architecture}.deb"
    subprocess.run(
        ["dpkg-deb", "--root-owner-group", "-Zxz", "-z1", "--build", root, deb], check=True
    )
    return deb


def pack_windows(frozen: Frozen) -> list[Path]:
    name = frozen.name("windows")
    compiler = shutil.which("iscc") or Path(
        os.environ["PROGRAMFILES(X86)"], "Inno Setup 6", "ISCC.exe"
    )
    defined = {"Version": frozen.version, "Work": frozen.work, "Flavour": frozen.flavour}
    options = [
        *(f"/D{key}={value}" for key, value in defined.items()),
        f"/O{frozen.out}",
        f"/F{name}",
    ]
    subprocess.run([compiler, *options, HERE / "fundusdesk.iss"], check=True)
    return sorted(frozen.out.glob(f"{name}*"))


def pack_macos(frozen: Frozen) -> list[Path]:
    folder, image = frozen.work / "image", frozen.out / f"{frozen.name('macos')}.dmg"
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["ditto", frozen.app.with_suffix(".app"), folder / "FundusDesk.app"], check=True)
    (folder / "Applications").symlink_to("/Applications")
    options = ["-volname", "FundusDesk", "-format", "ULFO", "-ov", "-srcfolder"]
    subprocess.run(["hdiutil", "create", *options, folder, image], check=True)
    return [image]
