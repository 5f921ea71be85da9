"""The pure core with just enough around it to run, for `test_invariants`: no store and no HTTP.

Each method calls the core in the order that one of the functions does. Whether the functions
really do so, under faults, is for `tests/chaos`.
"""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from bot.domain.rollout.applied import Locks
from msgspec import structs

from bot.app.announce.drafts import draft
from bot.app.assessment import FleetAssessment
from bot.app.card_views import CardViews
from bot.app.situations import Situations, policy_of
from bot.app.team_findings import (
    finding_for_rollback,
    reliable_finding,
    team_finding_of,
)
from bot.domain.fleet.clusters import Interval, carry_over
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.snapshot import Fleet, Heartbeat, catalogue_source
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card, Entry, EntryStatus, Kind
from bot.domain.news.draft import Rollouts
from bot.domain.news.planner import CardPlanner
from bot.domain.rollout import decisions, effects, gates, recovery, steps
from bot.domain.rollout.plans import Status
from bot.domain.rollout.progress import Button
from bot.domain.rollout.reasons import Code, NotAllowed, Reason
from bot.domain.rollout.rollback import way_back
from bot.domain.rollout.runs import IN_FLIGHT, Phase
from bot.domain.rollout.situation import Live, Read
from bot.domain.rollout.transitions import RunEvent, Trigger, advanced
from bot.domain.rollout.update_history import new_since
from bot.domain.rollout.updates import UpdateStatus
from bot.domain.versions.catalogue import remember
from bot.domain.versions.eligible import EligibleVersions, Rules
from tests.domain.rollout.simulated_eks import ACCOUNT, ADDON, CLUSTERS, REGION

TEAM = "platform"
REPLIES = ("answered", "reply lost", "reply lost, and not listed", "request lost")
_LEASE = timedelta(minutes=5)


