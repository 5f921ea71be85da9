"""What a vote and Cancel do to a plan. Each raises NotAllowed where its button is not shown."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from bot.domain.fleet.holds import Cause, Incident
from bot.domain.fleet.policy import Policy
from bot.domain.people import Person
from bot.domain.rollout.plans import Plan, Status, Vote
from bot.domain.rollout.reasons import Code, NotAllowed, Reason

APPROVAL_LASTS = timedelta(days=14)


def voted(
    plan: Plan, person: Person, policy: Policy | None, now: datetime, unfit: Collection[str] = ()
) -> Plan:
    """`unfit` holds the ids of earlier voters who may no longer approve. Their votes are lost."""
    if plan.status is Status.EXPIRED or plan.votes_lapsed(now):
        raise NotAllowed(Reason(Code.VOTES_EXPIRED))
    if plan.status is Status.RETIRED:
        raise NotAllowed(plan.ending.reason if plan.ending else Reason(Code.PLAN_RETIRED))
    if any(vote.by.id == person.id for vote in plan.votes):
        raise NotAllowed(Reason(Code.ALREADY_VOTED))
    if plan.status is not Status.OPEN:
        raise NotAllowed(Reason(Code.ALREADY_APPROVED))
    standing = (vote for vote in plan.votes if vote.by.id not in unfit)
    plan = replace(plan, votes=(*standing, Vote(person, now)))
    if changed := changed_setting(plan, policy):
        raise NotAllowed(changed)
    return approved(plan, policy or Policy(), now) if len(plan.votes) >= plan.approvals else plan


def removed_environment(plan: Plan, configured: Collection[str]) -> Reason | None:
    """Asked first, or the default policy would make it look as if `apply` had been turned off."""
    is_gone = plan.environment not in configured
    return Reason(Code.ENVIRONMENT_REMOVED, place=plan.environment) if is_gone else None


def changed_setting(plan: Plan, policy: Policy | None) -> Reason | None:
    """What in eksbot's own configuration no longer matches the plan."""
    if not policy:
        return Reason(Code.TEAM_REMOVED, place=plan.team)
    if policy.apply is not plan.apply:
        return Reason(Code.APPLY_CHANGED, place=plan.environment, detail=policy.apply)
    if (approvals := policy.approvals_for(plan.rollback)) != plan.approvals:
        return Reason(Code.APPROVALS_CHANGED, place=plan.environment, detail=str(approvals))
    if plan.approves_itself and not policy.auto_patch:
        return Reason(Code.AUTO_OFF, place=plan.environment)
    if plan.terms.after and policy.after not in (None, plan.terms.after):
        return Reason(Code.AFTER_CHANGED, place=plan.environment, detail=policy.after or "")
    return None


def approved(plan: Plan, policy: Policy, now: datetime) -> Plan:
    expires_at = now + approval_lasts(plan, policy)
    return replace(plan, status=Status.APPROVED, approved_at=now, expires_at=expires_at)


def approval_lasts(plan: Plan, policy: Policy) -> timedelta:
    return max(policy.soak, plan.terms.soak) + APPROVAL_LASTS


def cancelled(plan: Plan, person: Person, now: datetime) -> Plan:
    if not plan.goes_on:
        raise NotAllowed(Reason(Code.NOT_RUNNING))
    return plan.ended(Reason(Code.CANCELLED, names=(person.name,)), now, person)


def trouble_in_approval(plan: Plan, now: datetime) -> Iterator[tuple[str, Incident]]:
    """From the moment that a way back is approved, the version that it leaves is on hold."""
    place, by = (plan.environment, plan.team), tuple(vote.by for vote in plan.votes)
    for change in (change for change in plan.changes if change.goes_back):
        cause = Cause.ROLLBACK_APPROVED
        yield change.from_version, Incident(cause, change.cluster, now, *place, by=by, plan=plan.id)
