"""What is done to a photo to make another row of it: a defect drawn, its defects healed, noise or blur."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.features import kernels
from training.data.drawing import draw_defect


class Edit(NamedTuple):
    defect_seed: int = 0
    """Of a defect to draw."""
    healed: bool = False
    """Its marked defects are covered with good surface."""
    spared: int | None = None
    """The mark that is left as it is."""
    noise: float = 0.0
    """In grey levels."""
    blur: float = 0.0
    """In pixels. Both are a Gaussian's σ."""
    exposure: float = 1.0

    @property
    def disturbs(self) -> bool:
        return bool(self.noise or self.blur or self.exposure != 1)

    def apply(self, tile: np.ndarray, seed: int) -> np.ndarray:
        """All but the healing."""
        if self.defect_seed:
            tile = draw_defect(tile, self.defect_seed)
        if self.blur:
            tile = cv2.GaussianBlur(tile, (0, 0), self.blur)
        if self.exposure != 1:
            tile = cv2.convertScaleAbs(tile, alpha=self.exposure)
        if self.noise:
            # A grey tile stays grey, however it was stored.
            shape = tile.shape if kernels.has_colour(tile) else (*tile.shape[:2], 1)[: tile.ndim]
            noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
            tile = cv2.addWeighted(
                tile, 1, np.broadcast_to(noise, tile.shape), self.noise, 0, dtype=cv2.CV_8U
            )
        return tile


AS_TAKEN = Edit()
