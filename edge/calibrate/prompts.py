"""Asks the person at the line to do things, and for what they have measured."""

import re

from edge.terms.errors import TilegateError

MOST_MM = 100_000
BELT_WARNING = (
    "THE BELT WILL START, since line-OK comes on. No gate will move, so every tile goes straight on: "
    "catch them, and see that everybody is clear."
)
# A comma before three digits could be a decimal or a thousands mark, so it is not accepted.
_LENGTH = re.compile(r"(\d+(?:\.\d+|,\d\d?)?)\s*(?:mm)?")


class Skipped(Exception):
    """The person passed over this step."""


def ask(prompt: str) -> str:
    try:
        answer = input(f"  {prompt} ").strip().lower()
    except EOFError:
        raise SystemExit("\ntilegate: calibrate needs answers. Run it in a terminal.") from None
    if answer in ("s", "skip"):
        raise Skipped
    return answer


def ask_mm(question: str, default: float | None = None) -> float:
    while True:
        answer = ask(f"{question}, in mm{'' if default is None else f' [{default:g}]'}:")
        if not answer and default is not None:
            return default
        try:
            return parse_mm(answer)
        except TilegateError as error:
            print(f"  {error}")


def parse_mm(answer: str) -> float:
    match = _LENGTH.fullmatch(answer)
    length_mm = float(match[1].replace(",", ".")) if match else 0.0
    if not 0 < length_mm <= MOST_MM:
        raise TilegateError("Type a length in millimetres, such as 1250 or 24.5.")
    return length_mm
