"""Approve and Cancel. Each returns what to tell the presser in private."""

from bot.app.approve.authority import Authority
from bot.app.approve.decisions import decide_on
from bot.app.approve.dismissals import stopping_auto
from bot.app.jobs import Advance
from bot.app.ports import Write
from bot.app.records.fleet import load_assessment
from bot.app.records.holds import holding, load_controls
from bot.app.situations import Situations
from bot.app.wording import audit
from bot.app.wording import decisions as words
from bot.app.wording.errors import UNKNOWN_ID
from bot.domain.audit import Action, plan_event
from bot.domain.errors import Refused
from bot.domain.fleet.holds import Holds
from bot.domain.people import Person
from bot.domain.rollout import decisions
from bot.domain.rollout.endings import ended_by_hold
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import NotAllowed


def vote(who: Authority, plan_ids: str) -> str:
    """A round's button names several plans. The vote is for all of them, or for none."""

    def decide(first: Plan) -> str:
        ctx, now, plans = who.ctx, who.ctx.clock.now(), _with_the_rest(who, first, plan_ids)
        # One that was redrafted after this person's vote is all that is left for them to approve.
        unvoted = [p for p in plans if all(vote.by.id != who.person.id for vote in p.votes)]
        writes, missing, lost = list[Write](), 0, list[Person]()
        controls, holds = load_controls(ctx.store)
        for plan in unvoted or plans:
            if removed := decisions.removed_environment(plan, ctx.config.environments):
                raise NotAllowed(removed)
            unfit = _unfit_voters(who, plan)
            policy = ctx.config.policy_by_name(plan.team, plan.environment)
            voted = decisions.voted(plan, who.person, policy, now, [each.id for each in unfit])
            _refuse_if_held(who, plan, holds)
            lost = unfit or lost
            tally = audit.tally(voted, lost)
            writes += [voted, plan_event(plan, Action.VOTE, who.person, now, tally)]
            missing = max(missing, plan.approvals - len(voted.votes))
            if voted.approved_at:
                trouble = decisions.trouble_in_approval(voted, now)
                writes += holding(controls, holds, plan.addon, trouble)
        # Every add-on's holds come with the controls, which one transaction may write only once.
        ctx.store.commit(*{id(write): write for write in writes}.values())
        if any(isinstance(write, Plan) and write.approved_at for write in writes):
            ctx.queues.send(Advance())
        return words.vote_recorded(first, missing, lost) if missing else words.approved(first)

    return decide_on(who, "approve", Plan, plan_ids.partition(" ")[0], decide)


def cancel(who: Authority, plan_ids: str) -> str:
    """An admin may too, since one team's plan can hold a slot that every team needs."""

    def decide(first: Plan) -> str:
        plans, now = _with_the_rest(who, first, plan_ids), who.ctx.clock.now()
        writes = list[Write]()
        for plan in [plan for plan in plans if plan.goes_on] or plans:
            writes.append(decisions.cancelled(plan, who.person, now))
            writes.append(plan_event(plan, Action.CANCEL, who.person, now))
        who.ctx.store.commit(*writes, *stopping_auto(who, first))
        who.ctx.queues.send(Advance())
        return words.CANCELLED

    return decide_on(who, "cancel", Plan, plan_ids.partition(" ")[0], decide, or_admin=True)


def resume(who: Authority, plan_id: str) -> str:
    """Refuses a button that names a stopped plan, whose approvers were not shown the hold."""

    def decide(plan: Plan) -> str:
        raise Refused(words.cannot_resume(plan))

    return decide_on(who, "resume", Plan, plan_id, decide)


def _refuse_if_held(who: Authority, plan: Plan, holds: Holds) -> None:
    """The fleet is read only if a hold has an incident that the card did not show."""
    found = (hold for version in plan.versions if (hold := holds.on(plan.addon, version)))
    if plan.rollback or all(len(h.incidents) <= plan.terms.holds.get(h.version, 0) for h in found):
        return
    if why := ended_by_hold(Situations(load_assessment(who.ctx), who.ctx.store, ()).of(plan)):
        raise NotAllowed(why)


def _with_the_rest(who: Authority, first: Plan, plan_ids: str) -> list[Plan]:
    """The first plan has authorized the press, so the others must be of its round."""
    plans = [first]
    for id in dict.fromkeys(id for id in plan_ids.split() if id != first.id):
        plan = who.ctx.store.get(Plan, id, archived=True)
        if not plan or plan.card not in first.round:
            raise Refused(UNKNOWN_ID)
        plans.append(plan)
    return plans


def _unfit_voters(who: Authority, plan: Plan) -> list[Person]:
    """A vote counts only while its voter may approve, which is checked at the deciding vote."""
    team = who.ctx.config.team(plan.team)
    if not team or plan.status is not Status.OPEN or len(plan.votes) + 1 < plan.approvals:
        return []
    return [vote.by for vote in plan.votes if not who.may_approve(vote.by.id, team)]
