import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edge import Inspector, TilegateError
from edge.files.pictures import find_pictures, read_picture
from edge.sim.tiles import draw_tile

COLOUR = draw_tile("crack", np.random.default_rng(3), (200, 160))
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_the_same_pixels_in_any_format_get_the_same_score(model_path, tmp_path, pixels):
    bgr = pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    bgra = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    forms = {
        "a.png": pixels, "b.BMP": pixels, "c.tif": pixels, "d.tiff": pixels * np.uint16(257),
        "e.tif": bgr * np.uint16(256), "f.png": pixels * np.uint16(257), "g.png": bgr, "h.png": bgra, "i.tif": bgra,
    }  # fmt: skip
    for name, form in forms.items():
        cv2.imwrite(str(tmp_path / name), form)
    inspector = Inspector(model_path)
    verdicts = [inspector.inspect(path) for path in find_pictures(tmp_path)]
    assert len(verdicts) == len(forms)
    assert {(v.score, v.features) for v in verdicts} == {
        (verdicts[0].score, inspector.inspect(pixels).features)
    }


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(
        tmp_path / f"turned.{suffix}", exif=exif, quality=98 if suffix == "jpg" else None
    )
    assert np.abs(read_picture(tmp_path / f"turned.{suffix}").astype(int) - GREY).mean() < 1.5


def test_clutter_is_passed_over_and_odd_names_are_found(tmp_path):
    wanted = ["deep/er/x.tiff", "lot 1/Fêlure 2.JPG"]
    for name in [*wanted, "Thumbs.db", "._x.png", ".cache/y.png", "__MACOSX/z.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert find_pictures(tmp_path) == [tmp_path / name for name in wanted]


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tif"])
@pytest.mark.parametrize("keep", [0, 0.6])
def test_a_cut_off_picture_gets_one_message(tmp_path, capfd, suffix, keep):
    content = cv2.imencode(suffix, COLOUR)[1].tobytes()
    (tmp_path / f"cut{suffix}").write_bytes(content[: int(keep * len(content))])
    with pytest.raises(TilegateError, match="is not a whole"):
        read_picture(tmp_path / f"cut{suffix}")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("side", [9_000, 30_000])
def test_a_vast_picture_is_refused_within_a_cap_on_memory(tmp_path, side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 16, 6, 0, 0, 0))
    (tmp_path / "vast.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"0")) + chunk(b"IEND", b"")
    )
    code = (
        "import resource, pathlib, sys; from edge.files.pictures import read_picture;"
        "resource.setrlimit(resource.RLIMIT_DATA, (500 << 20,) * 2); read_picture(pathlib.Path(sys.argv[1]))"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "vast.png"], capture_output=True, text=True, timeout=60
    )
    assert "past the limit of 64 megapixels" in result.stderr


def test_a_folder_that_cannot_be_listed_is_not_taken_for_an_empty_one(tmp_path, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr("os.scandir", refuse)
    with pytest.raises(TilegateError, match="cannot be listed"):
        find_pictures(tmp_path)
