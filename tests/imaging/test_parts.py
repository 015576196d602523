"""Pages, frames and members of a ZIP are each a photograph."""

import io
import zipfile

import numpy as np
import pydicom
import pytest
import tifffile
from helpers import encoded, write
from hypothesis import given
from hypothesis import strategies as st
from parted import as_frames, as_pages, zipped
from pydicom import Dataset, uid

from fundusdesk.checks import specimens
from fundusdesk.imaging import archives, parts
from fundusdesk.imaging.parts import list_photographs, read_bytes
from fundusdesk.imaging.picture import UnreadableError
from fundusdesk.imaging.reading import decode

LEFT = specimens.retina(400)
RIGHT = np.ascontiguousarray(LEFT[:, ::-1])


def found(*paths):
    """Each photograph's picture, or why it has none, by its path from the first one's folder."""
    pictures = {}
    for file in list_photographs(paths).images:
        name = file.path.relative_to(paths[0].parent).as_posix()
        try:
            pictures[name] = decode(read_bytes(file.path))
        except UnreadableError as error:
            pictures[name] = str(error)
    return pictures


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tif (page {})", as_pages(LEFT[::4, ::4], LEFT, RIGHT)),
        ("a.dcm (frame {})", as_frames(LEFT, RIGHT)),
        ("IM1 (frame {})", as_frames(LEFT, RIGHT, syntax=uid.ImplicitVRLittleEndian)),
        ("a.dcm (frame {})", as_frames(LEFT, RIGHT, syntax=uid.DeflatedExplicitVRLittleEndian)),
        ("a.dcm (frame {})", as_frames(LEFT, RIGHT, syntax=uid.JPEG2000Lossless)),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("folder", ["", "day.zip/"])
def test_each_full_picture_is_a_file_of_its_own(folder, name, content, tmp_path):
    plain = name.partition(" ")[0]
    given = write(tmp_path / (folder or plain), zipped({plain: content}) if folder else content)
    pictures = found(given)
    assert list(pictures) == [folder + name.format(number) for number in (1, 2)]
    for picture, wanted in zip(pictures.values(), (LEFT, RIGHT), strict=True):
        assert np.array_equal(picture.pixels, wanted)
        assert not picture.others


def test_previews_are_no_photographs_but_a_smaller_eye_is(tmp_path):
    large = np.tile(LEFT, (2, 2, 1))
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(LEFT, subfiletype=1, subifds=1)
        file.write(large)
    assert found(path)["a.tif"].pixels.shape == large.shape
    assert len(found(write(path, as_pages(large, RIGHT)))) == 2


def test_a_tiff_that_has_lost_its_second_page_is_not_taken_for_one_eye(tmp_path):
    content = as_pages(LEFT, RIGHT)
    with tifffile.TiffFile(io.BytesIO(content)) as whole:
        second = whole.pages[1].offset
    for end in (second, second + 20):
        assert "cut short" in found(write(tmp_path / "a.tif", content[:end]))["a.tif"]


def test_a_frame_keeps_its_files_patient_and_its_own_eye(tmp_path):
    groups = [Dataset(), Dataset()]
    for group, eye in zip(groups, "LR", strict=True):
        group.FrameAnatomySequence = [Dataset()]
        group.FrameAnatomySequence[0].FrameLaterality = eye
    tags = {"PatientID": "007", "ImageLaterality": "L", "PerFrameFunctionalGroupsSequence": groups}
    pictures = found(write(tmp_path / "a.dcm", as_frames(LEFT, RIGHT, **tags))).values()
    assert [(p.tags.patient, p.tags.eye) for p in pictures] == [("007", "L"), ("007", "R")]


def test_too_many_pictures_in_a_file_are_refused(tmp_path):
    tiny = [LEFT[:8, :8]] * 101
    for name, content in (("a.tif", as_pages(*tiny)), ("a.dcm", as_frames(*tiny))):
        assert "over 100 pictures" in found(write(tmp_path / name, content))[name]


