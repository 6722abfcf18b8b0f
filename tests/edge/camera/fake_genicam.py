"""Aravis's fake camera, with a real camera's features and faults, and with our own pixels in its buffers.

Everything reaches the driver through Aravis's GenICam parser, stream thread and buffer queues.
"""

import ctypes
import functools
import threading
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from edge.camera.genicam import load_aravis

Aravis, GError = load_aravis()
Aravis.disable_interface("GigEVision")
Aravis.disable_interface("USB3Vision")
Aravis.enable_interface("Fake")

SCHEMA = "http://www.genicam.org/GenApi/Version_1_0"
SENSOR_WIDTH, SENSOR_HEIGHT, ACQUIRING, PERIOD_US, LATCHED = 0x11C, 0x118, 0x124, 0x138, 0x400
LINE_TRIGGER_MODE = 0x320
FORMATS = {
    "Mono8": 0x01080001,
    "Mono12": 0x01100005,
    "Mono12p": 0x010C0047,
    "Mono16": 0x01100007,
    "BayerRG8": 0x01080009,
    "RGB8": 0x02180014,
    "YUV422_8": 0x02100032,
}
BOOTED_NS = time.monotonic_ns() - 5_000_000_000
"""The camera's clock starts here, and runs 50 parts in a million fast."""

_library = ctypes.CDLL("libaravis-0.8.so.0")
_Fill = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_uint32] * 3)
_address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Buffer(ctypes.Structure):
    """ArvBufferPrivate, which is the same up to here in Aravis 0.8.26 and 0.8.34. Its status has no setter."""

    _fields_ = (
        ("allocated_size", ctypes.c_size_t),
        ("is_preallocated", ctypes.c_int),
        ("data", ctypes.c_void_p),
        ("user_data", ctypes.c_void_p * 2),
        ("status", ctypes.c_int),
        ("received_size", ctypes.c_size_t),
        ("payload", ctypes.c_int * 3),
        ("frame_id", ctypes.c_uint64),
        ("timestamp_ns", ctypes.c_uint64),
        ("system_timestamp_ns", ctypes.c_uint64),
    )


class Exposure(NamedTuple):
    content: np.ndarray
    start_ns: int
    fault: str = ""
    """One of "incomplete", "short", and "lost", which takes an id and never arrives."""


def choice(name, *entries, values=None, register=None):
    items = "".join(
        f'<EnumEntry Name="{entry}"><Value>{values[entry] if values else number}</Value></EnumEntry>'
        for number, entry in enumerate(entries)
    )
    held = f"<pValue>{register}</pValue>" if register else "<Value>0</Value>"
    return f'<Enumeration Name="{name}">{items}{held}</Enumeration>'


def number(name, value, least, most, unit=""):
    unit = f"<Unit>{unit}</Unit>" if unit else ""
    return f'<Float Name="{name}"><Value>{value}</Value><Min>{least}</Min><Max>{most}</Max>{unit}</Float>'


def _register(name, address, length=4, index=""):
    return (
        f'<IntReg Name="{name}"><Address>{address}</Address>{index}<Length>{length}</Length>'
        "<AccessMode>RW</AccessMode><pPort>Device</pPort><Sign>Unsigned</Sign>"
        "<Endianess>BigEndian</Endianess></IntReg>"
    )


def _whole(name, least, most, step):
    return (
        f'<Integer Name="{name}"><pValue>{name}Register</pValue><Min>{least}</Min><pMax>{most}</pMax>'
        f"<Inc>{step}</Inc></Integer>"
    )


def formats(*names):
    return choice("PixelFormat", *names, values=FORMATS, register="PixelFormatRegister")


AREA = [
    formats(*FORMATS),
    _whole("Width", 16, "SensorWidth", 8),
    _whole("OffsetX", 0, "SensorWidth", 4),
    number("ExposureTime", 10_000, 20, 100_000, "us"),
    number("Gain", 3, 0, 24, "dB"),
    choice("ExposureAuto", "Continuous", "Off"),
    choice("TriggerSource", "Software", "Line1", "Line2", "Encoder0", register="TriggerSourceRegister"),
    '<Integer Name="EncoderDivider"><Value>1</Value></Integer>',
]
LATCH = [
    '<Command Name="TimestampLatch"><pValue>TestRegister</pValue><CommandValue>1</CommandValue></Command>',
    _register("TimestampLatchValue", LATCHED, 8),
]
LINE = [
    choice("DeviceScanType", "Linescan"),
    choice("TriggerSelector", "FrameStart", "LineStart", register="TriggerSelectorInteger"),
]
BALANCE = [
    choice("BalanceRatioSelector", "Red", "Green", "Blue"),
    _register("Ratios", 0x500, index='<pIndex Offset="4">BalanceRatioSelector</pIndex>'),
    '<Converter Name="Ratio"><FormulaTo>FROM * 64</FormulaTo><FormulaFrom>TO / 64.0</FormulaFrom>'
    "<pValue>Ratios</pValue></Converter>",
    '<Float Name="BalanceRatio"><pValue>Ratio</pValue><Min>0.25</Min><Max>4</Max></Float>',
]


