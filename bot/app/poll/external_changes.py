"""Changes that a poll found and no step accounts for, as lines for the audit log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from bot.app.ports import Store, Unreadable
from bot.domain.audit import Action, Event
from bot.domain.fleet.clusters import Addon, Cluster, Interval
from bot.domain.people import EKSBOT, OUTSIDE
from bot.domain.rollout.applied import Applied

_CLUSTERS_AN_EVENT = 500
_SINGLE_READS = 50  # For one add-on. Beyond that, one query for all its records is quicker.
_DETAILS = {
    Action.OUTSIDE_CHANGE: "its version changed",
    Action.CONFIGURATION: "its configuration values changed",
    Action.LANDED: "it is now on the version that eksbot had asked for, and not seen arrive",
}


def outside_changes(
    store: Store, known: Mapping[str, Cluster], fresh: Sequence[Cluster], interval: Interval
) -> list[Event]:
    changed: dict[tuple[Action, str, str | None, str | None], list[str]] = {}
    records = _AppliedRecords(store)
    for cluster in fresh:
        for addon in cluster.addons:
            before = known[cluster.name].addon(addon.name) if cluster.name in known else None
            if not before or not before.version or not addon.version:
                continue
            moved, since = before.version != addon.version, before.last_read_at or interval.start
            if moved and (action := _action_for(records, cluster, addon, since)):
                key = (action, addon.name, before.version, addon.version)
                changed.setdefault(key, []).append(cluster.arn)
            if before.config_hash != addon.config_hash:
                changed.setdefault((Action.CONFIGURATION, addon.name, None, None), []).append(
                    cluster.arn
                )
    return [
        Event(
            at=interval.end,
            action=action,
            by=EKSBOT if action is Action.LANDED else OUTSIDE,
            detail=_DETAILS[action],
            clusters=tuple(clusters[start : start + _CLUSTERS_AN_EVENT]),
            addon=name,
            from_version=old,
            to_version=new,
        )
        for (action, name, old, new), clusters in changed.items()
        for start in range(0, len(clusters), _CLUSTERS_AN_EVENT)
    ]


class _AppliedRecords:
    """What eksbot last did to each add-on, in a bounded number of requests."""

    def __init__(self, store: Store) -> None:
        self._store, self._asked = store, Counter[str]()
        self._all: dict[str, dict[str, Applied | Unreadable]] = {}

    def get(self, addon: str, cluster: str) -> Applied | None:
        self._asked[addon] += 1
        if self._asked[addon] <= _SINGLE_READS:
            return self._store.get(Applied, addon, cluster)
        if addon not in self._all:
            self._all[addon] = {
                each.key[-1] if isinstance(each, Unreadable) else each.cluster: each
                for each in self._store.read_each(Applied, addon)
            }
        if isinstance(found := self._all[addon].get(cluster), Unreadable):
            raise found
        return found


def _action_for(
    records: _AppliedRecords, cluster: Cluster, addon: Addon, since: datetime
) -> Action | None:
    """None for a version that a step installed, since the step has its own lines."""
    try:
        applied = records.get(addon.name, cluster.arn)
    except Unreadable:
        return None  # It may have been ours, and the audit log must not say otherwise.
    if not applied or applied.addon_arn != addon.arn:
        return Action.OUTSIDE_CHANGE
    if applied.has_landed_late(addon):
        return Action.LANDED
    # `before` counts too, since the next plan may already have replaced the record of this one.
    ours = addon.version in (*applied.sent, applied.before)
    return None if ours and applied.is_newer_than(since) else Action.OUTSIDE_CHANGE
