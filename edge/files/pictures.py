"""Finds and decodes picture files."""

import io
import os
import warnings
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from edge.files.memory import enough_memory
from edge.terms.errors import TilegateError

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 8 * MAX_PIXELS
# Pillow loads all its plugins for the first that is not among the commonest, so those come last.
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")

# A broken file gets our message alone. Older OpenCV has this call at its top level.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)


def is_hidden(name: str) -> bool:
    """Dot files, macOS's `._` twins and the folders that archivers and file servers leave."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "lost+found")


def find_pictures(folder: Path) -> list[Path]:
    return find_files(folder, SUFFIXES)


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Every such file below `folder`, sorted. Hidden files and folders are passed over."""
    found = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not is_hidden(name) and os.path.realpath(Path(parent, name)) not in visited
        )
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def _unreadable(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise TilegateError(f"{error.filename} cannot be listed: {error.strerror}. Check its rights.")


def read_picture(path: Path, bits: int = 16) -> np.ndarray:
    """Upright 8-bit pixels: (h, w) for a grey file, (h, w, 3) in B, G, R order for a colour one."""
    with enough_memory(path):
        return as_pixels(read_stored(path), str(path), bits)


def read_stored(path: Path) -> np.ndarray:
    """At the file's own depth."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(str(path))
        with enough_memory(path):
            content = path.read_bytes()
    except OSError as error:
        raise TilegateError(
            f"{path} cannot be read: {error.strerror}. Check the path and its rights."
        ) from error
    return _decode(content, str(path))


def decode_picture(content: bytes, name: str) -> np.ndarray:
    with enough_memory(name):
        return as_pixels(_decode(content, name), name)


def _decode(content: bytes, name: str) -> np.ndarray:
    # Pillow reads the size without decoding, and sees a cut-off PNG before libpng prints about it.
    from PIL import Image

    broken = TilegateError(
        f"{name} is not a whole PNG, JPEG, BMP, TIFF or WebP picture. Replace or remove it."
    )
    try:
        with (
            enough_memory(name),
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(content), formats=_FORMATS) as header,
        ):
            if header.width * header.height > MAX_PIXELS:
                raise _too_large(name)
            header.verify()
    except Image.DecompressionBombError:
        raise _too_large(name) from None
    except (OSError, SyntaxError, ValueError, IndexError) as error:
        raise broken from error
    try:
        with enough_memory(name):
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
            if pixels is None:
                raise broken
            return pixels
    except cv2.error as error:
        raise broken from error


def as_pixels(pixels: np.ndarray, name: str = "The picture", bits: int = 16) -> np.ndarray:
    """8 bits and no alpha channel, from grey, BGR or BGRA in 8 bits, or in the low `bits` of 16."""
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if (
        pixels.dtype not in (np.uint8, np.uint16)
        or pixels.ndim not in (2, 3)
        or channels not in (1, 3, 4)
        or not pixels.size
    ):
        raise TilegateError(
            f"{name} has {pixels.dtype} pixels in the shape {pixels.shape}. Give 8 or 16 bits, in grey or colour."
        )
    if pixels.dtype == np.uint16:
        # The high byte undoes both ways of widening 8 bits: times 256 and times 257.
        pixels = np.minimum(pixels >> (bits - 8), 255).astype(np.uint8)
    if channels == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
    return pixels[..., 0] if pixels.ndim == 3 and channels == 1 else pixels


def bits_for(highest: int) -> int:
    """The depth of a camera whose 16-bit files reach that value."""
    return next(bits for bits in (8, 10, 12, 14, 16) if highest < 2**bits)


def _too_large(name: str) -> TilegateError:
    return TilegateError(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels. Crop or reduce it.")
