"""Which versions a mistyped one is nearest to."""

import re
from collections.abc import Iterable

from bot.domain.versions.ordering import sort_key

_NUMBER = re.compile(r"\d{1,30}", re.ASCII)
_MOST = 3
_SAME, _SWAPPED, _ONE_KEY, _FAR = range(4)


def nearest_versions(word: str, choices: Iterable[str]) -> list[str]:
    """Up to three, likeliest first. Only the numbers count, so `1.12.4-eks2` finds its build."""
    typed = _NUMBER.findall(word)
    newest_first = sorted(set(choices), key=sort_key, reverse=True)
    gaps = {version: _gap(typed, _NUMBER.findall(version)) for version in newest_first}
    ranked = sorted(gaps, key=gaps.__getitem__)
    return [version for version in ranked if gaps[version][0] == gaps[ranked[0]][0]][:_MOST]


def _gap(typed: list[str], numbers: list[str]) -> tuple[int, ...]:
    """A single slip of the fingers comes first, then the nearest release, then its build."""
    release = ".".join(typed[:3])
    # What was left off the end, such as a build, is no slip.
    in_release = min(_slip(release, ".".join(numbers[:parts])) for parts in (len(typed[:3]), 3))
    in_build = _slip(".".join(typed[3:]), ".".join(numbers[3:])) if typed[3:] else _SAME
    in_all = _FAR if in_release and in_build else in_release or in_build
    apart = (abs(int(a) - int(b)) for a, b in zip(typed, numbers, strict=False))
    return in_all, in_release, *apart


def _slip(typed: str, meant: str) -> int:
    if sorted(typed) == sorted(meant):
        return _SAME if typed == meant else _SWAPPED
    while typed and meant and typed[0] == meant[0]:
        typed, meant = typed[1:], meant[1:]
    return _ONE_KEY if typed[1:] in (meant, meant[1:]) or typed == meant[1:] else _FAR
