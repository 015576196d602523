"""Make the icons, and gather the licences of all that ships. Runs in the build environment."""

import json
import re
import shutil
import sys
from importlib.metadata import distributions
from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImageReader

from fundusdesk.folders import ICON, RESOURCES

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_COMMON_TEXTS = Path("/usr/share/common-licenses")


def make_icons(folder: Path) -> None:
    reader = QImageReader(str(ICON))
    reader.setScaledSize(reader.size() * 2)
    reader.read().save(str(folder / "icon.png"))
    with Image.open(folder / "icon.png") as icon:
        icon.save(folder / "icon.ico")
        icon.save(folder / "icon.icns")


def gather_licences(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.copy(RESOURCES / "NOTICE.md", folder)
    lines = set()

    def keep(package: str, file: Path) -> None:
        if file.is_file() and file.suffix not in (".py", ".pyc"):
            (folder / package).mkdir(exist_ok=True)
            shutil.copy(file, folder / package / f"{file.parent.name}-{file.name}")

    for distribution in distributions():
        fields = ("License-Expression", "Classifier", "License")
        said = ((f, value) for f in fields for value in distribution.metadata.get_all(f, []))
        named = next(
            (v for f, v in said if f != "Classifier" or "License ::" in v), "see its folder"
        )
        first_line = named.partition("\n")[0].rpartition(":: ")[2]
        lines.add(f"{distribution.name} {distribution.version}: {first_line}")
        for file in distribution.files or []:
            if _LICENCE_FILE.search(file.name):
                keep(distribution.name, Path(str(file.locate())))
    for record in Path(sys.prefix).glob("conda-meta/*.json"):
        about = json.loads(record.read_bytes())
        lines.add(f"{about['name']} {about['version']}: {about.get('license', '')}")
        for text in Path(about.get("extracted_package_dir", folder)).glob("info/licenses/**/*"):
            keep(about["name"], text)
    for name in ("LGPL-3", "GPL-3"):  # Qt's wheels name their licence but do not hold its text
        keep("Qt", _COMMON_TEXTS / name)
    index = "Packages of the build environment, and their licences. Not all of them ship.\n\n"
    (folder / "INDEX.txt").write_text(index + "\n".join(sorted(lines, key=str.lower)), "utf-8")


if __name__ == "__main__":
    assets = Path(sys.argv[1])
    assets.mkdir(parents=True, exist_ok=True)
    make_icons(assets)
    gather_licences(assets / "licences")
