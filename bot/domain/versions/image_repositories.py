"""An image repository, with the dates that a registry does not give."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from bot.domain.read_problems import Why
from bot.domain.versions.images import Tag, parse_tag
from bot.domain.versions.ordering import above, line_of, sort_key

_NEWEST_RELEASES = 3
_NEWEST_LINES = 4


class Manifest(Struct, frozen=True):
    digest: str
    architectures: tuple[str, ...] = ()  # Empty if the registry would not say.


class ImageRepository(Struct, frozen=True):
    """A first-seen time of None means: there at the first read, so it counts as old."""

    name: str
    tags: Mapping[str, datetime | None] = field(default_factory=dict)  # Those naming a release.
    # Never forgotten, so that a release which vanishes and returns is not news twice.
    releases: Mapping[str, datetime | None] = field(default_factory=dict)
    manifests: Mapping[str, Manifest] = field(default_factory=dict)  # By tag; the newest only.
    listed: bool = False  # Whether its tags were ever read.
    error: Why | None = None  # Of the last read. The rest is then the last good data.
    rev: int = 0

    def newest(self) -> list[Tag]:
        """The top tag of the newest releases, and of the newest lines, where fixes also land."""
        by_release: dict[str | None, Tag] = {}
        for tag in sorted(map(parse_tag, self.tags), key=lambda tag: tag.order, reverse=True):
            by_release.setdefault(tag.release, tag)
        tops = list(by_release.values())
        by_line: dict[object, Tag] = {}
        for tag in tops:
            by_line.setdefault(line_of(tag.version or ""), tag)
        chosen = {*tops[:_NEWEST_RELEASES], *list(by_line.values())[:_NEWEST_LINES]}
        return [tag for tag in tops if tag in chosen]


class UpstreamRelease(Struct, frozen=True):
    addon: str
    release: str
    repository: str
    first_seen: datetime

    @property
    def key(self) -> str:
        return f"image/{self.addon}/{self.release}"


def remember_tags(known: ImageRepository, names: Iterable[str], now: datetime) -> ImageRepository:
    seen = now if known.listed else None
    tags, releases = {}, dict(known.releases)
    for tag in map(parse_tag, sorted(names)):
        if tag.release:
            tags[tag.name] = known.tags.get(tag.name, seen)
            releases.setdefault(tag.release, seen)
    return replace(known, tags=tags, releases=releases, listed=True, error=None)


def new_releases(
    addon: str, repositories: Sequence[ImageRepository], since: datetime
) -> list[UpstreamRelease]:
    """Releases first seen after `since`. A rebuild is none, nor is an old release pushed late."""
    old = {release for r in repositories for release, seen in r.releases.items() if not seen}
    first: dict[str, UpstreamRelease] = {}
    for repository in repositories:
        for release, seen in repository.releases.items():
            if seen and release not in old:
                found = UpstreamRelease(addon, release, repository.name, seen)
                first[release] = min(first.get(release, found), found, key=lambda r: r.first_seen)

    def overtaken(new: UpstreamRelease) -> bool:
        earlier = old | {r.release for r in first.values() if r.first_seen < new.first_seen}
        return any(line_of(r) == line_of(new.release) and above(r, new.release) for r in earlier)

    news = (new for new in first.values() if new.first_seen > since and not overtaken(new))
    return sorted(news, key=lambda new: sort_key(new.release))
