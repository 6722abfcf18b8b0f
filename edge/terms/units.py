"""Time is counted in nanoseconds of the monotonic clock."""

MS = 1_000_000
S = 1_000_000_000
NEVER = 1 << 62
