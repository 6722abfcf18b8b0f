import numpy as np
import pytest

from edge.camera.clock import CameraClock, follows
from edge.terms.units import MS, S


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_an_hour_of_drift_and_of_late_frames_leaves_the_time_right(drift):
    clock, times_ns = CameraClock(), range(S, 3600 * S, S // 10)
    delays_ns = np.random.default_rng(0).exponential(5 * MS, len(times_ns)).astype(int).tolist()
    errors_ns = [
        clock.ours(round(at_ns * (1 + drift)) + 77 * S, at_ns + delay_ns) - at_ns
        for at_ns, delay_ns in zip(times_ns, delays_ns, strict=True)
    ]
    assert np.abs(errors_ns[100:]).max() < 2 * MS


def test_a_clock_that_is_reset_is_followed_at_once():
    clock = CameraClock()
    clock.ours(500 * S, 20 * S)
    assert clock.ours(MS, 21 * S) == 21 * S


def test_ids_wrap_past_zero_or_count_on():
    assert all(follows(new, last) for last, new in [(7, 8), (65_535, 1), (65_535, 65_536), (0, 1)])
    assert not any(follows(new, last) for last, new in [(7, 9), (7, 7), (65_534, 1), (65_535, 2)])
