"""Everything that can go wrong on the line, each with its remedy."""

import msgspec

FAULTS = {
    "uninspected": (
        "Too many tiles in a row had no verdict in time.",
        "Check the camera, and that the first gate is far enough from it for this belt speed.",
    ),
    "blind": (
        "The camera or the inspector has not come back.",
        "Check the camera's cable and power. If they are sound, restart the Pi.",
    ),
    "eye-stuck": (
        "The photo-eye has stayed blocked for more than two tiles.",
        "Clear its beam, clean its lens, check its `active_high`, and keep tiles apart.",
    ),
    "eye-dead": (
        "The camera saw a tile that the photo-eye did not.",
        "Check the photo-eye's power, wiring and aim, and the setting `camera_mm`.",
    ),
    "tile-length": (
        "Several tiles in a row had the wrong length, so their places on the belt are not known.",
        "Check the belt's speed, the encoder's wheel and `tile_length_mm`, and keep tiles apart.",
    ),
    "encoder": (
        "The encoder stopped counting while the belt moved, or the belt jammed.",
        "Check the belt, and the encoder's wheel, wiring and direction.",
    ),
    "unconfirmed": (
        "A gate fired, and no tile arrived in its lane.",
        "Check the air, the valve and the lane's sensor.",
    ),
    "gate-stuck": (
        "A tile arrived in a lane whose gate had not fired.",
        "Free the gate, and check the last tiles in that lane.",
    ),
    "gate-overrun": (
        "A gate would have stayed on for longer than its `max_on_ms`.",
        "Find out why so many tiles went to it, or raise the limit if the valve can bear it.",
    ),
    "gate-late": (
        "A gate could not open, or could not close, in time for its tile.",
        "Run tilegate as its service, which has real-time priority, and check the gate's `distance_mm`.",
    ),
    "line-ok-lapsed": (
        "tilegate was held up for so long that line-OK lapsed, so the tiles' places on the belt are not known.",
        "Run tilegate as its service, which has real-time priority, and run nothing heavy beside it.",
    ),
    "stranded": (
        "tilegate ended with tiles on the belt that may now be past the reject gate, where no sweep reaches them.",
        "Check the good lanes too.",
    ),
}
"""These latch and stop line-OK."""
FAULT_REMEDY = "Lift every tile off the belt, up to its end, then acknowledge."

WARNINGS = {
    "vision": ("The camera or the inspector failed. Tiles are rejected meanwhile.", "It restarts by itself."),
    "rejects-in-a-row": ("Many tiles in a row were rejected.", "Check the product, the light and the lens."),
    "journal": ("The journal cannot record everything.", "Sorting goes on."),
    "crash": (
        "tilegate ended without warning and has been restarted.",
        "Check the tiles that passed the gates meanwhile, then acknowledge.",
    ),
    "drift-light": (
        "The light has changed.",
        "Clean or replace the lamp, and shut out daylight. If the light is sound, the product's shade has changed.",
    ),
    "drift-lens": (
        "The lens seems dirty or out of focus.",
        "Clean the lens, its window and the lamps' covers, and check the focus. If all is well, look at the tiles.",
    ),
    "drift-product": (
        "The product has shifted.",
        "Check the glaze, the press and the kiln. If the change is meant, train on these tiles too, "
        "or acknowledge.",
    ),
    "gate-crowded": (
        "A flap had to close before its `hold_mm`, because the next tile was not for it.",
        "Keep tiles further apart, or shorten `hold_mm`. Check that the flap clears its tiles, then acknowledge.",
    ),
    "same-place": (
        "A defect keeps coming at the same place.",
        "Look for a dirty punch, a blocked nozzle or a worn roller there, and for dirt on the lens. Then acknowledge.",
    ),
}
"""These only raise the alarm output. Sorting goes on."""
ACKNOWLEDGED = (
    "rejects-in-a-row",
    "crash",
    "drift-light",
    "drift-lens",
    "drift-product",
    "gate-crowded",
    "same-place",
)
"""The warnings that a person can end. The others end with their cause."""
LAST_NUMBER = 9999


class Unacknowledged(msgspec.Struct, frozen=True):
    """What one run of the controller leaves for the next."""

    fault: str = ""
    crash: bool = False
    last_number: int = 0
    lengths_mm: tuple[float, ...] = ()
    """The least and the most of the tiles that may lie on the belt."""


class Alarm(msgspec.Struct, frozen=True):
    code: str
    fault: bool
    cause: str
    remedy: str
    at_ns: int
    number: int = 0
    """From 1 to `LAST_NUMBER`, and another each time. An acknowledgement names it. 0 if none can end it."""

    @classmethod
    def of(cls, code: str, detail: str, at_ns: int) -> "Alarm":
        fault = code in FAULTS
        cause, remedy = FAULTS[code] if fault else WARNINGS[code]
        return cls(
            code, fault, f"{cause} {detail}".strip(), f"{remedy} {FAULT_REMEDY}" if fault else remedy, at_ns
        )
