"""The note that a source has been failing for a while, and the one that it is back."""

from collections.abc import Iterable
from datetime import datetime

from bot.app.wording.phrases import moment


def outage_lines(sources: Iterable[str], since: datetime, cause: str) -> tuple[str, str]:
    return (
        f"eksbot has not been able to read {', '.join(sources)} since {moment(since)}.",
        f"The cause: {cause}. News from there waits until it can.",
    )


def recovery_line(source: str) -> str:
    return f"eksbot can read {source} again."
