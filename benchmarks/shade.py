"""What shade lots and the drift watch add to a tile's time, and how exact the sampled colour is.

python -m benchmarks.shade
"""

from collections.abc import Callable
from functools import partial
from time import perf_counter

import cv2
import numpy as np

from benchmarks.drift import read_photos
from benchmarks.peer import use_one_core
from edge import Verdict
from edge.model.colour import RIM, SRGB_TO_XYZ, Colorimeter, difference, linear_table, to_lab
from edge.model.shades import with_lot
from edge.station.cells import with_cells
from edge.terms.lots import Shades

GOOD = Verdict("good", 0.1, reject=False, features=(0.0,) * 30)
COLOUR_OF = Colorimeter()


def every_pixel(tile: np.ndarray) -> tuple[float, float, float]:
    top, left = (round(side * RIM) for side in tile.shape[:2])
    light = cv2.LUT(tile[top:-top, left:-left], linear_table(None).astype(np.float32)[None])
    return to_lab((SRGB_TO_XYZ @ cv2.mean(light)[:3]).tolist())


def sort(shades: Shades, tile: np.ndarray) -> Verdict:
    return with_lot(GOOD, shades, COLOUR_OF(tile))


def median_us(work: Callable[[np.ndarray], object], tiles: list[np.ndarray]) -> float:
    times = []
    for tile in tiles * 5:
        tile = tile.copy()  # As on the line, it has just been written.
        began = perf_counter()
        work(tile)
        times.append(perf_counter() - began)
    return float(np.median(times)) * 1e6


def main() -> None:
    use_one_core()
    cv2.setNumThreads(1)
    photos = [photo.pixels for photo in read_photos("marble-grades")]
    misses = [difference(COLOUR_OF(photo), every_pixel(photo)) for photo in photos]
    print(f"Sampling on {len(photos)} marble photos: off by {np.mean(misses):.2f}, at most {max(misses):.2f}")
    print("| Tile | 4 lots | 16 lots | Lab of every pixel | Drift's map |")
    for size in ((256, 256), (400, 700), (1456, 1088), (4000, 3000)):
        tiles = [cv2.resize(photo, size) for photo in photos[:8]]
        lots = [Shades({str(n): (60.0 + n, 1, 5) for n in range(count)}, 50) for count in (4, 16)]
        works = [*(partial(sort, shades) for shades in lots), every_pixel, partial(with_cells, GOOD)]
        print(
            f"| {size[0]}x{size[1]} |", " | ".join(f"{median_us(work, tiles):,.0f} us" for work in works), "|"
        )


if __name__ == "__main__":
    main()
