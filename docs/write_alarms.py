"""`make manual`: writes the alarms into troubleshooting.md, in the words that the line itself shows."""

from pathlib import Path

from edge.terms.alarms import ACKNOWLEDGED, FAULT_REMEDY, FAULTS, WARNINGS

PAGE = Path(__file__).with_name("troubleshooting.md")
BEGIN = "<!-- `make manual` writes this part from edge/terms/alarms.py. -->"
END = "<!-- The end of that part. -->"


def table(alarms: dict[str, tuple[str, str]]) -> str:
    rows = (f"| {cause} | {remedy} | `{code}` |" for code, (cause, remedy) in alarms.items())
    return "\n".join(["| The screen says | Remedy | Code |", "|---|---|---|", *rows])


def with_alarms(page: str) -> str:
    before, rest = page.split(BEGIN)
    _, after = rest.split(END)
    unending = ", ".join(f"`{code}`" for code in WARNINGS if code not in ACKNOWLEDGED)
    paragraphs = [
        "### Faults",
        f"A fault stops the belt. Mend its cause first. **{FAULT_REMEDY}**",
        table(FAULTS),
        "### Warnings",
        f"Sorting goes on. These end only with their cause: {unending}. The others can be acknowledged.",
        table(WARNINGS),
    ]
    return "\n\n".join([before + BEGIN, *paragraphs, END + after])


if __name__ == "__main__":
    PAGE.write_text(with_alarms(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
