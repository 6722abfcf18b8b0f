"""Keeps a message that clients can set off from flooding the log, and wearing out the card."""

import logging
import math
import time

QUIET_S = 60.0


def hush_repeats(logger: logging.Logger) -> logging.Logger:
    """Each place in the code then speaks once in QUIET_S, for each type of exception."""
    said_s: dict[tuple[object, ...], float] = {}

    def is_news(record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno, record.exc_info and record.exc_info[0]
        if time.monotonic() < said_s.get(place, -math.inf) + QUIET_S:
            return False
        said_s[place] = time.monotonic()
        return True

    logger.addFilter(is_news)
    return logger
