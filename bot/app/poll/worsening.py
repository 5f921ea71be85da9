"""Whether a poll shows something that the watch may find to be trouble."""

from collections.abc import Mapping

from bot.domain.fleet.alarms import Alarm, AlarmState
from bot.domain.fleet.clusters import Addon, Cluster, Interval
from bot.domain.versions.ordering import above


def alarm_began(known: Mapping[str, Alarm], now: Mapping[str, Alarm]) -> bool:
    firing = (name for name, alarm in now.items() if alarm.state is AlarmState.FIRING)
    return any(known.get(name, Alarm()).state is not AlarmState.FIRING for name in firing)


def turned_worse(known: Cluster | None, cluster: Cluster, interval: Interval) -> bool:
    pairs = ((known.addon(addon.name) if known else None, addon) for addon in cluster.addons)
    return any(before and _is_worse(before, addon, interval) for before, addon in pairs)


def _is_worse(before: Addon, addon: Addon, interval: Interval) -> bool:
    if addon.lacking_since and interval.start - addon.lacking_since < interval.grace:
        return True  # Its grace may have run out since the last poll.
    if addon.state == before.state:
        return False
    return addon.state.ill or above(before.version, addon.version)
