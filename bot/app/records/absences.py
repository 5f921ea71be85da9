"""What the daily sweeps have found to be gone, and putting it away once it has stayed gone.

Nothing is put away at first sight, so a deploy that removes too much can be undone without loss.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from msgspec import Struct, field
from msgspec.structs import replace

from bot.app.context import Context, log
from bot.app.ports import Archive, Conflict, Delete
from bot.domain.fleet.clusters import Cluster
from bot.domain.ids import new_id
from bot.domain.rollout.plans import Plan

GRACE = timedelta(days=7)
SWEEP_HOUR = 3  # In UTC. Each of its cycles goes on from where the one before ran out of time.
_MOST_TRACKED = 10_000  # This keeps the record far below 400 KB. Any more wait their turn.

# By the name of what is gone: what it has left behind, in the order in which to put that away.
Leftovers = Mapping[str, Sequence[Archive | Delete]]


class Absences(Struct, frozen=True):
    """Each function that sweeps has one, in a partition that it alone writes."""

    since: Mapping[str, datetime] = field(default_factory=dict)  # By a digest of the name.
    rev: int = 0


class PollerAbsences(Absences, frozen=True):
    pass


class NotifierAbsences(Absences, frozen=True):
    pass


def is_sweep_time(when: datetime) -> bool:
    """It goes by the hour of day, since storing the last sweep's time would cost a write."""
    return when.astimezone(UTC).hour == SWEEP_HOUR


def versions_in_use(clusters: Iterable[Cluster], plans: Iterable[Plan]) -> dict[str, set[str]]:
    """By add-on, those that are installed or planned."""
    in_use: dict[str, set[str]] = defaultdict(set)
    for addon in (addon for cluster in clusters for addon in cluster.addons):
        if addon.version or addon.error:
            in_use[addon.name].add(addon.version or "")  # An unknown one is above no version.
    for plan in (plan for plan in plans if plan.is_live):
        in_use[plan.addon].update(v for c in plan.changes for v in (c.from_version, *c.path))
    return in_use


def put_away(ctx: Context, kind: type[Absences], leftovers: Leftovers, until: datetime) -> None:
    """Puts away what has been gone at every sweep for a week. A return resets that week."""
    known, now = ctx.store.get(kind) or kind(), ctx.clock.now()
    oldest_first = sorted((known.since.get(new_id(name), now), name) for name in leftovers)
    since = {new_id(name): first for first, name in oldest_first[:_MOST_TRACKED]}
    if since != known.since:
        ctx.store.commit(replace(known, since=since))
    for name in (name for first, name in oldest_first if now - first >= GRACE):
        with suppress(Conflict):  # Something has written to it, so the next sweep judges it again.
            for write in leftovers[name]:
                if ctx.clock.now() >= until:
                    return
                ctx.store.commit(write)
            log.info("put away what was left of it", extra={"gone": name})
