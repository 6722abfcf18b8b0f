import sys

import psutil

from edge.daemon import child
from edge.daemon.supervisor import SILENCE_NS, Supervisor
from edge.terms.messages import LINES_OWN, Entered, Failed, Ready
from edge.terms.units import S
from tests.edge.daemon.running import wait_for
from tests.edge.line.bench import line

# Says that it is ready, then hangs as a camera driver can.
HANGS = """#!{python}
import socket, sys, time
link = socket.socket(fileno=int(sys.argv[-1]))
link.send({ready!r})
time.sleep(60)
"""


def test_field_failure_6_a_hung_vision_process_is_killed_and_never_waited_for(tmp_path, monkeypatch):
    program = tmp_path / "hangs"
    program.write_text(HANGS.format(python=sys.executable, ready=b"\0\0\0\x0a\x93\xa5Ready\xa1m\x90"))
    program.chmod(0o755)
    monkeypatch.setattr(child.sys, "executable", str(program))
    vision = Supervisor(line(), LINES_OWN, None)
    vision.tend(0)
    process = psutil.Process(vision.pid)
    try:
        while not (heard := vision.tend(S)):
            pass
        if heard != [Ready("m")]:
            raise RuntimeError(f"the stand-in did not start: {heard}")
        for number in range(5000):
            vision.send(Entered(number))
        assert vision.tend(S + SILENCE_NS) == []
        assert vision.tend(S + SILENCE_NS + 1) == [Failed("The vision process stopped answering.")]
        wait_for(lambda: vision.tend(10 * S) or vision.pid != process.pid)
        assert not process.is_running()
    finally:
        psutil.Process(vision.pid).kill()
        vision.close()
