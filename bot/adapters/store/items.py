"""How each record is laid out as an item. This is the stored format, which later releases read.

An item is `pk`, `sk`, the format version `v`, the revision `rev`, and `body`: the record's fields
as compressed JSON. A new field with a default is compatible; anything else needs a new version.
A large record is cut up by `chunks.py`.
"""

import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec import Struct

from bot.app.ports import NewerFormat, Rejected, Unreadable
from bot.domain.audit import Event

FORMAT = 3
ARCHIVE = "archive#"
MIGRATION, MOVED = "migration", {"S": "finished"}  # The marker, which holds no record.

Item = dict[str, Any]
Parse = Callable[[bytes, type], Any]


class Place(Struct, frozen=True):
    partition: str
    prefix: str
    key: Callable[[Any], tuple[str, ...]] = lambda _: ()
    oldest: int = 1  # Set where an older format would decode, and mean something else.

    def sort_key(self, *parts: str) -> str:
        return "".join(f"{part}#" for part in (self.prefix, *parts))


def sortable(when: datetime) -> str:
    return when.astimezone(UTC).isoformat(timespec="microseconds")


def _by(*fields: str) -> Callable[[Any], tuple[str, ...]]:
    return lambda record: tuple(getattr(record, field) for field in fields)


def _by_chunk(chunk: Any) -> tuple[str, ...]:
    return chunk.scope, f"{chunk.index:04}"


def _by_run(run: Any) -> tuple[str, ...]:
    """By scope, so that a poll or a small plan reads only its own part of a large fleet."""
    return run.addon, str(run.change.scope), run.change.name, run.plan


# Kinds are named, not imported, so that a new process loads only those that it reads.
# The heartbeats in `fleet` sort first, so a query that
# overlaps a poll may understate how fresh the data is, and never overstates it.
PLACES: dict[str, Place] = {
    "bot.domain.fleet.snapshot:Heartbeat": Place("fleet", "beat", _by("source")),
    "bot.domain.versions.catalogue:Catalogue": Place("fleet", "catalogue", _by("region")),
    "bot.app.records.fleet:ClusterChunk": Place("fleet", "clusters", _by_chunk),
    "bot.app.records.fleet:OrganizationAccounts": Place("fleet", "roster"),
    "bot.app.records.fleet:WorseningMark": Place("worsening", "worsening"),
    "bot.domain.fleet.controls:Controls": Place("controls", "controls"),
    "bot.domain.fleet.holds:Hold": Place("controls", "hold", _by("addon", "version")),
    "bot.app.records.images:ImageHeartbeat": Place("images", "image-beat", _by("source")),
    "bot.domain.versions.image_repositories:ImageRepository": Place(
        "images", "repository", _by("name")
    ),
    "bot.app.records.facts:FactsHeartbeat": Place("facts", "facts-beat", _by("source")),
    "bot.app.records.facts:FactsChunk": Place("facts", "facts-clusters", _by_chunk),
    "bot.domain.readiness.facts:RegionFacts": Place("facts", "facts-region", _by("region")),
    "bot.domain.risk.evidence:Advisories": Place("risk", "advisories"),
    "bot.domain.risk.evidence:ImageContents": Place("risk", "contents", _by("addon", "version")),
    "bot.domain.risk.evidence:ReleaseNotes": Place("risk", "notes", _by("addon")),
    "bot.domain.risk.evidence:VersionDefaults": Place("risk", "defaults", _by("addon", "version")),
    "bot.app.records.risk:AdvisoryIds": Place("advisory-ids", "advisory-ids"),
    "bot.app.announce.freezes:AnnouncedFreezes": Place("news", "freezes", _by("team")),
    "bot.app.announce.alerts:Alerted": Place("news", "alerted", _by("team")),
    "bot.app.announce.revision:Revision": Place("news", "revision"),
    "bot.app.announce.digests:TeamMemory": Place("news", "team", _by("team")),
    "bot.domain.news.announced:AnnouncedVersions": Place("news", "told", _by("team", "addon")),
    "bot.app.records.calls:Calls": Place("news", "calls", _by("team")),
    "bot.domain.news.cards:Card": Place("cards", "card", _by("id")),
    "bot.app.records.outbox:OutboxMessage": Place("outbox", "post", _by("key")),
    "bot.domain.rollout.plans:Plan": Place("plans", "plan", _by("id"), oldest=3),
    "bot.domain.rollout.runs:Run": Place("upgrades", "run", _by_run),
    "bot.domain.rollout.locks:Locks": Place("upgrades", "locks"),
    "bot.app.records.failures:NotifierFailures": Place("notifier", "notifier-failures"),
    "bot.app.records.failures:UpgraderFailures": Place("upgrader", "upgrader-failures"),
    "bot.app.records.absences:NotifierAbsences": Place("notifier", "notifier-absences"),
    "bot.app.records.absences:PollerAbsences": Place("poller", "poller-absences"),
    "bot.app.records.failures:PollerFailures": Place("poller", "poller-failures"),
    "bot.app.records.checkpoints:Checkpoint": Place("poller", "checkpoint", _by("source", "id")),
    "bot.domain.pins.index:PinIndex": Place("upgrader", "pins", _by("source")),
    "bot.domain.audit:Event": Place("audit", "event", lambda event: (sortable(event.at), event.id)),
}
_KINDS = {place.prefix: kind for kind, place in PLACES.items()}


