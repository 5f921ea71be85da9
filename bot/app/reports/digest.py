"""What a digest adds to the answer: holds, how long approvals have waited, and what has changed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from msgspec import Struct, field

from bot.app.reports.addon_summaries import AddonSummary, summaries
from bot.app.reports.addons import Report
from bot.domain.assessment import Priority
from bot.domain.fleet.holds import Hold, Holds
from bot.domain.news.cards import Card
from bot.domain.rollout.plans import Plan
from bot.domain.versions.ordering import above, sort_key

FirstAsked = Mapping[str, datetime]  # By `CARD/ENVIRONMENT`.


class AddonStanding(Struct, frozen=True):
    priority: Priority = Priority.CURRENT
    behind: int = 0
    targets: tuple[str, ...] = ()

    @classmethod
    def of(cls, summary: AddonSummary) -> "AddonStanding":
        """A cluster that cannot be read counts as it was last seen."""
        rows = [row for row in summary.rows if row.target]
        targets = sorted({row.target or "" for row in rows}, key=sort_key, reverse=True)
        return cls(summary.priority, sum(len(row.findings) for row in rows), tuple(targets))

    @property
    def is_due(self) -> bool:
        """An outage alone brings no digest, because it has a message of its own."""
        return bool(self.behind) or self.priority not in (Priority.UNKNOWN, Priority.CURRENT)


class PostedSummary(Struct, frozen=True):
    """What an opening summary or a digest said."""

    at: datetime
    addons: Mapping[str, AddonStanding] = field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> "PostedSummary":
        return cls(report.now, {each.addon: AddonStanding.of(each) for each in summaries(report)})

    @property
    def has_work(self) -> bool:
        return any(standing.is_due for standing in self.addons.values())


class AddonChange(Struct, frozen=True):
    addon: str
    before: AddonStanding
    now: AddonStanding
    upgraded: int
    rolled_back: int
    failed: int

    @property
    def new_targets(self) -> list[str]:
        return [target for target in self.now.targets if target not in self.before.targets]


def changes_since(last: PostedSummary, report: Report, holds: Holds) -> Iterator[AddonChange]:
    """A cluster that its new version broke does not count as upgraded."""
    for summary in summaries(report):
        failed = {
            incident.cluster
            for hold in holds.of(summary.addon)
            for incident in hold.incidents
            if incident.is_fault and incident.at > last.at
        }
        up = down = broken = 0
        for row in summary.rows:
            for finding in row.findings:
                addon, arn = finding.addon, finding.cluster.arn
                broken += arn in failed
                if not (addon.past and addon.since and addon.since > last.at):
                    continue
                if above(addon.past[0].version, addon.version):
                    down += 1
                else:
                    own = (h for h in row.assessment.holds if h.version == addon.version)
                    up += not any(each.is_fault for hold in own for each in hold.on(arn))
        before, now = last.addons.get(summary.addon, AddonStanding()), AddonStanding.of(summary)
        change = AddonChange(summary.addon, before, now, up, down, broken)
        differs = (before.priority, before.behind) != (now.priority, now.behind)
        if up or down or broken or differs or change.new_targets:
            yield change


def holds_to_tell(report: Report, holds: Holds, since: datetime | None) -> Iterator[Hold]:
    """Those that press on an assessment, and those that these clusters have lately added to."""
    yield from (hold for row in report.rows for hold in row.assessment.pressing_holds)
    own = {cluster.arn for cluster in report.clusters}
    for hold in holds.known.values():
        if any(since and each.at > since and each.cluster in own for each in hold.incidents):
            yield hold


def first_asked(known: FirstAsked, cards: Iterable[Card], plans: Iterable[Plan]) -> FirstAsked:
    """A plan that is redrafted is archived, so when it was first asked for has to be remembered."""
    times: dict[str, list[datetime]] = {key: [since] for key, since in known.items()}
    approved: dict[str, datetime] = {}
    for plan in plans:
        key = _key(plan)
        if plan.approved_at:
            approved[key] = max(plan.approved_at, approved.get(key, plan.approved_at))
        else:
            times.setdefault(key, []).append(plan.created_at)
    still_open, asked = {card.id for card in cards if card.is_open}, {}
    for key, found in times.items():
        unanswered = [time for time in found if key not in approved or time > approved[key]]
        if unanswered and key.partition("/")[0] in still_open:
            asked[key] = min(unanswered)
    return asked


def asked_since(plan: Plan, asked: FirstAsked) -> datetime:
    return min(plan.created_at, asked.get(_key(plan), plan.created_at))


def _key(plan: Plan) -> str:
    return f"{plan.card}/{plan.environment}"