def test_a_zip_is_read_like_a_folder(tmp_path):
    eye = encoded(LEFT)
    inner = zipped({"1.jpg": eye, "deeper.zip": zipped({"1.jpg": eye})})
    members = {"b/10.jpg": eye, "b\\2.jpg": eye, "../../up.jpg": eye, "IM1": eye, "p.zip": inner}
    others = {"report.pdf": b"%PDF", "__MACOSX/._1.jpg": b"x", "bad.zip": b"PK"}
    pictures = found(path := write(tmp_path / "a.zip", zipped(members | others)))
    assert {name: p for name, p in pictures.items() if isinstance(p, str)} == {
        "a.zip/bad.zip": "The ZIP file is damaged or cut short.",
        "a.zip/p.zip/deeper.zip": "ZIPs are opened only two deep. Unpack this one first.",
    }
    assert {name for name, p in pictures.items() if not isinstance(p, str)} == {
        f"a.zip/{name}" for name in ("up.jpg", "b/2.jpg", "b/10.jpg", "IM1", "p.zip/1.jpg")
    }
    assert list_photographs([path]).other_files == 1


def test_two_members_of_one_name_both_count(tmp_path):
    content = zipped({"1.jpg": encoded(LEFT), "./1.jpg": encoded(RIGHT)})
    first, second = found(write(tmp_path / "a.zip", content)).values()
    assert not np.array_equal(first.pixels, second.pixels)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_FILES", "over 3 files"), ("MAX_UNPACKED_BYTES", "GB")]
)
def test_a_zip_past_a_limit_gets_one_refusal(limit, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, limit, 3)
    pair = zipped({"1.jpg": b"x", "2.jpg": b"y"})
    content = zipped({"a.zip": pair, "b.zip": pair})
    assert cause in found(write(tmp_path / "all.zip", content))["all.zip"]


def test_a_member_that_is_too_large_locked_or_damaged_gets_its_own_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "MAX_INNER_ZIP_BYTES", 10)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("1.jpg", "2.jpg", "3.jpg", "4.zip"):
            archive.writestr(name, encoded(LEFT, comment=name))
        archive.getinfo("1.jpg").flag_bits |= 1
        archive.getinfo("2.jpg").file_size = 1000
    locked, short, sound, large = found(write(tmp_path / "a.zip", file.getvalue())).values()
    assert ("password" in locked, "damaged" in short, "too large" in large) == (True,) * 3
    assert sound.pixels.shape == LEFT.shape


@given(st.sampled_from(["a.zip", "a.tif", "a.dcm"]), st.integers(0, 700), st.binary(max_size=8))
def test_a_damaged_container_gives_pictures_or_refusals(tmp_path_factory, name, place, junk):
    tiny = (LEFT[:6, :6], RIGHT[:6, :6])
    whole = {
        "a.zip": zipped({"1.tif": as_pages(*tiny), "2.jpg": b"x"}),
        "a.tif": as_pages(*tiny),
        "a.dcm": as_frames(*tiny),
    }[name]
    path = write(tmp_path_factory.mktemp("junk") / name, whole[:place] + junk + whole[place + 4 :])
    assert found(path) or list_photographs([path]).other_files


def test_a_discs_index_stands_for_its_dicom_files(tmp_path):
    write(tmp_path / "PT0" / "IM0", specimens.as_dicom(LEFT))
    write(tmp_path / "viewer" / "logo.jpg", LEFT)
    assert list(found(write(tmp_path / "DICOMDIR", bytes(128) + b"DICM"))) == ["PT0/IM0"]


def test_a_frames_bytes_are_a_dicom_file_and_always_the_same(tmp_path):
    write(tmp_path / "a.dcm", as_frames(LEFT, RIGHT))
    first, again = (read_bytes(tmp_path / "a.dcm (frame 2)") for _ in range(2))
    assert first == again
    assert np.array_equal(pydicom.dcmread(io.BytesIO(first)).pixel_array, RIGHT)
