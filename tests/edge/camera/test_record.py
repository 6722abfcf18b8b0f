from pathlib import Path

import pytest
from msgspec.structs import replace

from edge.camera.record import CameraRecord, check_folder, read_record, write_record
from edge.terms.errors import TilegateError

RELEASED = Path(__file__).parents[2] / "released"
TEXT = (RELEASED / "camera.json").read_text()
RECORD = CameraRecord(
    line_scan=False,
    colour=False,
    width=1456,
    exposure_us=250,
    gain=1.5,
    red_gain=1.75,
    blue_gain=2.25,
    lens_position=3.0,
    mm_per_px=0.25,
    flat_field=False,
    lens_corrected=False,
)


def test_a_record_of_the_first_release_opens_whole_and_is_written_alike(tmp_path):
    assert read_record(RELEASED) == RECORD
    write_record(tmp_path / "new", RECORD)
    assert (tmp_path / "new/camera.json").read_text() == TEXT


def test_a_record_saved_again_on_windows_reads_the_same(tmp_path):
    (tmp_path / "camera.json").write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert read_record(tmp_path) == RECORD


def test_a_folder_without_a_record_takes_any_pictures(tmp_path):
    assert read_record(tmp_path) is None
    check_folder(tmp_path, RECORD, "")


def test_small_differences_fit_a_folder_but_cannot_add_up(tmp_path):
    for gain in (1.5, 1.52):
        check_folder(tmp_path, replace(RECORD, gain=gain), "")
        write_record(tmp_path, replace(RECORD, gain=gain))
    with pytest.raises(TilegateError, match=r"gain was 1\.5 and is now 1\.54\. Use another folder"):
        check_folder(tmp_path, replace(RECORD, gain=1.54), "Use another folder.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace('"format": 1', '"format": 2').encode(), "has format 2.*Update tilegate"),
        (TEXT.replace("250", '"short"').encode(), "is damaged.*exposure_us"),
        (b'{"gain": 2}', "is damaged.*line_scan"),
        (TEXT.encode("utf-16"), "is damaged"),
        (b"", "is damaged"),
        (b"[]", "is damaged"),
        (b'{"a":' * 100_000, "is damaged"),
    ],
    ids=["newer", "wrong type", "incomplete", "utf-16", "empty", "a list", "nested"],
)
def test_a_newer_or_damaged_record_is_refused_by_its_path(tmp_path, content, message):
    (tmp_path / "camera.json").write_bytes(content)
    with pytest.raises(TilegateError, match=rf"camera\.json {message}"):
        read_record(tmp_path)