def use_stock_description():
    _library.arv_set_fake_camera_genicam_filename(None)


@functools.cache
def _stock_description():
    use_stock_description()
    return Aravis.FakeDevice.new("1").get_genicam_xml()[0]


def describe(folder, nodes):
    """Gives the next fake camera these features, beside or in place of its own."""
    root = ElementTree.fromstring(_stock_description())
    for node in ElementTree.fromstring(f'<all xmlns="{SCHEMA}">{"".join(nodes)}</all>'):
        for old in root.findall(f"*[@Name='{node.get('Name')}']"):
            root.remove(old)
        root.append(node)
    ElementTree.register_namespace("", SCHEMA)
    ElementTree.ElementTree(root).write(path := Path(folder, "camera.xml"))
    Aravis.set_fake_camera_genicam_filename(str(path))


def stamp_ns(at_ns):
    return round((at_ns - BOOTED_NS) * (1 + 50e-6))


class Fake:
    """`film(fake)` waits for the next exposure and returns it, or None once `fake.acquiring` is false."""

    def __init__(self, folder, film, nodes=AREA + LATCH, sensor=(2048, 2048), patch=setattr):
        self.film, self.sensor, self.stamp_ns = film, sensor, stamp_ns
        self.next_id = 65_530
        self.unplugged = threading.Event()
        self.held = 0
        """Devices and streams that Aravis has not freed."""
        self._fill, self._watches = _Fill(self._fill_buffer), []
        describe(folder, nodes)
        for name in ("new", "create_stream", "execute_command", "get_exposure_time"):
            real = getattr(Aravis.Camera, name)
            wrapped = functools.partialmethod(_call, getattr(self, f"_{name}"), real)
            patch(Aravis.Camera, name, functools.partial(self._new, real) if name == "new" else wrapped)

    @property
    def camera(self):
        return self._camera()

    @property
    def acquiring(self):
        return bool(self.registers.read_register(ACQUIRING)[1])

    @property
    def period_ns(self):
        return self._period_us * 1000

    def _answer(self):
        if self.unplugged.is_set():
            raise GError("GigEVision read_memory timeout")

    def _hold(self, held):
        def freed():
            self.held -= 1

        self.held += 1
        self._watches.append(held.weak_ref(freed))
        return held

    def _new(self, real, name):
        self._answer()
        camera = real(name)
        self._camera = camera.weak_ref()
        self.registers = registers = self._hold(camera.get_device()).get_fake_camera()
        registers.write_register(SENSOR_WIDTH, self.sensor[0])
        registers.write_register(SENSOR_HEIGHT, self.sensor[1])
        registers.set_trigger_frequency(5000)
        address = ctypes.c_void_p(_address_of(registers.__gpointer__, None))
        _library.arv_fake_camera_set_fill_pattern(address, self._fill, None)
        return camera

    def _create_stream(self, real, camera, *words):
        self._period_us = self.registers.read_register(PERIOD_US)[1]
        self.registers.write_register(PERIOD_US, 200)  # From here on, the film sets the pace.
        return self._hold(real(camera, *words))

    def _execute_command(self, real, camera, name):
        self._answer()
        real(camera, name)
        high, low = divmod(self.stamp_ns(time.monotonic_ns()), 2**32)
        self.registers.write_register(LATCHED, high)
        self.registers.write_register(LATCHED + 4, low)

    def _get_exposure_time(self, real, camera):
        self._answer()
        return real(camera)

    def _fill_buffer(self, address, *_):
        buffer = _Buffer.from_address(ctypes.c_void_p.from_address(address + 24).value)  # past its GObject
        buffer.status = Aravis.BufferStatus.ABORTED
        patience_s = time.monotonic() + 0.05
        while not self.acquiring and time.monotonic() < patience_s:
            time.sleep(0.001)
        while self.acquiring and (exposure := self.film(self)):
            frame_id, self.next_id = self.next_id, self.next_id % 65_535 + 1
            if exposure.fault == "lost" or self.unplugged.is_set():
                continue
            content = np.ascontiguousarray(exposure.content)
            assert content.nbytes == buffer.allocated_size
            ctypes.memmove(buffer.data, content.ctypes.data, content.nbytes)
            buffer.received_size = content.nbytes // (2 if exposure.fault == "short" else 1)
            buffer.frame_id, buffer.timestamp_ns = frame_id, self.stamp_ns(exposure.start_ns)
            buffer.system_timestamp_ns = time.time_ns()
            # An incomplete frame keeps its good pixels, so that only the status can give it away.
            statuses = Aravis.BufferStatus
            buffer.status = statuses.MISSING_PACKETS if exposure.fault == "incomplete" else statuses.SUCCESS
            return


def _call(camera, ours, real, *words):
    return ours(real, camera, *words)
