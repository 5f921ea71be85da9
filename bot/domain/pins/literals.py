"""The versions that a file's code spells out, each with the names that stand around it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bot.domain.pins.index import is_yaml
from bot.domain.pins.markers import VERSION
from bot.domain.pins.problems import Flaw
from bot.domain.pins.source import Source, SourceLine

_PROSE_KEYS = ("description", "summary", "comment", "example", "help", "errormessage")
_CLUSTER_KEYS = ("clustername", "eksclustername")
_PLACE_KEYS = ("env", "environment", "stage", "name", "region")
_MINOR = re.compile(r"(?<![\d.])(?<!\d_)1[._](\d\d)(?![._]?\d)")
_RENOVATE_ADDON = re.compile(r"""(?:addonName|depName)["']?\s*[:=]\s*["']?([\w-]+)""")


class VersionLiteral(Struct, frozen=True):
    path: str
    line: int
    version: str
    addon_clues: tuple[str, ...]  # Nearest first.
    place_clues: tuple[str, ...]
    cluster: str | None = None  # The name that the file gives its cluster.
    minor: str | None = None  # Its key, in a map by Kubernetes version.
    minor_hint: str | None = None  # What Renovate was told, which nobody has to keep up to date.
    obstacle: Flaw | None = None  # Why no marker can go on its line.


def find_literals(source: Source) -> Iterator[VersionLiteral]:
    for line in source.outline:
        if "eksbuild" not in line.text and not _is_short_form(source.path, line):
            continue
        if any(key in line.settings for key in _PROSE_KEYS):
            continue
        code = line.text.encode()
        found = list(VERSION.finditer(code))
        whole = [each for each in found if _is_whole_value(source.path, code, each)]
        obstacle = None
        if len({each[0] for each in found}) > 1:
            obstacle = Flaw.SHARES_ITS_LINE
        elif line.text.endswith("\\") or source.ends_in_comment(line.number):
            obstacle = Flaw.TAKES_NO_COMMENT
        start = 0
        for each in {each[0]: each for each in whole}.values():
            before, start = code[start : each.start()].decode(errors="replace"), each.end()
            yield _literal(source, line, each[0].decode(), before, obstacle)


def place_clues(line: SourceLine) -> Iterator[str]:
    """The keys that enclose a line, and then the settings around it that could name a place."""
    yield from (above.text for above in line.ancestors)
    yield from (v for key, v in _enclosing_settings(line) if key in _PLACE_KEYS + _CLUSTER_KEYS)


def _is_short_form(path: str, line: SourceLine) -> bool:
    in_list = line.parent is not None and line.parent.text.startswith("addons:")
    return in_list and is_yaml(path) and "version" in line.settings


def _is_whole_value(path: str, code: bytes, version: re.Match[bytes]) -> bool:
    """An image's tag, or a version in a sentence, is no pin."""
    before, after = code[: version.start()], code[version.end() :]
    if before[-1:] in (b'"', b"'", b"`") and after[:1] == before[-1:]:
        return True
    return (
        is_yaml(path) and bool(re.search(rb"(^|:\s+(&\S+\s+)?)$", before)) and after[:1] in b",} "
    )


def _literal(
    source: Source, line: SourceLine, version: str, before: str, obstacle: Flaw | None
) -> VersionLiteral:
    comments = (source.comments.get(line.number, b""), *source.comments_above(line.number))
    renovate = " ".join(c.decode(errors="replace") for c in comments if b"renovate" in c)
    keys = [before, *(above.text for above in line.ancestors)]
    beside = [line] if line.text.startswith("{") else line.block
    names = [each.settings.get(key, "") for key in ("addonname", "name") for each in beside]
    clusters = (value for key, value in _enclosing_settings(line) if key in _CLUSTER_KEYS)
    return VersionLiteral(
        path=source.path,
        line=line.number,
        version=version,
        addon_clues=(*_RENOVATE_ADDON.findall(renovate), before, *filter(None, names), *keys[1:]),
        place_clues=(before, *place_clues(line)),
        cluster=next(clusters, None),
        minor=next(filter(None, map(_minor_in, keys)), None),
        minor_hint=_minor_in(renovate),
        obstacle=obstacle,
    )


def _enclosing_settings(line: SourceLine) -> Iterator[tuple[str, str]]:
    """What is set beside a line and beside each that encloses it, but for computed values."""
    for level in (line, *line.ancestors):
        is_eksctl = any(each.settings.get("kind") == "ClusterConfig" for each in level.block)
        for each in level.block:
            # A line that holds a whole object speaks for itself alone.
            found = list(each.settings.items()) if each is level or "{" not in each.text else []
            if each.text == "metadata:" and is_eksctl:
                found = [pair for child in each.children for pair in child.settings.items()]
                found = [("clustername" if key == "name" else key, value) for key, value in found]
            is_quoted = '"' in each.text or "'" in each.text or "=" not in each.text
            yield from ((k, v) for k, v in found if is_quoted and re.fullmatch(r"[\w-]+", v))


def _minor_in(text: str) -> str | None:
    found = _MINOR.search(text)
    return f"1.{found[1]}" if found else None
