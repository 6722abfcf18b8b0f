"""The driver against Aravis's fake GigE Vision camera, by real UDP. Run it where loopback is the only network."""

import socket
import time

import pytest

from edge.camera.frame import CameraError
from tests.edge.camera.fake_genicam import AREA, LINE, Aravis, describe
from tests.edge.camera.test_genicam import LINES, opened, take

SIZE = {"device": "127.0.0.1", "width": 512, "height": 128}


@pytest.fixture
def served(tmp_path, monkeypatch, request):
    """It is reached by its address, since discovery is off."""
    from gi.repository import Gio

    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))] == []
    describe(tmp_path, getattr(request, "param", AREA))
    address = Gio.InetAddress.new_from_string("127.0.0.1")
    monkeypatch.setattr(
        Aravis.Camera,
        "new",
        lambda _: Aravis.Camera.new_with_device(Aravis.GvDevice.new(address, address)),
    )
    servers = [Aravis.GvFakeCamera.new("127.0.0.1", "GV01")]
    yield servers
    servers.clear()


def test_frames_come_and_control_is_given_up_at_each_close(served):
    for exposure_us in (100, 200):
        with opened(exposure_us=exposure_us, **SIZE) as camera:
            frames = take(camera, 5)
        assert 0 < time.monotonic_ns() - frames[-1].start_ns < 3e9
        assert served[0].get_fake_camera().get_control_channel_privilege() == 0


@pytest.mark.parametrize("served", [AREA + LINE], indirect=True)
def test_lost_packets_leave_gaps_among_a_line_camera_s_frames(served):
    with opened(**SIZE | LINES | {"strip_rows": 128}) as camera:
        take(camera, 3)
        served[0].props.gvsp_lost_ratio = 0.01
        assert any(frame.after_gap for frame in take(camera, 30))


@pytest.mark.parametrize("served", [AREA + LINE], indirect=True)
def test_a_camera_that_vanishes_is_missed_though_no_frame_is_due(served):
    with opened(**SIZE | LINES | {"strip_rows": 128}) as camera:
        served.clear()
        with pytest.raises(CameraError, match="no longer answers"):
            take(camera, 1000)
