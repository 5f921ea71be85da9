"""Resume, for a rollout that a failure halted or a rollback paused."""

from collections.abc import Iterator

from bot.app.approve.authority import Authority
from bot.app.approve.decisions import decide_on
from bot.app.approve.dismissals import skipped
from bot.app.jobs import Advance
from bot.app.ports import Write, readable
from bot.app.records.fleet import load_assessment
from bot.app.records.plans import plans_of
from bot.app.situations import Situations
from bot.domain.audit import Action, plan_event
from bot.domain.news.cards import Card, Kind
from bot.domain.rollout import recovery
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.situation import Situation
from bot.domain.wording import some


def resume(who: Authority, plan_id: str) -> str:
    def decide(plan: Plan) -> str:
        ctx = who.ctx
        at = Situations.reading(ctx.store, load_assessment(ctx)).of(plan, readable(ctx.store, Plan))
        ctx.store.commit(
            recovery.resumed(at),
            plan_event(plan, Action.RESUME, who.person, at.now),
            *(_call_off_rollbacks(who, at) if plan.paused_by else ()),
        )
        ctx.queues.send(Advance())
        if at.failed and not plan.rollback:
            failed = some(change.name for change in at.failed)
            return f"Resumed. The version goes no further while it is unhealthy on {failed}."
        return "Resumed. The card will show how it goes."

    return decide_on(who, "resume", Plan, plan_id, decide)


def _call_off_rollbacks(who: Authority, at: Situation) -> Iterator[Write]:
    for card in readable(who.ctx.store, Card):
        if (card.kind, card.addon) == (Kind.ROLLBACK, at.plan.addon):
            plans = plans_of(who.ctx.store, card)
            if entries := recovery.called_off_by_resume(at, card, plans):
                yield from skipped(who, card, plans, entries)
