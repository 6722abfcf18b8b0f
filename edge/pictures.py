"""Finds and decodes picture files."""

import os
from pathlib import Path

import cv2
import numpy as np

from edge.errors import TilegateError

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})


def find_pictures(folder: Path) -> list[Path]:
    """Every picture below `folder`, sorted. Hidden files and folders are passed over."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES)


def read_picture(path: Path) -> np.ndarray:
    """8-bit pixels: (h, w) for a grey file, (h, w, 3) in B, G, R order for a colour one."""
    content = np.frombuffer(path.read_bytes(), np.uint8)
    pixels = cv2.imdecode(content, cv2.IMREAD_ANYCOLOR) if content.size else None
    if pixels is None:
        raise TilegateError(f"{path} is not a readable picture. Replace or remove it.")
    return pixels
