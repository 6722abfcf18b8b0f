"""Turns the bytes of a GenICam pixel format into 8-bit grey or B, G, R."""

import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np

_NAME = re.compile(
    r"(Mono|Bayer(?:RG|GR|GB|BG))(8|10|12|14|16)(p|Packed)?|(RGB|BGR)(8|10|12|14|16)(?:Packed)?"
)
# GenICam names a mosaic by its first row. OpenCV's two-letter names start one pixel in, so they differ.
_TO_BGR = {
    "BayerRG": cv2.COLOR_BayerRGGB2BGR,
    "BayerGR": cv2.COLOR_BayerGRBG2BGR,
    "BayerGB": cv2.COLOR_BayerGBRG2BGR,
    "BayerBG": cv2.COLOR_BayerBGGR2BGR,
    "RGB": cv2.COLOR_RGB2BGR,
}


class PixelFormat(NamedTuple):
    name: str
    layout: str
    bits: int
    packing: str

    @classmethod
    def named(cls, name: str) -> "PixelFormat | None":
        """None for one that cannot be read."""
        if not (match := _NAME.fullmatch(name)):
            return None
        found = cls(name, match[1] or match[4], int(match[2] or match[5]), match[3] or "")
        return None if found.packing == "Packed" and found.bits not in (10, 12) else found

    @property
    def channels(self) -> int:
        return 3 if self.layout in ("RGB", "BGR") else 1

    @property
    def wire_bits(self) -> int:
        """For each pixel."""
        return self.channels * {"p": self.bits, "Packed": 12, "": 8 if self.bits == 8 else 16}[self.packing]

    def samples(self, rows: np.ndarray) -> np.ndarray:
        """The top 8 bits of each sample, from rows of bytes."""
        if self.packing == "Packed":  # Two pixels' top bytes, with their low bits in a byte between.
            top = rows.reshape(len(rows), -1, 3)[..., ::2]
        elif self.packing:
            top = _top_bytes(rows, self.bits)
        elif self.bits > 8:
            top = np.empty((len(rows), rows.shape[1] // 2), np.uint8)
            np.right_shift(rows.view("<u2"), self.bits - 8, out=top, casting="unsafe")
        else:
            top = rows
        return top.reshape(len(rows), -1, 3) if self.channels == 3 else top.reshape(len(rows), -1)


def _top_bytes(rows: np.ndarray, bits: int) -> np.ndarray:
    """Of pixels that follow one another with no gap, lowest bit first."""
    group_bits = math.lcm(bits, 8)
    groups = rows.reshape(len(rows), -1, group_bits // 8)
    top = np.empty((*groups.shape[:2], group_bits // bits), np.uint8)
    for pixel in range(top.shape[2]):
        byte, shift = divmod((pixel + 1) * bits - 8, 8)
        top[..., pixel] = groups[..., byte] >> shift
        if shift:
            top[..., pixel] |= groups[..., byte + 1] << 8 - shift
    return top


def serving(names: Iterable[str], colour: bool) -> list[PixelFormat]:
    """Those that can give such a picture, the cheapest to send and to read first."""
    known = [found for name in names if (found := PixelFormat.named(name))]
    return sorted(
        (found for found in known if not (colour and found.layout == "Mono")),
        key=lambda found: (found.layout != "Mono", found.wire_bits, found.bits),
    )


class Undeveloped:
    """A frame's samples, turned into pixels only when and where they are looked at.

    Most frames get a glance at four rows, and a mosaic takes a third of the memory of its picture.
    """

    def __init__(
        self, samples: np.ndarray, layout: str, colour: bool, balance: tuple[float, float] | None
    ) -> None:
        """`balance` is the gains of red and blue, where the camera has not applied them."""
        self._samples, self._layout, self._colour, self._balance = samples, layout, colour, balance
        self.shape = (*samples.shape[:2], 3) if colour else samples.shape[:2]
        self.size = math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._develop(self._samples), dtype)

    def __getitem__(self, part: slice | tuple[slice, slice]) -> np.ndarray:
        outer, inner = [], []
        for span, side in zip(part if isinstance(part, tuple) else (part,), self.shape, strict=False):
            start, stop, step = span.indices(side)
            first = max(0, start - 2) // 2 * 2  # A pixel needs its neighbours, and the mosaic its phase.
            outer.append(slice(first, stop + 2))
            inner.append(slice(start - first, stop - first, step))
        return self._develop(self._samples[tuple(outer)])[tuple(inner)]

    def _develop(self, samples: np.ndarray) -> np.ndarray:
        if self._layout == "Mono":
            return samples
        pixels = cv2.cvtColor(samples, _TO_BGR[self._layout]) if self._layout in _TO_BGR else samples
        if self._balance:
            red, blue = self._balance
            pixels = cv2.transform(pixels, np.diag([blue, 1, red]), None if pixels is samples else pixels)
        return pixels if self._colour else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
