import platform
import subprocess
import sys

import pytest

FAULTS = """if True:
    import resource, edge.daemon.heap
    edge.daemon.heap.keep_memory_for(4096 * 4096)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(3):
        frame = b"x" * 50_000_000
        del frame
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is a setting of glibc")
def test_no_large_frame_waits_for_its_memory_not_even_the_first():
    assert int(subprocess.check_output([sys.executable, "-c", FAULTS])) < 20
