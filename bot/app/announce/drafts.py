"""The plans behind a card's buttons, kept in step with its entries."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bot.app.assessment import Finding
from bot.domain.fleet.policy import Apply
from bot.domain.ids import new_id
from bot.domain.news.cards import Card, EntryStatus, Kind
from bot.domain.news.offers import Offer, Route
from bot.domain.risk.hazards import Hazard, hazards_on, threats
from bot.domain.rollout.plans import MOST_CLUSTERS, Plan, Status
from bot.domain.rollout.recovery import paused_as_asked
from bot.domain.rollout.runs import OVER, Change, Phase
from bot.domain.rollout.situation import Situation

_HIDDEN_KEPT = 4  # They all retire in one transaction, so they must not pile up.


@dataclass(frozen=True)
class _Group:
    """What the clusters behind one button have in common."""

    environment: str
    apply: Apply
    approvals: int
    auto: bool
    rollback: bool


def draft(
    card: Card,
    offers: Sequence[Offer],
    plans: Sequence[Plan],
    findings: Mapping[str, Finding],
    situation_of: Callable[[Plan], Situation],
    hazards: Sequence[Hazard],
    now: datetime,
    neighbours: Sequence[Card] = (),
) -> tuple[Card, list[Plan]]:
    """A plan never changes. When the facts do, it is retired and another takes its place.

    One that has a vote keeps its clusters. One without stays valid while all that it names is
    still wanted, so that a press on a card that was just redrawn does what the presser saw.

    `neighbours` are the team's cards for the add-on. A rollback among them pauses the offers.
    """
    wanted = _wanted(card, offers, plans, findings, situation_of, hazards)
    kept = [
        _reviewed(situation_of(p), offers, wanted) if p.status is Status.OPEN else p for p in plans
    ]
    voted = {c.cluster for p in kept if p.status is Status.OPEN and p.votes for c in p.changes}
    shown: set[str] = set()
    for group, changes in wanted.items():
        for batch in _batches([change for change in changes if change.cluster not in voted]):
            unvoted = (p for p in kept if p.status is Status.OPEN and not p.votes)
            plan = next((p for p in unvoted if (_group(p), p.changes) == (group, batch)), None)
            if not plan:
                card = replace(card, drafts=card.drafts + 1)
                plan = _new_plan(card, group, batch, now)
                kept.append(plan := plan.with_terms(situation_of(plan).current_terms))
            shown.add(plan.id)
    replaced = [p for p in kept if p.status is Status.OPEN and not p.votes and p.id not in shown]
    hidden = {p.id for p in sorted(replaced, key=lambda p: p.created_at)[-_HIDDEN_KEPT:]}
    retired = {p.id for p in replaced} - hidden
    kept = [replace(p, status=Status.RETIRED) if p.id in retired else p for p in kept]
    rollbacks = [each for each in neighbours if each.kind is Kind.ROLLBACK]
    for index, plan in enumerate(kept):
        if plan.status is Status.OPEN and (rollbacks or plan.paused_by):
            kept[index] = paused_as_asked(situation_of(plan), rollbacks)
    return replace(card, hidden=frozenset(hidden)), kept


def _group(plan: Plan) -> _Group:
    return _Group(plan.environment, plan.apply, plan.approvals, plan.auto, plan.rollback)


def _reviewed(
    at: Situation, offers: Sequence[Offer], wanted: Mapping[_Group, list[Change]]
) -> Plan:
    plan = at.plan.with_terms(at.shown_terms)
    if plan.votes_lapsed(at.now):
        return replace(plan, status=Status.EXPIRED)
    if not at.shown_terms.covers(at.current_terms):
        return replace(plan, status=Status.RETIRED)
    # Whoever approves a card that no longer says "soaks here" has not agreed to that.
    plan = plan.with_terms(replace(at.shown_terms, soaks_here=at.current_terms.soaks_here))
    still = set(wanted.get(_group(plan), ())).intersection(plan.changes)
    # With a vote, a cluster's facts are left to preflight, which voids that cluster alone.
    # Preflight knows nothing of advice, though, so a plan that the card contradicts must go.
    valid = len(still) == len(plan.changes) or (plan.votes and still and _agrees(plan, offers))
    return plan if valid else replace(plan, status=Status.RETIRED)


def _agrees(plan: Plan, offers: Sequence[Offer]) -> bool:
    shown: dict[tuple[str, str], list[tuple[str, ...]]] = {}
    for entry in offers:
        if entry.standing not in (EntryStatus.DONE, EntryStatus.LAPSED):
            paths = shown.setdefault((entry.cluster, entry.installed), [])
            paths += [entry.path] if entry.is_open else []
    return all(c.path in shown.get((c.cluster, c.from_version), [c.path]) for c in plan.changes)


def _wanted(
    card: Card,
    offers: Sequence[Offer],
    plans: Sequence[Plan],
    findings: Mapping[str, Finding],
    situation_of: Callable[[Plan], Situation],
    hazards: Sequence[Hazard],
) -> dict[_Group, list[Change]]:
    taken, tried = set(), set()
    for at in (situation_of(plan) for plan in plans if plan.runs):
        for change in at.plan.changes:
            run = at.plan.run(change)
            if run.phase not in OVER or not at.poll_is_newer(change):
                taken.add((change.cluster, change.target))
            # What a person stopped, or what came to nothing once, needs a person next time.
            tried.add(change if run.phase is Phase.VOID else (change.cluster, change.target))
    wanted: dict[_Group, list[Change]] = {}
    for entry in offers:
        finding = findings.get(entry.cluster)
        if not finding or not _approvable(entry) or (entry.cluster, entry.target) in taken:
            continue
        addon, policy = finding.addon, finding.policy
        change = Change(
            cluster=entry.cluster,
            addon_arn=addon.arn,
            role=addon.role,
            kubernetes=finding.cluster.kubernetes,
            config_hash=addon.config_hash,
            from_version=entry.installed,
            path=entry.path,
            ill_health=addon.state if addon.state.ill else None,
            hazards=threats(hazards_on(hazards, finding.cluster, addon, entry.path)),
        )
        warned = change.ill_health or change.hazards or (entry.settings and entry.settings.warnings)
        untried = not tried & {change, (entry.cluster, entry.target)}
        auto = entry.auto and card.kind is Kind.NEWS and untried and not warned
        environment, rollback = finding.placement.environment or "", card.is_rollback(entry)
        group = _Group(environment, policy.apply, policy.approvals, auto, rollback)
        wanted.setdefault(group, []).append(change)
    return wanted


def _approvable(entry: Offer) -> bool:
    ready = entry.is_open and bool(entry.path) and not entry.obstacle
    return ready and entry.route is Route.APPROVAL


def _batches(changes: Sequence[Change]) -> list[tuple[Change, ...]]:
    """A plan names a cluster once, and has a size limit."""
    batches: list[dict[str, Change]] = []
    for change in changes:
        room = (b for b in batches if len(b) < MOST_CLUSTERS and change.cluster not in b)
        if (batch := next(room, None)) is None:
            batches.append(batch := {})
        batch[change.cluster] = change
    return [tuple(batch.values()) for batch in batches]


def _new_plan(card: Card, group: _Group, changes: tuple[Change, ...], now: datetime) -> Plan:
    return Plan(
        id=new_id(card.id, card.drafts),
        card=card.id,
        addon=card.addon,
        team=card.team,
        environment=group.environment,
        apply=group.apply,
        approvals=group.approvals,
        changes=changes,
        created_at=now,
        rollback=group.rollback,
        auto=group.auto,
        bundle=() if group.rollback else card.bundle,
    )
