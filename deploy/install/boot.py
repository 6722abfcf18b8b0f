"""tilegate's block in config.txt, which keeps the outputs idle before the daemon starts and after it dies."""

import re
from collections.abc import Iterable

from edge.terms.errors import TilegateError

BEGIN = "# BEGIN tilegate: `tilegate deploy install` rewrites these lines"
END = "# END tilegate"
_BLOCK = re.compile(r"^# BEGIN tilegate.*?^# END tilegate[^\n]*\n?", re.MULTILINE | re.DOTALL)
_FILTER = re.compile(r"^[ \t]*(\[.*?\])", re.MULTILINE)


def boot_lines(outputs: Iterable[tuple[int, bool]]) -> list[str]:
    """`outputs` are pins, each with whether it is active when high."""
    idle = [f"gpio={pin}=op,{'dl,pd' if high else 'dh,pu'}" for pin, high in sorted(outputs)]
    # Without strict_gpiod, a Pi's kernel leaves an output on after its owner has been killed.
    return ["dtparam=strict_gpiod", *idle]


def with_block(text: str, lines: list[str]) -> str:
    block = "".join(f"{line}\n" for line in (BEGIN, *lines, END))
    if _has_block(text):
        return _BLOCK.sub(lambda _: block, text)
    if text and not text.endswith("\n"):
        text += "\n"
    # Outside the block, since lines that the user adds below it will rely on it too.
    if _FILTER.findall(text)[-1:] not in ([], ["[all]"]):
        text += "[all]\n"
    return text + block


def without_block(text: str) -> str:
    return _BLOCK.sub("", text) if _has_block(text) else text


def _has_block(text: str) -> bool:
    begins, ends = text.count("# BEGIN tilegate"), text.count("# END tilegate")
    if not begins == ends == len(_BLOCK.findall(text)):
        raise TilegateError(
            "config.txt has lost half of tilegate's BEGIN and END lines. Delete the other half."
        )
    return bool(begins)
