"""The two things that a team hears unasked about Kubernetes upgrades. Each has a stable key."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from hashlib import sha256

from msgspec import Struct

from bot.domain.fleet.clusters import Cluster
from bot.domain.readiness.checklist import Checklist, Stage, Topic, Verdict
from bot.domain.readiness.facts import Facts, minor_order

WARNING_DAYS = (30, 90)


class Blocker(Struct, frozen=True, order=True):
    kubernetes: str
    topic: Topic
    subject: str
    cluster: str  # Its ARN.


class Cleared(Struct, frozen=True):
    kubernetes: str
    topic: Topic
    subject: str
    clusters: tuple[str, ...]
    still_blocked: tuple[str, ...]  # Those of them that something else blocks.

    @property
    def key(self) -> str:
        """It includes the clusters, so the blocker clearing later on others is told too."""
        digest = sha256("\n".join((self.subject, *self.clusters)).encode()).hexdigest()[:16]
        return f"cleared/{self.kubernetes}/{digest}"


class SupportEnding(Struct, frozen=True):
    kubernetes: str
    days: int  # The mark that was passed, not the days that are left.
    ends: datetime
    clusters: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"support/{self.kubernetes}/{self.days}"


def follow_blockers(
    known: Iterable[Blocker], checklists: Mapping[str, Checklist]
) -> tuple[tuple[Blocker, ...], list[Cleared]]:
    """The blockers to remember, and those seen to have cleared. `checklists` is by ARN.

    An add-on's present faults are not followed: health news and cards tell when they end.
    """
    standing = {
        Blocker(section.kubernetes, item.topic, item.subject, arn)
        for arn, checklist in checklists.items()
        if not checklist.doubt
        for section in checklist.sections
        for item in section.items
        if item.stage is Stage.BLOCKER and not item.is_fault
    }
    gone: dict[tuple[str, Topic, str], list[str]] = {}
    for blocker in sorted(set(known) - standing):
        checklist = checklists.get(blocker.cluster)
        # A cluster that was deleted, or upgraded regardless, needs no news.
        if not checklist or minor_order(checklist.kubernetes) >= minor_order(blocker.kubernetes):
            continue
        if _was_seen(blocker, checklist):
            what = (blocker.kubernetes, blocker.topic, blocker.subject)
            gone.setdefault(what, []).append(blocker.cluster)
        else:
            standing.add(blocker)
    blocked = {blocker.cluster for blocker in standing}
    blocked |= {
        a for arns in gone.values() for a in arns if checklists[a].verdict is Verdict.BLOCKED
    }
    cleared = [
        Cleared(*what, tuple(arns), tuple(arn for arn in arns if arn in blocked))
        for what, arns in gone.items()
    ]
    return tuple(sorted(standing)), cleared


def support_endings(
    clusters: Iterable[Cluster], facts: Facts, now: datetime
) -> list[SupportEnding]:
    """For each minor, the last of `WARNING_DAYS` that has passed, and never both at once."""
    found: dict[str, list[tuple[datetime, str]]] = {}
    for cluster in clusters:
        minor = facts.of_region(cluster.region, now).minor(cluster.kubernetes)
        if minor and minor.standard_ends and now < minor.standard_ends and not cluster.error:
            found.setdefault(minor.name, []).append((minor.standard_ends, cluster.arn))
    endings = []
    for name in sorted(found, key=minor_order):
        ends, arns = min(found[name])[0], tuple(sorted(arn for _, arn in found[name]))
        if days := next((d for d in WARNING_DAYS if ends - now <= timedelta(days=d)), None):
            endings.append(SupportEnding(name, days, ends, arns))
    return endings


def _was_seen(blocker: Blocker, checklist: Checklist) -> bool:
    section = next((s for s in checklist.sections if s.kubernetes == blocker.kubernetes), None)
    if checklist.doubt or not section:
        return False
    # While the add-on is at fault, it is too early to say that it is out of the way.
    if any(i.is_fault and i.subject == blocker.subject for i in checklist.sections[0].items):
        return False
    return not any(
        item.stage in (Stage.UNREAD, Stage.UNCHECKED)
        for item in section.items
        if item.topic is blocker.topic and item.subject in ("", blocker.subject)
    )