class SimulatedBot:
    def __init__(self, clock, eks):
        self._clock, self._eks, self.config = clock, eks, None
        self._clusters, self._catalogue, self._read_at = {}, None, None
        self._announced, self._locks, self._applied = AnnouncedVersions(TEAM, ADDON), Locks(), {}
        self._controls, self._cards, self._plans = Controls(), {}, {}
        self._assessment = None

    # The poller.

    def poll(self, unread=None):
        """`unread` is a cluster that it fails to read."""
        began = self._clock.now()
        for name in CLUSTERS:
            if name == unread:
                fresh = structs.replace(self._clusters[name], addons=(), error="throttled")
            else:
                fresh = self._eks.describe(name, "poller", kept=True)
            grace = self.config.policy(self._team, self.config.place(fresh).environment).grace
            interval = Interval(self._read_at or began, began, grace=grace)
            self._clusters[name] = carry_over(self._clusters.get(name), fresh, interval)
        self._catalogue = remember(self._catalogue, self._eks.catalogue(), began)
        self._read_at = began

    # The notifier.

    def draw(self):
        """Brings the cards and their plans up to date, and returns what they show."""
        assessment, first = self._assess(), not self._announced.clusters
        found = (assessment.finding(cluster, ADDON) for cluster in assessment.fleet.clusters)
        findings = {each.cluster.arn: each for each in found if each}
        approved = [plan for plan in self._plans.values() if plan.runs and not plan.rollback]
        rollouts = Rollouts(
            {change.target for plan in approved for change in plan.changes},
            {(change.cluster, change.target) for plan in approved for change in plan.unfinished},
        )
        planner = CardPlanner(self._announced, [*self._cards.values()], rollouts, assessment.now)
        for finding in findings.values():
            if reliable := reliable_finding(finding, self._team, assessment, self._applied):
                planner.refresh(reliable)
                planner.announce_if_news(reliable, first_seen=first)
        self._announced = planner.announced
        cards, plans = [card for card, _ in planner.cards()], [*self._plans.values()]
        situations = self._situations(assessment)
        views = CardViews(situations, self._applied, cards, plans)
        shown, situation_of = [], partial(situations.of, plans=plans)
        for card in cards:
            own = [plan for plan in plans if plan.card == card.id and (plan.runs or plan.is_live)]
            offers = views.offers(card, own)
            hazards = assessment.known_hazards
            card, own = draft(
                card, offers, own, findings, situation_of, hazards, assessment.now, cards
            )
            self._cards[card.id] = card
            self._plans |= {plan.id: plan for plan in own}
            shown.append(views.view(card, own, offers))
        return shown

    def approve_automatically(self):
        for plan in self._plans.values():
            shown = plan.status is Status.OPEN and plan.id not in self._cards[plan.card].hidden
            if plan.auto and shown:
                self._save(
                    decisions.approved(plan, policy_of(plan, self.config), self._clock.now())
                )

    # The slack function.

    def press(self, button, plan_id, person):
        """Whether the press did anything."""
        act = {
            Button.APPROVE: self._vote,
            Button.CANCEL: lambda plan, by: self._save(decisions.cancelled(plan, by)),
            Button.RESUME: self._resume,
            Button.ROLL_BACK: self._roll_back,
        }[button]
        self._assess()
        try:
            if person.id in self._team.approvers:
                act(self._plans[plan_id], person)
                return True
        except NotAllowed:
            pass
        return False

    def _vote(self, plan, person):
        now, policy = self._clock.now(), policy_of(plan, self.config)
        unfit = [vote.by.id for vote in plan.votes if vote.by.id not in self._team.approvers]
        self._save(plan := decisions.voted(plan, person, policy, now, unfit))
        if plan.rollback and plan.status is Status.APPROVED:
            self._controls = decisions.with_rollback(self._controls, plan, now)

    def _resume(self, plan, _):
        self._save(recovery.resumed(at := self._situation(plan)))
        for card in self._cards.values():
            own = (each for each in self._plans.values() if each.card == card.id)
            off = recovery.called_off_by_resume(at, card, own)
            entries = (
                replace(e, standing=EntryStatus.SKIPPED) if e in off else e for e in card.entries
            )
            self._cards[card.id] = replace(card, entries=tuple(entries))

    def _roll_back(self, plan, person):
        assessment, entries = self._assessment, []
        for change in plan.changes:
            finding = assessment.finding(assessment.fleet.by_arn[change.cluster], ADDON)
            last = self._applied.get((change.cluster, ADDON))
            found = finding_for_rollback(team_finding_of(finding, self._team), last, assessment)
            target = way_back(found, last).target
            if target and not finding.advice.stale and found.installed in plan.run(change).sent:
                entries.append(Entry.of(found, target, pinned=True))
        if not entries:
            raise NotAllowed(Reason(Code.NOT_RUNNING))
        for other in self._plans.values():
            if recovery.would_be_ended_by(self._situation(other), entries):
                self._save(replace(other, paused_by=person))
        id = f"rollback-{len(self._cards)}"
        self._cards[id] = Card(id, TEAM, ADDON, Kind.ROLLBACK, assessment.now, (*entries,), person)
        self._announced = self._announced.including(entries)

    def copy(self):
        """For trying a press. It shares the clock and EKS, which no press touches."""
        other = SimulatedBot(self._clock, self._eks)
        vars(other).update({k: {**v} if isinstance(v, dict) else v for k, v in vars(self).items()})
        return other

    # The upgrader.

    def tick(self, outcome, reply):
        """Any update that it starts meets this outcome, and this fate on the network."""
        running = [plan.id for plan in self._plans.values() if plan.status is Status.APPROVED]
        running.sort(key=lambda id: (not self._plans[id].rollback, self._plans[id].approved_at))
        self._assess()
        start = partial(self._start, outcome=outcome, reply=reply, began=self._clock.now())
        for id in running:
            for change in self._plans[id].in_phase(*IN_FLIGHT):
                for phase in (Phase.SENDING, Phase.UPDATING, Phase.BAKING):
                    if self._plans[id].run(change).phase is phase:
                        at = self._situation(self._plans[id])
                        if event := self._look(at, change, lags="not listed" in reply):
                            self._record(id, change, event)
                        else:
                            for other, event in steps.put_backs(at).items():
                                self._record(id, other, event)
                            start(id, change)
        for id in running:
            at = self._situation(self._plans[id])
            for change, event in (steps.endings(at) or steps.put_backs(at)).items():
                self._record(id, change, event)
            for change in self._plans[id].in_phase(Phase.FAILED):
                at = self._situation(self._plans[id])
                verdict, live = self._ask_gates(at, change)
                if isinstance(verdict, gates.Void):
                    self._record(id, change, steps.after_gates(at, change, verdict, live))
            for change in steps.in_turn(self._situation(self._plans[id])):
                start(id, change)

    def _look(self, at, change, lags):
        run, updates = at.plan.run(change), self._eks.updates(change.name)
        kept = run.phase is Phase.BAKING
        addon = self._eks.describe(change.name, "upgrader", kept, at.plan.id).addons[0]
        if run.phase is Phase.SENDING:
            new = new_since(run.earlier_updates, () if lags else [u.id for u in updates])
            return steps.after_lost_reply(at, change, addon, [u for u in updates if u.id in new])
        if run.phase is Phase.BAKING:
            return steps.in_bake(at, change, addon, {}, self._clock.now())
        update = next(update for update in updates if update.id == run.update_id)
        if update.outcome is UpdateStatus.RUNNING:
            return RunEvent(Trigger.HELD, at.now)
        return steps.after_update(at, change, update, addon)

    def _ask_gates(self, at, change):
        live = Live()
        polled = self._assessment.finding(at.fleet.by_arn[change.cluster], ADDON)
        verdict = gates.may_start(at, change)
        if isinstance(verdict, gates.Proceed) or gates.doubted_by_poll(
            at, change, polled.available
        ):
            canaries = at.canaries.vouching(change)
            live = Live(
                canaries={
                    c: self._eks.describe(c.name, "upgrader").addons[0].state for c in canaries
                },
                done=frozenset(Read),
                cluster=self._eks.describe(change.name, "upgrader"),
                available=EligibleVersions(
                    self._eks.catalogue(), ADDON, "1.34", "eks.1", Rules(), at.now
                ),
                update_ids=tuple(update.id for update in self._eks.updates(change.name)),
                addon_updates=self._eks.updates(change.name),
            )
            verdict = gates.may_start(at, change, live)
        return verdict, live

    def _start(self, id, change, outcome, reply, began):
        at = self._situation(self._plans[id])
        verdict, live = self._ask_gates(at, change)
        if event := steps.after_gates(at, change, verdict, live):
            return self._record(id, change, event)
        self._record(id, change, steps.intent(at, change, live, at.now + _LEASE))
        if reply != "request lost":
            request = (id, change.name, at.plan.version(change), at.plan.token(change))
            update = self._eks.update_addon(*request, outcome, began)
            if reply == "answered":
                accepted = RunEvent(Trigger.ACCEPTED, self._clock.now(), update_id=update.id)
                self._record(id, change, accepted)
        return None

    def _record(self, id, change, event):
        before, key = self._plans[id], (change.cluster, ADDON)
        self._save(after := advanced(before, {change: event}))
        self._controls = effects.controls_after(self._controls, before, change, event)
        self._locks = effects.locks_after(self._locks, after, change)
        if not effects.begins_or_ends_step(before, after, change):
            return
        if applied := effects.applied_after(self._applied.get(key), after, change, event):
            self._applied[key] = applied

    # What they share.

    @property
    def _team(self):
        return self.config.team(TEAM)

    def _save(self, plan):
        self._plans[plan.id] = plan

    def _assess(self):
        sources = (f"{ACCOUNT}/{REGION}", catalogue_source(REGION))
        beats = {source: Heartbeat(source, self._read_at, self._read_at) for source in sources}
        fleet = Fleet((*self._clusters.values(),), {REGION: self._catalogue}, beats, self._controls)
        self._assessment = FleetAssessment(fleet, self.config, self._clock.now())
        return self._assessment

    def _situations(self, assessment):
        return Situations(
            assessment, {(last.cluster, last.addon): last for last in self._applied.values()}
        )

    def _situation(self, plan):
        at = self._situations(self._assessment).of(plan, self._plans.values())
        return replace(at, controls=self._controls, locks=self._locks, now=self._clock.now())
