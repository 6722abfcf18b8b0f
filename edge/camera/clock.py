"""Maps a camera's clock to ours, and notices the frame ids that it skips."""

from collections import deque

from edge.terms.units import S

WINDOW_NS = 10 * S
"""Two crystals 100 parts in a million apart drift by 1 ms in this time."""
_LAST_SHORT_ID = 65_535


class CameraClock:
    """News of the camera's time can only reach us late, so the least of the recent delays is the truest."""

    def __init__(self) -> None:
        self._offsets: deque[tuple[int, int]] = deque()
        """When each was heard, and our time less the camera's. Both rise along it."""
        self._last_stamp_ns = 0

    def hear(self, camera_ns: int, heard_ns: int) -> None:
        """The camera's clock read `camera_ns` at `heard_ns` or before."""
        offsets, offset_ns = self._offsets, heard_ns - camera_ns
        while offsets and offsets[-1][1] >= offset_ns:
            offsets.pop()
        offsets.append((heard_ns, offset_ns))
        while offsets[0][0] < heard_ns - WINDOW_NS:
            offsets.popleft()

    def ours(self, stamp_ns: int, heard_ns: int) -> int:
        """The time of the next frame's stamp, which is `heard_ns` at the latest."""
        if stamp_ns <= self._last_stamp_ns:  # It was reset, or the camera has no clock.
            self._offsets.clear()
        self._last_stamp_ns = stamp_ns
        self.hear(stamp_ns, heard_ns)
        return stamp_ns + self._offsets[0][1]


def follows(frame_id: int, last_id: int) -> bool:
    """GigE Vision's 16-bit ids go from 65,535 to 1. USB3 Vision's, and extended ones, count on."""
    return frame_id == last_id + 1 or (last_id, frame_id) == (_LAST_SHORT_ID, 1)
