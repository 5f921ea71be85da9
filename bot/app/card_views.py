"""What a card shows, worked out afresh from its plans and from what is installed now."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from bot.app.messages import CardView
from bot.app.offers import offers_of
from bot.app.records.applied import AppliedIndex
from bot.app.reports.briefing import Briefing, Upgrade, brief
from bot.app.situations import Situations
from bot.app.team_findings import finding_for_rollback, team_finding_of
from bot.domain.news.cards import Card, EntryStatus, Fate, TeamFinding
from bot.domain.news.offers import Offer
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.progress import (
    ClusterProgress,
    ClusterState,
    PlanProgress,
    progress_of,
    state_on,
)
from bot.domain.rollout.rollback import way_back
from bot.domain.rollout.runs import Change, Phase, Run
from bot.domain.versions.ordering import above


def is_shown(plan: Plan, card: Card) -> bool:
    return bool(plan.runs) or (plan.status is Status.OPEN and plan.id not in card.hidden)


class CardViews:
    """`cards` and `plans` are all that are open for the add-on, or more."""

    def __init__(
        self,
        situations: Situations,
        applied: AppliedIndex,
        cards: Iterable[Card],
        plans: Sequence[Plan],
    ) -> None:
        self._situations, self._assessment = situations, situations.assessment
        self._applied, self._plans = applied, plans
        self._rollback_offered = {
            (card.addon, entry.cluster)
            for card in cards
            for entry in card.entries
            if entry.is_open and card.is_rollback(entry)
        }

    def progress(self, plan: Plan) -> PlanProgress:
        at = self._situations.of(plan, self._plans)
        return progress_of(at, lambda change: self._can_roll_back(plan, change))

    def offers(self, card: Card, own: Iterable[Plan]) -> tuple[Offer, ...]:
        return offers_of(card, (*self._plans, *own), self._assessment, self._applied)

    def view(self, card: Card, own: Sequence[Plan], offers: Sequence[Offer] = ()) -> CardView:
        """`offers` saves working them out again."""
        offers = offers or self.offers(card, own)
        config = self._assessment.config
        team = config.team(card.team)
        shown = sorted((p for p in own if is_shown(p, card)), key=lambda p: (p.created_at, p.id))
        plans = each_cluster_once([self.progress(plan) for plan in shown])
        planned = {(c.change.cluster, c.change.target) for plan in plans for c in plan.clusters}
        return CardView(
            card=card,
            entries=tuple(offers),
            plans=plans,
            by_hand={
                entry: self._state_by_hand(card, entry)
                for entry in offers
                if entry.standing is EntryStatus.DONE and (entry.cluster, entry.goal) not in planned
            },
            fates=self._fates(card, shown),
            approvers=team.approvers if team else (),
            environments=tuple(config.environments),
            mention=bool(team and team.mention),
            briefing=self._briefing(card, offers),
        )

    def _briefing(self, card: Card, offers: Sequence[Offer]) -> Briefing:
        upgrades: list[Upgrade] = []
        rollbacks: list[Upgrade] = []
        assessment = self._assessment
        team = assessment.config.team(card.team)
        for entry in offers:
            cluster = assessment.fleet.by_arn.get(entry.cluster) if entry.is_open else None
            finding = assessment.finding(cluster, card.addon, team) if cluster else None
            if finding and entry.target not in (None, finding.advice.installed):
                moves = rollbacks if card.is_rollback(entry) else upgrades
                moves.append((finding, entry.path or (entry.target,)))
        return brief(assessment, upgrades, rollbacks)

    def _finding(self, team_name: str, addon: str, arn: str) -> TeamFinding | None:
        assessment = self._assessment
        team, cluster = assessment.config.team(team_name), assessment.fleet.by_arn.get(arn)
        finding = assessment.finding(cluster, addon, team) if cluster else None
        return team_finding_of(finding, team) if finding and team else None

    def _can_roll_back(self, plan: Plan, change: Change) -> bool:
        found = self._finding(plan.team, plan.addon, change.cluster)
        if (
            not found
            or found.advice.stale
            or (plan.addon, change.cluster) in self._rollback_offered
        ):
            return False
        last = self._applied.get((change.cluster, plan.addon))
        found = finding_for_rollback(found, last, self._assessment)
        if last and last.plan != plan.id and found.installed in last.sent:
            return False  # A later plan has sent that version too, and has the button.
        return found.installed in plan.run(change).sent and bool(way_back(found, last).target)

    def _state_by_hand(self, card: Card, entry: Offer) -> ClusterState:
        found = self._finding(card.team, card.addon, entry.cluster)
        if not found:
            exists = entry.cluster in self._assessment.fleet.by_arn
            hidden = exists or self._assessment.fleet.may_hide(entry.cluster)
            return ClusterState.UNSEEN if hidden else ClusterState.GONE
        # A self-managed add-on's tag counts as the listed version that it stands for.
        reached = entry.goal or found.installed
        overshot = above(found.installed, entry.target)
        exact = entry.reached_by(found.installed) and not overshot and not entry.managed
        installed = structs.replace(
            found.addon.state, version=reached if exact else found.installed
        )
        last = self._applied.get((entry.cluster, card.addon))
        alarm = last.alarm_on(found.addon, found.installed) if last else None
        alarming = alarm is not None and not alarm.passed_at
        return state_on(reached, installed, found.advice.stale or alarming)

    def _fates(self, card: Card, plans: Sequence[Plan]) -> dict[tuple[str, str], Fate]:
        """Which of the versions that the card names have been withdrawn or blocked, by cluster."""
        named = {(e.cluster, v) for e in card.entries for v in (e.target, e.fell_from) if v}
        named |= {(c.cluster, v) for plan in plans for c in plan.changes for v in plan.run(c).sent}
        findings = {arn: self._finding(card.team, card.addon, arn) for arn in {a for a, _ in named}}
        fates = ((arn, v, f.fate_of(v)) for arn, v in sorted(named) if (f := findings[arn]))
        return {(arn, version): fate for arn, version, fate in fates if fate}


def each_cluster_once(plans: Sequence[PlanProgress]) -> tuple[PlanProgress, ...]:
    """A cluster that was approved twice has its state from the later plan, unless that did nothing.

    The earlier plan stays for as long as it has a button, since only it can undo what it sent.
    """

    def rank(each: PlanProgress, run: Run) -> tuple[bool, datetime]:
        did_nothing = run.phase in (Phase.VOID, Phase.CANCELLED) and not run.sent
        return not did_nothing, each.plan.approved_at or each.plan.created_at

    claims = ((each, cluster) for each in plans for cluster in each.clusters)
    latest = {
        (each.plan.addon, cluster.change.cluster, cluster.change.target): each.plan.id
        for each, cluster in sorted(claims, key=lambda claim: rank(claim[0], claim[1].run))
    }

    def with_its_own(each: PlanProgress) -> PlanProgress:
        def is_its(cluster: ClusterProgress) -> bool:
            change = cluster.change
            return latest[each.plan.addon, change.cluster, change.target] == each.plan.id

        changed = sum(c.changed if is_its(c) else c.run.took_effect for c in each.clusters)
        return replace(each, clusters=tuple(filter(is_its, each.clusters)), changed=changed)

    kept = map(with_its_own, plans)
    return tuple(each for each in kept if each.clusters or each.buttons or each.plan.is_live)
