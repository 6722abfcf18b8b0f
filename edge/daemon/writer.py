"""The process that waits for the journal's disk, so that the controller need not."""

import contextlib
import select
import signal
import sys
import time

from edge.daemon.child import join_parent
from edge.daemon.link import Link
from edge.daemon.recorder import Opening, Receipt
from edge.journal.reserve import Batch, put_aside
from edge.journal.writer import Writer

SIGN_OF_LIFE_S = 0.5


def serve(link: Link, opening: Opening) -> None:
    problem, told_s = "", 0.0

    def tell() -> None:
        nonlocal told_s
        told_s = time.monotonic()
        link.offer(Receipt(writer.saved, problem))

    def still_working() -> None:
        """Long work on a disk that answers must not be taken for a disk that does not."""
        if time.monotonic() > told_s + SIGN_OF_LIFE_S:
            tell()

    settings, run, saved, models, reserves = opening
    writer = Writer(settings, run, saved, models, reserves, still_working)
    with contextlib.suppress(EOFError):
        while True:
            problem = writer.save()
            tell()
            due_s = time.monotonic() + settings.commit_s
            while (left_s := due_s - time.monotonic()) > 0:
                if select.select([link], [], [], left_s)[0]:
                    for entries in link.receive(most=100):
                        writer.waiting += entries
    problem = writer.save()
    writer.close()
    # A controller that is still there has these records too, and sees to them.
    if not link.send(Receipt(writer.saved, problem, last=True)) and writer.waiting:
        words, _ = put_aside(Batch(run, writer.saved, writer.waiting), reserves)
        print(f"tilegate: {words} {problem}", file=sys.stderr)


if __name__ == "__main__":
    # systemd may signal the whole service at once. This process ends last, when its link does.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    serve(*join_parent(hears=list[bytes]))