def place_of(kind: type) -> Place:
    return PLACES[f"{kind.__module__}:{kind.__name__}"]


@cache
def kind_of(prefix: str) -> type | None:
    return resolve_name(_KINDS[prefix]) if prefix in _KINDS else None


def key_of(record: object, archived: bool = False) -> Item:
    place = place_of(type(record))
    return key_for(place, place.key(record), archived)


def key_for(place: Place, parts: tuple[str, ...], archived: bool = False) -> Item:
    partition = ARCHIVE + place.partition if archived else place.partition
    return {"pk": {"S": partition}, "sk": {"S": place.sort_key(*parts)}}


def json_of(record: object) -> bytes:
    """Raises Rejected for a record that could not be read back, since encoding checks no types."""
    text = msgspec.json.encode(record)
    try:
        msgspec.json.decode(text, type=type(record))
    except msgspec.ValidationError as error:
        raise Rejected(f"a {type(record).__name__} was not stored: {error}") from error
    return text


def record_from(text: bytes, kind: type) -> Any:
    return msgspec.json.decode(text, type=kind)


def identity_of(record: object, archived: bool = False) -> Item:
    return key_of(record, archived) | {"rev": {"N": str(getattr(record, "rev", 1))}}


def encode(record: object, archived: bool = False) -> Item:
    """As one item, however large."""
    body = zlib.compress(json_of(record))
    return identity_of(record, archived) | {"v": {"N": str(FORMAT)}, "body": {"B": body}}


def format_of(item: Item) -> Decimal:
    """0 if it has none."""
    return Decimal(item.get("v", {}).get("N", 0))


def decode(
    item: Item, join: Callable[[Item], bytes] | None = None, parse: Parse = record_from
) -> Any:
    """`join` gives the whole body of a record with chunks. Raises NewerFormat or Unreadable."""
    name, version = item["sk"]["S"], format_of(item)
    prefix, *key = name.removesuffix("#").split("#")
    kind = kind_of(prefix)
    if version > FORMAT or (version and kind is None):
        raise NewerFormat(
            f"The stored item {name} (format {version}) was written by a later release of eksbot "
            f"than this one (format {FORMAT}). Deploy that release again. Nothing was changed."
        )
    try:
        if kind is None or not version or "B" not in item.get("body", {}):
            raise ValueError("it lacks a format version or a binary body")
        if version < place_of(kind).oldest:
            raise ValueError(f"it is in format {version}, and has not been moved to this one")
        body = join(item) if join and "chunks" in item else item["body"]["B"]
        record: object = parse(zlib.decompress(body), kind)
        # Such a record could never be written again: every commit of it would conflict.
        # An audit entry never is, and its key hashes a form that decoding need not give back.
        if kind is not Event and identity_of(record) != _identity_as_stored(item):
            raise ValueError("its key or revision is not the one in its body")
    except (ValueError, zlib.error, msgspec.DecodeError) as error:
        where = f"{item['pk']['S']}/{name}"
        raise Unreadable(kind or object, tuple(key), where, str(error)) from error
    return record


def _identity_as_stored(item: Item) -> Item:
    partition = item["pk"]["S"].removeprefix(ARCHIVE)
    return {"pk": {"S": partition}, "sk": item["sk"], "rev": item.get("rev")}
