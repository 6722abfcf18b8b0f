"""The `[journal]` section of the configuration."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

MB = 1_000_000
DATABASE = "journal.sqlite"
PICTURES = "pictures"


class JournalSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    folder: Path = Path("/var/lib/tilegate/journal")
    quota_mb: Annotated[int, Meta(ge=20, le=10_000_000)] = 4000
    """Half is for records and half for pictures. In each half the oldest go first."""
    commit_s: Annotated[float, Meta(ge=0.01, le=60)] = 2.0
    """Records reach the disk this often. It is also the most that a power cut loses."""
    pass_picture_every: Annotated[int, Meta(ge=0)] = 100
    """One good tile in this many has its picture kept; 0 keeps none."""
    picture_mb_per_hour: Annotated[int, Meta(ge=0, le=10_000_000)] = 500
    """Limits wear on the card; 0 keeps no pictures."""

    @property
    def half_quota_bytes(self) -> int:
        return self.quota_mb * MB // 2
