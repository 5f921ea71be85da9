"""What a digest adds to the answer: the cards that wait, and what changed since the last one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct, field

from bot.app.records.outbox import OutboxMessage
from bot.app.reports.addon_summaries import AddonSummary, summaries
from bot.app.reports.addons import Report
from bot.domain.assessment import Priority
from bot.domain.news.cards import Card, Kind
from bot.domain.rollout.plans import Plan, Status
from bot.domain.versions.ordering import above, sort_key

FirstAsked = Mapping[str, datetime]  # By `CARD/ENVIRONMENT`.


class Ask(Struct, frozen=True):
    environment: str
    clusters: int
    approvals: int  # Those that are still needed.
    since: datetime


class WaitingCard(Struct, frozen=True):
    addon: str
    targets: tuple[str, ...]  # Highest first.
    rollback: bool
    since: datetime
    asks: tuple[Ask, ...]
    approved: bool
    channel: str | None  # None until it is posted, as is `ts`.
    ts: str | None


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

    @property
    def new_targets(self) -> list[str]:
        return [target for target in self.now.targets if target not in self.before.targets]


def changes_since(last: PostedSummary, report: Report) -> Iterator[AddonChange]:
    for summary in summaries(report):
        addons = (finding.addon for row in summary.rows for finding in row.findings)
        moved = [a for a in addons if a.past and a.since and a.since > last.at]
        down = sum(above(addon.past[0].version, addon.version) for addon in moved)
        before, now = last.addons.get(summary.addon, AddonStanding()), AddonStanding.of(summary)
        change = AddonChange(summary.addon, before, now, len(moved) - down, down)
        differs = (before.priority, before.behind) != (now.priority, now.behind)
        if moved or differs or change.new_targets:
            yield change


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


def waiting_cards(
    cards: Iterable[Card], plans: Sequence[Plan], posts: Iterable[OutboxMessage], asked: FirstAsked
) -> Iterator[WaitingCard]:
    """Oldest first."""
    posted = {post.key: (post.channel, post.ts) for post in posts}
    for card in sorted(cards, key=lambda card: (card.created_at, card.addon)):
        if not card.is_open:
            continue
        own = [plan for plan in plans if plan.card == card.id and plan.id not in card.hidden]
        own.sort(key=lambda plan: plan.environment)
        targets = {entry.target for entry in card.entries if entry.is_open and entry.target}
        yield WaitingCard(
            card.addon,
            tuple(sorted(targets, key=sort_key, reverse=True)),
            card.kind is Kind.ROLLBACK,
            card.created_at,
            tuple(_ask(plan, asked) for plan in own if plan.status is Status.OPEN),
            any(plan.status is Status.APPROVED for plan in own),
            *posted.get(card.message_key, (None, None)),
        )


def _ask(plan: Plan, asked: FirstAsked) -> Ask:
    since = min(plan.created_at, asked.get(_key(plan), plan.created_at))
    return Ask(plan.environment, len(plan.changes), plan.approvals - len(plan.votes), since)


def _key(plan: Plan) -> str:
    return f"{plan.card}/{plan.environment}"
