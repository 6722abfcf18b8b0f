import platform
import subprocess
import sys

import pytest

FAULTS = """if True:
    import resource, edge.daemon.heap
    edge.daemon.heap.keep_freed_memory()
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        frame = b"x" * 50_000_000
        del frame
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is a setting of glibc")
def test_a_large_frame_takes_the_memory_of_the_last():
    assert int(subprocess.check_output([sys.executable, "-c", FAULTS])) < 20
