"""The controller's end of the process of the console and the plant's protocols. It never waits."""

from edge.config import Config
from edge.daemon.child import Child, Program

CONSOLE = Program("edge.console", says=None, niceness=15, batch=True)


class Sidecar:
    def __init__(self, config: Config) -> None:
        self._wanted = config.console.enabled or config.modbus or config.mqtt
        self._child = Child(CONSOLE, lambda: config)

    def tend(self, now_ns: int) -> None:
        """Call it when no gate is due."""
        if self._wanted:
            self._child.tend(now_ns)

    def close(self) -> None:
        self._child.kill()
        self._child.close(0)
