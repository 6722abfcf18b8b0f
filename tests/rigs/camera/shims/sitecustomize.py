"""Makes up for what a PC lacks, in every Python process of the rig: a display, dma_heap and raw modes."""

import contextlib
import mmap
import os
import sys
from unittest.mock import MagicMock

sys.modules["kms"] = MagicMock()

import libcamera  # noqa: E402
from picamera2 import picamera2  # noqa: E402
from picamera2.allocators import Allocator  # noqa: E402


class MemoryAllocator(Allocator):
    """Buffers in ordinary shared memory."""

    def allocate(self, configuration, use_case):
        self.sync = lambda allocator, buffer, write: contextlib.nullcontext(allocator.mapped_buffers[buffer])
        self.mapped_buffers = {}
        self._buffers = {s.stream: [self._buffer(s) for _ in range(s.buffer_count)] for s in configuration}

    def buffers(self, stream):
        return self._buffers[stream]

    def _buffer(self, stream):
        descriptor = os.memfd_create("frame")
        os.ftruncate(descriptor, stream.frame_size)
        luma = stream.stride * stream.size.height
        lengths = (
            [luma, luma // 4, luma // 4] if str(stream.pixel_format) == "YUV420" else [stream.frame_size]
        )
        planes = [libcamera.FrameBuffer.Plane() for _ in lengths]
        for number, plane in enumerate(planes):
            plane.fd, plane.offset, plane.length = descriptor, sum(lengths[:number]), lengths[number]
        buffer = libcamera.FrameBuffer(planes)
        self.mapped_buffers[buffer] = mmap.mmap(descriptor, stream.frame_size)
        os.close(descriptor)
        return buffer


picamera2.DmaAllocator = MemoryAllocator
picamera2.Picamera2._get_raw_modes = lambda self: [{"format": "NV12", "size": (640, 96)}]
