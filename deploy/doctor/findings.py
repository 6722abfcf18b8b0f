"""What a check found."""

from typing import Literal

import msgspec


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    check: str
    level: Literal["ok", "warn", "fail", "skip"]
    found: str
    remedy: str = ""
    figures: dict[str, float] = {}


def ok(check: str, found: str, **figures: float) -> Finding:
    return Finding(check, "ok", found, figures=figures)


def warn(check: str, found: str, remedy: str, **figures: float) -> Finding:
    return Finding(check, "warn", found, remedy, figures)


def fail(check: str, found: str, remedy: str, **figures: float) -> Finding:
    return Finding(check, "fail", found, remedy, figures)


def skip(check: str, why: str) -> Finding:
    return Finding(check, "skip", why)


def refused(check: str, error: Exception) -> Finding:
    """For an error whose message is a cause and then its remedy."""
    if isinstance(error, OSError):
        return fail(
            check, f"{error.filename}: {error.strerror}.", "Check the path and its rights, or use sudo."
        )
    found, _, remedy = str(error).partition(". ")
    return fail(check, f"{found.rstrip('.')}.", remedy or "Correct that, and run doctor again.")
