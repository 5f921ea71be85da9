"""Versions pinned in a team's files, found by `# eksbot: SELECTOR ADDON` on or above the line.

Files are edited as bytes and never decoded, so that nothing but a version can change.
"""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from bot.domain.pins.index import Pin
from bot.domain.pins.source import Source
from bot.domain.versions.ordering import kubernetes_line

LONGEST_MARKER = 500
EXAMPLE = "# eksbot: prod coredns"

_SPACES = rb"(?:[ \t]|\xc2\xa0)*+"  # With the non-breaking one, which comes with pasted text.
_MARKER = re.compile(rb"(?:#|//)%beksbot%b:(.*)" % (_SPACES, _SPACES), re.IGNORECASE)
_FURTHER_COMMENT = re.compile(rb"[ \t](?:#|//)")
VERSION = re.compile(
    rb"(?<![\w.])v?\d{1,30}+\.\d{1,30}+\.\d{1,30}+(?:-\w{1,40}+(?:[.-]\w{1,40}+){0,8}+)?+(?!\.?\w)"
)


def find_pins(path: str, content: bytes) -> list[Pin]:
    return pins_in(Source(path, content)) if b"eksbot" in content.lower() else []


def pins_in(source: Source) -> list[Pin]:
    pins: dict[int, Pin] = {}
    for number, comment in source.comments.items():
        # Alone on its line, a marker must begin the comment: else it is a pin commented out.
        above = not source.has_code(number)
        marker = _MARKER.match(source.text(number)) if above else _MARKER.search(comment)
        if not marker:
            continue
        line = _line_below(source, number) if above else number
        pin = _pin(source, line, marker[1])
        if line in pins:
            advice = "Keep one. For several environments, write it like `dev,staging`."
            pin = replace(
                pin, version=None, spans=(), problem=f"{pin.place} has two markers. {advice}"
            )
        pins[line] = pin
    return sorted(pins.values(), key=lambda pin: pin.line)


def move(content: bytes, pins: Mapping[Pin, str]) -> bytes:
    """The content with each pin at its new version. The pins must come from this very content."""
    edits = {}
    for pin, version in pins.items():
        if pin.version is None:
            raise ValueError(pin.problem)
        if not VERSION.fullmatch(version.encode()):
            raise ValueError(f"{version!r} is not a version.")
        for start, end in pin.spans:
            if content[start:end] != pin.version.encode():
                raise ValueError(f"{pin.place} no longer holds {pin.version}.")
            edits[start, end] = version.encode()
    moved = bytearray(content)
    for start, end in sorted(edits, reverse=True):
        moved[start:end] = edits[start, end]
    return bytes(moved)


def with_markers(content: bytes, markers: Mapping[int, str]) -> bytes:
    """The content with each text added at the end of the line of that number."""
    lines = content.splitlines(keepends=True)
    for number, text in markers.items():
        code = lines[number - 1].rstrip(b"\r\n")
        lines[number - 1] = code + text.encode() + lines[number - 1][len(code) :]
    return b"".join(lines)


def _line_below(source: Source, marker: int) -> int:
    """Other comments may stand between, but not a commented-out pin, which it may be meant for."""
    for number in range(marker + 1, marker + 10):
        if source.has_code(number):
            return number
        comment = source.comments.get(number)
        if not comment or (VERSION.search(comment) and b"renovate" not in comment):
            break
    return marker


def _pin(source: Source, line: int, marker: bytes) -> Pin:
    path, offset = source.path, source.starts[line - 1]
    marker = _FURTHER_COMMENT.split(marker, maxsplit=1)[0].strip()
    if len(marker) > LONGEST_MARKER:
        advice = f"Shorten its eksbot comment to {LONGEST_MARKER} characters."
        return Pin(path, line, (), "", problem=f"{path}:{line} cannot be read. {advice}")
    *selector, addon = re.sub(r"\s*,\s*", ",", marker.decode(errors="replace")).split() or [""]
    if selector and kubernetes_line(addon):
        selector[-1], addon = addon, selector[-1]
    found = list(VERSION.finditer(source.code(line)))
    versions = {version[0].decode() for version in found}
    if not selector:
        problem = f"must name the clusters and then the add-on. Write it like `{EXAMPLE}`."
    elif not versions:
        problem = "has no version. Move its eksbot comment to the line that spells the version out."
    elif len(versions) > 1:
        problem = f"has {len(versions)} different versions. Give each one a line of its own."
    else:
        spans = tuple((offset + version.start(), offset + version.end()) for version in found)
        return Pin(path, line, tuple(selector), addon, versions.pop(), spans)
    return Pin(path, line, tuple(selector), addon, problem=f"{path}:{line} {problem}")
