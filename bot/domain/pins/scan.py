"""One pass over a repository's files for all that `eksbot pins` and the cards tell of."""

from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from bot.domain.pins.index import Pin, Unpinned
from bot.domain.pins.literals import VersionLiteral, find_literals
from bot.domain.pins.markers import pins_in
from bot.domain.pins.problems import Drift, Flaw, PinProblem
from bot.domain.pins.source import Source
from bot.domain.pins.unpinned import find_unpinned


class Scan(Struct):
    pins: list[Pin] = field(default_factory=list)
    literals: list[VersionLiteral] = field(default_factory=list)  # Those without a marker.
    unpinned: list[Unpinned] = field(default_factory=list)


def may_matter(content: bytes) -> bool:
    """Few files do, and this is far quicker than reading one as code."""
    lower = content.lower()
    return b"eksb" in lower or b"addon" in lower  # As in `eksbot:` and `eksbuild`.


def scan(files: Mapping[str, bytes]) -> Scan:
    found = Scan()
    for path, content in sorted(files.items()):
        if may_matter(content):
            source = Source(path, content)
            pins, unpinned = pins_in(source), list(find_unpinned(source))
            marked = {pin.line for pin in pins}
            drifts = {each.line: each.drift for each in unpinned}
            found.pins += (_drifting(pin, drifts.get(pin.line)) for pin in pins)
            found.literals += (each for each in find_literals(source) if each.line not in marked)
            found.unpinned += unpinned
    return found


def _drifting(pin: Pin, drift: Drift | None) -> Pin:
    """A marker on `most_recent` marks nothing."""
    if not drift or pin.version:
        return pin
    return replace(pin, problem=PinProblem(Flaw.DRIFTS, pin.place, drift=drift))
