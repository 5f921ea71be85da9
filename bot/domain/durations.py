"""Durations as the configuration and commands spell them."""

import re
from datetime import timedelta

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION = re.compile(r"(?:\d{1,6}[smhdw]){1,5}", re.ASCII)
_LONGEST = timedelta(days=3650)


def parse_duration(text: str) -> timedelta | None:
    """`90s`, `5m`, `24h`, `7d`, `2w` or `1h30m`, up to ten years; else None."""
    text = text.lower()
    if not _DURATION.fullmatch(text):
        return None
    parts = re.findall(r"(\d+)(\w)", text)
    length = timedelta(seconds=sum(int(number) * _UNITS[unit] for number, unit in parts))
    return length if length <= _LONGEST else None
