"""The upgrader's pass: take every approved plan one step further, wherever it may go."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from bot.app.advance.forge import Forge
from bot.app.advance.pin_watch import PinWatch
from bot.app.advance.propose import Proposer
from bot.app.advance.pulls import PullFollower
from bot.app.advance.review import review_failures
from bot.app.advance.rollout import Rollout
from bot.app.advance.steps import Steps
from bot.app.boundary import Failures
from bot.app.context import Context
from bot.app.jobs import Announce, ReadScope
from bot.app.ports import Eks, readable
from bot.app.records.failures import UpgraderFailures, Work
from bot.app.records.fleet import load_assessment
from bot.app.records.outbox import needs_retry
from bot.app.situations import Situations
from bot.app.timing import UPGRADER_TIMEOUT
from bot.domain.fleet.policy import Apply
from bot.domain.news.cards import Card
from bot.domain.rollout.bundles import position
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.runs import ACTIVE, Phase
from bot.domain.rollout.situation import UnreadablePlan
from bot.domain.rollout.steps import endings, in_rotation, put_backs

_WORK_FOR = UPGRADER_TIMEOUT - timedelta(seconds=45)


def advance(ctx: Context, eks: Eks, forge: Forge, pins: PinWatch) -> None:
    began = ctx.clock.now()

    def follow(rollout: Rollout, until: datetime) -> None:
        if rollout.plan.apply is Apply.PULL_REQUEST:
            PullFollower(rollout, eks, forge, until).follow()
        Steps(rollout, eks).follow(until)

    def start(rollout: Rollout, until: datetime) -> None:
        by_pull_request = rollout.plan.apply is Apply.PULL_REQUEST
        at = rollout.situation()
        rollout.record(at, endings(at) or put_backs(at))
        review_failures(rollout, eks, until)
        if rollout.plan.in_phase(Phase.WAITING) and by_pull_request:
            Proposer(rollout, offered, eks, forge).propose(until)
        elif rollout.plan.in_phase(Phase.WAITING):
            Steps(rollout, eks).start(until)

    with Failures(ctx, UpgraderFailures) as failures:
        plans = failures.readable(Plan)
        offered = [plan for plan in plans if plan.status is Status.OPEN]
        rollouts = _load(ctx, plans, failures)
        # All that is in flight comes first, so that a failure halts what would have started next.
        in_flight = [each for each in rollouts if each.plan.in_phase(*ACTIVE) or each.plan.proposal]
        _each(failures, in_rotation(in_flight, began), follow, began + _WORK_FOR / 2)
        _each(failures, _in_order(rollouts, began), start, began + _WORK_FOR)
    _wake_others(ctx, rollouts)
    pins.look(until=began + _WORK_FOR / 2)
    pins.sweep(until=began + _WORK_FOR / 2)


def _load(ctx: Context, plans: Sequence[Plan], failures: Failures) -> list[Rollout]:
    rollouts: list[Rollout] = []
    if approved := [plan for plan in plans if plan.status is Status.APPROVED]:
        # A failure stops the rest of its bundle even once its own plan has ended.
        bundled = {card for plan in approved for card in plan.bundle}
        approved += (p for p in plans if p.status is Status.ENDED and p.card in bundled)
        with failures.boundary(Work.STAGE, "rollouts"):
            situations = Situations.reading(ctx.store, load_assessment(ctx))
            unreadable = _unreadable_plans(ctx, failures)
            rollouts += [Rollout(ctx, situations, plan, rollouts, unreadable) for plan in approved]
    return rollouts


def _unreadable_plans(ctx: Context, failures: Failures) -> list[UnreadablePlan]:
    ids = {id for key in failures.unreadable(Plan) for id in key}
    cards = readable(ctx.store, Card) if ids else ()
    return [UnreadablePlan(c.id, c.team, c.addon) for c in cards if not ids.isdisjoint(c.plan_ids)]


def _in_order(rollouts: Sequence[Rollout], now: datetime) -> list[Rollout]:
    """Rollbacks, then the oldest approvals. Plans that were slow to wait take turns at the end."""

    def is_slow(plan: Plan) -> bool:
        live_reads = any(run.held_by_live_reads for run in plan.runs.values())
        return not plan.rollback and (live_reads or plan.apply is Apply.PULL_REQUEST)

    def precedence(plan: Plan) -> tuple[object, ...]:
        return not plan.rollback, plan.approved_at, position(plan.addon), plan.id

    live = [rollout for rollout in rollouts if rollout.plan.is_live]
    live.sort(key=lambda each: precedence(each.plan))
    slow = in_rotation([rollout for rollout in live if is_slow(rollout.plan)], now)
    return [*(rollout for rollout in live if not is_slow(rollout.plan)), *slow]


def _each(
    failures: Failures,
    rollouts: Sequence[Rollout],
    work: Callable[[Rollout, datetime], None],
    until: datetime,
) -> None:
    """Each plan has its own error boundary, and an equal share of the time that is left."""
    for index, rollout in enumerate(rollouts):
        now, plan = rollout.ctx.clock.now(), rollout.plan
        if now >= until:
            failures.postpone(Work.PLAN, plan.id, plan.team)
            continue
        with failures.boundary(Work.PLAN, plan.id, plan.team):
            if not plan.terms:
                rollout.save(plan.with_terms(rollout.situation().shown_terms))
            work(rollout, now + (until - now) / (len(rollouts) - index))


def _wake_others(ctx: Context, rollouts: Sequence[Rollout]) -> None:
    scopes = {scope for rollout in rollouts for scope in rollout.to_read_again}
    for rollout in rollouts:
        if rollout.changed and not rollout.plan.is_live:
            scopes.update(change.scope for change in rollout.plan.in_phase(Phase.DONE))
    ctx.queues.send(*(ReadScope(scope.account, scope.region) for scope in sorted(scopes, key=str)))
    # This is the only schedule that is quicker than a poll, so it also retries what Slack dropped.
    if any(rollout.concerns_others for rollout in rollouts) or needs_retry(ctx):
        ctx.queues.send(Announce(changed_at=ctx.clock.now()))
    elif cards := {rollout.plan.card for rollout in rollouts if rollout.changed}:
        ctx.queues.send(Announce(cards=tuple(sorted(cards)), changed_at=ctx.clock.now()))
