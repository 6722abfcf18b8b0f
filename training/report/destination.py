"""Tells an earlier report, which a new one may replace, from any other file."""

from collections.abc import Iterable
from pathlib import Path

from edge.files.writing import check_destination, head_of

# Words of report.html, which reports of every release have.
_TITLE = b": tilegate report</title>"
_OF_TRAINING = b"Each was judged by features, a network and a threshold fitted on other tiles."


def check_report_destination(path: Path, inputs: Iterable[Path | None], *, of_training: bool) -> None:
    """An evaluation does not replace a training's report, which only training again would bring back."""

    def is_that_sort(path: Path) -> bool:
        head = head_of(path)
        return (
            head.startswith(b"<!doctype html>") and _TITLE in head and (_OF_TRAINING in head) == of_training
        )

    check_destination(
        path, f"a report of `tilegate {'train' if of_training else 'evaluate'}`", is_that_sort, inputs
    )
