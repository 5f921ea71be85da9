"""Approve and Cancel. Each returns what to tell the presser in private."""

from bot.app.approve.authority import Authority
from bot.app.approve.decisions import decide_on
from bot.app.jobs import Advance
from bot.app.ports import Write
from bot.domain.audit import Action, plan_event
from bot.domain.errors import UNKNOWN_ID, Refused
from bot.domain.fleet.controls import Controls
from bot.domain.people import Person
from bot.domain.rollout import decisions
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import NotAllowed
from bot.domain.wording import count, some


def vote(who: Authority, plan_ids: str) -> str:
    """A bundle's button names several plans. The vote is for all of them, or for none."""

    def decide(first: Plan) -> str:
        ctx, now, plans = who.ctx, who.ctx.clock.now(), _with_the_rest(who, first, plan_ids)
        # One that was redrafted after this person's vote is all that is left for them to approve.
        unvoted = [p for p in plans if all(vote.by.id != who.person.id for vote in p.votes)]
        writes, missing, lost = list[Write](), 0, ""
        for plan in unvoted or plans:
            if removed := decisions.removed_environment(plan, ctx.config.environments):
                raise NotAllowed(removed)
            unfit = _unfit_voters(who, plan)
            policy = ctx.config.policy_by_name(plan.team, plan.environment)
            voted = decisions.voted(plan, who.person, policy, now, [each.id for each in unfit])
            if unfit:
                lost = f"; {some(person.name for person in unfit)} may no longer approve"
            tally = f"{len(voted.votes)} of {plan.approvals}{lost}"
            writes += [voted, plan_event(plan, Action.VOTE, who.person, now, tally)]
            missing = max(missing, plan.approvals - len(voted.votes))
            if voted.status is Status.APPROVED and plan.rollback:
                controls = ctx.store.get(Controls) or Controls()
                writes.append(decisions.with_rollback(controls, voted, now))
        ctx.store.commit(*writes)
        if any(isinstance(write, Plan) and write.runs for write in writes):
            ctx.queues.send(Advance())
        if missing:
            needed = count(missing, "more approval")
            return f"Your approval is recorded. {first.environment} needs {needed}{lost}."
        what = f"The rollback of {first.environment}" if first.rollback else first.environment
        return f"{what} is approved. The card will show how it goes."

    return decide_on(who, "approve", Plan, plan_ids.partition(" ")[0], decide)


def cancel(who: Authority, plan_ids: str) -> str:
    def decide(first: Plan) -> str:
        plans, now = _with_the_rest(who, first, plan_ids), who.ctx.clock.now()
        writes = list[Write]()
        for plan in [plan for plan in plans if decisions.can_cancel(plan)] or plans:
            writes.append(decisions.cancelled(plan, who.person))
            writes.append(plan_event(plan, Action.CANCEL, who.person, now))
        who.ctx.store.commit(*writes)
        who.ctx.queues.send(Advance())
        return "Cancelled. A step that has begun is followed to its end; no other will start."

    return decide_on(who, "cancel", Plan, plan_ids.partition(" ")[0], decide)


def _with_the_rest(who: Authority, first: Plan, plan_ids: str) -> list[Plan]:
    """The first plan has authorized the press, so the others must be of its bundle."""
    plans = [first]
    for id in dict.fromkeys(id for id in plan_ids.split() if id != first.id):
        plan = who.ctx.store.get(Plan, id, archived=True)
        if not plan or plan.card not in first.bundle:
            raise Refused(UNKNOWN_ID)
        plans.append(plan)
    return plans


def _unfit_voters(who: Authority, plan: Plan) -> list[Person]:
    """A vote counts only while its voter may approve, which is checked at the deciding vote."""
    team = who.ctx.config.team(plan.team)
    if not team or plan.status is not Status.OPEN or len(plan.votes) + 1 < plan.approvals:
        return []
    return [vote.by for vote in plan.votes if not who.may_approve(vote.by.id, team)]
