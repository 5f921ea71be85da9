"""Asking for a rollback: it pauses the rollout at once, and posts a card to approve."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.app.approve.authority import Authority
from bot.app.approve.requests import RequestResult, owned, post_card
from bot.app.assessment import FleetAssessment
from bot.app.context import retrying
from bot.app.explain import explain_way_back
from bot.app.jobs import Advance, ReadScope
from bot.app.ports import Unreadable, Write, readable
from bot.app.records.fleet import load_assessment
from bot.app.situations import Situations
from bot.app.team_findings import finding_for_rollback, is_overtaken
from bot.config.model import Team
from bot.domain.audit import Action, plan_event
from bot.domain.errors import UNKNOWN_ID, Refused
from bot.domain.fleet.clusters import Cluster
from bot.domain.news.cards import Card, Entry, Kind, TeamFinding
from bot.domain.rollout.applied import Applied
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.recovery import would_be_ended_by
from bot.domain.rollout.rollback import is_in_doubt, not_reached, way_back
from bot.domain.wording import some


def roll_back_plan(who: Authority, plan_id: str) -> RequestResult:
    """Only what that plan installed: an old button must undo nothing that came later."""
    plan = who.ctx.store.get(Plan, plan_id, archived=True)
    with who.audited("roll back"):
        if not plan:
            raise Refused(UNKNOWN_ID)
        who.require_approver(plan.team)
    assessment = load_assessment(who.ctx)
    clusters = filter(None, (assessment.fleet.by_arn.get(c.cluster) for c in plan.changes))
    return request_rollback(who, assessment, list(clusters), plan.addon, undoing=plan.id)


def request_rollback(
    who: Authority,
    assessment: FleetAssessment,
    clusters: Sequence[Cluster],
    addon: str,
    undoing: str | None = None,
) -> RequestResult:
    result = RequestResult()
    by_team = owned(assessment, clusters, addon, result)
    with who.audited(f"roll back {addon}"):
        for team, _ in by_team:
            who.require_approver(team.name)
    for team, findings in by_team:
        request = _Request(who, assessment, team, addon, undoing)
        result.add(retrying(partial(request.post, findings)))
    return result


@dataclass(frozen=True)
class _Request:
    who: Authority
    assessment: FleetAssessment
    team: Team
    addon: str
    undoing: str | None

    def post(self, findings: Sequence[TeamFinding]) -> RequestResult:
        """The plans are read first and paused with the card, so no step can start unnoticed."""
        ctx, assessment, result = self.who.ctx, self.assessment, RequestResult()
        plans = readable(ctx.store, Plan)
        undone = ctx.store.get(Plan, self.undoing, archived=True) if self.undoing else None
        sent = {c.cluster: undone.run(c).sent for c in undone.changes} if undone else None
        records = list(ctx.store.read_each(Applied, self.addon))
        history = {last.cluster: last for last in records if isinstance(last, Applied)}
        fresh = {
            each.cluster.arn: finding_for_rollback(each, history.get(each.cluster.arn), assessment)
            for each in findings
        }
        unreached = {} if undone else self._not_reached(plans, fresh)
        entries, notes, stale = dict[Entry, TeamFinding](), dict[str, None](), set()
        for arn, found in fresh.items():
            if sent is not None and not sent[arn]:
                continue
            last = history.get(arn)
            if is_overtaken(found.cluster, last, assessment):
                stale.add(found.cluster.scope)
            way = way_back(found, last)
            if sent is not None and found.installed not in sent[arn]:
                why = f"it runs {found.installed}, which this plan did not install"
                result.leave_out(found.cluster.name, why)
            elif arn in unreached and not is_in_doubt(found, last):
                why = f"it runs {found.installed}, as before the upgrade to {unreached[arn]}"
                result.leave_out(found.cluster.name, why)
            elif not way.target:
                result.leave_out(found.cluster.name, explain_way_back(way, found))
            else:
                entries[Entry.of(found, way.target, pinned=True)] = found
                notes[explain_way_back(way, found)] = None
        notes[_doubt(records, entries)] = None
        pauses = list(self._pauses(plans, entries))
        note = " ".join(filter(None, notes))
        result.add(post_card(self.who, self.team, self.addon, Kind.ROLLBACK, entries, note, pauses))
        result.paused += [w.environment for w in pauses if isinstance(w, Plan) and w.runs]
        ctx.queues.send(*(ReadScope(scope.account, scope.region) for scope in stale))
        if pauses:
            ctx.queues.send(Advance())
        return result

    def _not_reached(
        self, plans: Sequence[Plan], findings: Mapping[str, TeamFinding]
    ) -> dict[str, str]:
        topic = (self.team.name, self.addon)
        cards = (c for c in readable(self.who.ctx.store, Card) if (c.team, c.addon) == topic)
        return {arn: to for c in cards for arn, to in not_reached(c, plans, findings).items()}

    def _pauses(self, plans: Sequence[Plan], entries: Collection[Entry]) -> Iterator[Write]:
        """The team's rollouts and offers that the rollback would end, here and further on."""
        situations, person = (
            Situations.reading(self.who.ctx.store, self.assessment),
            self.who.person,
        )
        for plan in plans:
            if (plan.team, plan.addon) != (self.team.name, self.addon) or plan.paused_by:
                continue
            at = situations.of(plan)
            if would_be_ended_by(at, entries):
                yield replace(plan, paused_by=person)
                if plan.runs:
                    yield plan_event(plan, Action.PAUSE, person, at.now, "a rollback was asked for")


def _doubt(records: Sequence[Applied | Unreadable], entries: Collection[Entry]) -> str:
    """The polls know only the last step of an upgrade that took several."""
    unread = {record.key[-1] for record in records if isinstance(record, Unreadable)}
    if not (names := [entry.name for entry in entries if entry.cluster in unread]):
        return ""
    return (
        f"The record of the upgrade on {some(names)} cannot be read, so this may undo only its "
        "last step."
    )
