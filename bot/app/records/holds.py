"""Blocks, freezes and holds as they are stored, and adding to a hold."""

from collections.abc import Iterable

from msgspec import Struct

from bot.app.ports import Store, Unreadable, Write
from bot.domain.audit import Action, Event
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.holds import Hold, Holds, Incident
from bot.domain.grouping import grouped
from bot.domain.people import EKSBOT


class StoredControls(Struct, frozen=True):
    controls: Controls  # Empty if it is among the unreadable items.
    holds: Holds
    unreadable: tuple[Unreadable, ...] = ()


def read_controls(store: Store) -> StoredControls:
    """The controls sort first, so the holds are never older than the revision that covers them."""
    records = store.read_partition(Controls)
    unreadable = tuple(item for item in records if isinstance(item, Unreadable))
    holds = Holds(
        {(hold.addon, hold.version): hold for hold in records if isinstance(hold, Hold)},
        frozenset(item.key for item in unreadable if item.kind is Hold),
    )
    controls = next((each for each in records if isinstance(each, Controls)), Controls())
    return StoredControls(controls, holds, unreadable)


def load_controls(store: Store) -> tuple[Controls, Holds]:
    """Raises Unreadable rather than let a block or a freeze go unseen."""
    stored = read_controls(store)
    for item in (item for item in stored.unreadable if item.kind is Controls):
        raise item
    return stored.controls, stored.holds


def holding(
    controls: Controls, holds: Holds, addon: str, trouble: Iterable[tuple[str, Incident]]
) -> list[Write]:
    """What to commit for pairs of a version and an incident. An unreadable hold bars it already."""
    writes: list[Write] = []
    for version, pairs in grouped(trouble, lambda pair: pair[0]).items():
        if (addon, version) not in holds.unreadable:
            incidents = [incident for _, incident in pairs]
            hold = holds.on(addon, version) or Hold(addon, version)
            writes += [hold.including(incidents), *_audited(hold, incidents)]
    return [*writes, controls] if writes else []


def _audited(hold: Hold, incidents: Iterable[Incident]) -> list[Event]:
    return [
        Event(
            at=max(incident.at for incident in alike),
            action=Action.HOLD,
            by=alike[0].by[-1] if alike[0].by else EKSBOT,
            detail=cause.replace("_", " "),
            clusters=tuple(incident.cluster for incident in alike),
            addon=hold.addon,
            to_version=hold.version,
        )
        for cause, alike in grouped(incidents, lambda incident: incident.cause).items()
    ]
