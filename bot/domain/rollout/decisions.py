"""What a vote and Cancel do to a plan. Each raises NotAllowed where its button is not shown."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import structs

from bot.domain.fleet.controls import Controls
from bot.domain.fleet.halts import VersionHalt
from bot.domain.fleet.policy import Policy
from bot.domain.people import Person
from bot.domain.rollout.plans import Plan, Status, Vote
from bot.domain.rollout.reasons import Code, NotAllowed, Reason
from bot.domain.rollout.runs import Run

APPROVAL_LASTS = timedelta(days=14)


def voted(
    plan: Plan, person: Person, policy: Policy | None, now: datetime, unfit: Collection[str] = ()
) -> Plan:
    """`unfit` holds the ids of earlier voters who may no longer approve. Their votes are lost."""
    if plan.status is Status.EXPIRED or plan.votes_lapsed(now):
        raise NotAllowed(Reason(Code.VOTES_EXPIRED))
    if plan.status is Status.RETIRED:
        raise NotAllowed(Reason(Code.PLAN_RETIRED))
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
    """Its policy is then the default one, which would be told as `apply` turned off."""
    is_gone = plan.environment not in configured
    return Reason(Code.ENVIRONMENT_REMOVED, place=plan.environment) if is_gone else None


def changed_setting(plan: Plan, policy: Policy | None) -> Reason | None:
    """What in eksbot's own configuration no longer matches the plan."""
    if not policy:
        return Reason(Code.TEAM_REMOVED, place=plan.team)
    if policy.apply is not plan.apply:
        return Reason(Code.APPLY_CHANGED, place=plan.environment, detail=policy.apply)
    if policy.approvals != plan.approvals:
        return Reason(Code.APPROVALS_CHANGED, place=plan.environment, detail=str(policy.approvals))
    if plan.approves_itself and not policy.auto_patch:
        return Reason(Code.AUTO_OFF, place=plan.environment)
    if plan.terms and plan.terms.after and policy.after not in (None, plan.terms.after):
        return Reason(Code.AFTER_CHANGED, place=plan.environment, detail=policy.after or "")
    return None


def approved(plan: Plan, policy: Policy, now: datetime) -> Plan:
    soak = max(policy.soak, plan.terms.soak if plan.terms else timedelta())
    return replace(
        plan,
        status=Status.APPROVED,
        approved_at=now,
        expires_at=now + soak + APPROVAL_LASTS,
        runs={change.cluster: Run() for change in plan.changes},
    )


def can_cancel(plan: Plan) -> bool:
    return plan.status is Status.APPROVED and not plan.cancelled_by


def cancelled(plan: Plan, person: Person) -> Plan:
    if not can_cancel(plan):
        raise NotAllowed(Reason(Code.NOT_RUNNING))
    return replace(plan, cancelled_by=person)


def with_rollback(controls: Controls, rollback: Plan, now: datetime) -> Controls:
    """From the moment that a rollback is approved, the version that it leaves goes no further."""
    leaving = {change.cluster: change.from_version for change in rollback.changes}
    by = tuple(vote.by for vote in rollback.votes)
    halts = rollback_halts(rollback.id, rollback.addon, rollback.environment, leaving, by, now)
    return structs.replace(controls, setbacks=(*controls.setbacks, *halts))


def rollback_halts(
    plan: str,
    addon: str,
    environment: str,
    leaving: Mapping[str, str],
    by: tuple[Person, ...],
    now: datetime,
) -> list[VersionHalt]:
    clusters: dict[str, list[str]] = {}
    for cluster, version in leaving.items():
        clusters.setdefault(version, []).append(cluster)
    return [
        VersionHalt(plan, addon, (version,), tuple(arns), environment, True, now, by)
        for version, arns in clusters.items()
    ]
