"""An approved plan in the store. Each event is one transaction with its lock, halt and audit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bot.app.context import Context, log
from bot.app.explain import explain, state_of
from bot.app.ports import Unchanged, Unreadable, Write
from bot.app.records.declined import declining
from bot.app.situations import Situations
from bot.domain.audit import Action, Event, plan_event
from bot.domain.fleet.clusters import Scope
from bot.domain.fleet.controls import Controls
from bot.domain.people import EKSBOT
from bot.domain.rollout import effects
from bot.domain.rollout.applied import Applied, Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import ACTIVE, Change, Phase
from bot.domain.rollout.situation import Situation, UnreadablePlan
from bot.domain.rollout.transitions import RunEvent, Trigger, advanced
from bot.domain.versions.eligible import EligibleVersions

_STARTS = (Trigger.SENT, Trigger.PROPOSED)
# A card offers a cluster again only after a poll that began once its run had ended.
_SURPRISES = (Trigger.FAILED, Trigger.VOIDED, Trigger.CANCELLED)


class Rollout:
    """Any method that writes raises Conflict if someone else has changed what it had read."""

    def __init__(
        self,
        ctx: Context,
        situations: Situations,
        plan: Plan,
        others: Sequence["Rollout"],
        unreadable: Sequence[UnreadablePlan],
    ) -> None:
        self.ctx, self.plan, self.assessment = ctx, plan, situations.assessment
        self.changed = False
        self.concerns_others = False  # Whether a change can show on other teams' cards too.
        self.to_read_again: set[Scope] = set()
        self.situations, self.others, self._unreadable = situations, others, unreadable

    def situation(self) -> Situation:
        """With the time, the controls and the locks as they are now."""
        store = self.ctx.store
        return replace(
            self.situations.of(self.plan, (other.plan for other in self.others)),
            controls=store.get(Controls) or Controls(),
            locks=store.get(Locks) or Locks(),
            now=self.ctx.clock.now(),
            unreadable_plans=self._unreadable,
        )

    def polled_versions(self, change: Change) -> EligibleVersions | None:
        cluster = self.assessment.fleet.by_arn.get(change.cluster)
        finding = self.assessment.finding(cluster, self.plan.addon) if cluster else None
        return finding.available if finding else None

    def save(self, plan: Plan, *together: Write) -> None:
        if plan != self.plan or together:
            halts = any(isinstance(write, Controls) for write in together)
            in_grace = any(run.grace_since for p in (plan, self.plan) for run in p.runs.values())
            self.concerns_others |= halts or in_grace
            self.plan = self.ctx.store.save(plan, *together)
            self.changed = True

    def record(
        self,
        at: Situation,
        events: Mapping[Change, RunEvent],
        *together: Write,
        plan: Plan | None = None,
    ) -> None:
        """`at` is what the events were decided from. `plan` has other changes to save with them."""
        before, after = self.plan, advanced(plan or self.plan, events)
        controls, locks, applied = at.controls, at.locks, list[Applied]()
        for change, event in events.items():
            controls = effects.controls_after(controls, before, change, event)
            locks = effects.locks_after(locks, after, change)
            if effects.begins_or_ends_step(before, after, change):
                applied += filter(None, [self._applied_after(after, change, event)])
        writes: list[Write] = [*together, *self._audit(at, events)]
        declined = (c for c, event in events.items() if effects.declines_target(at, event))
        writes += declining(self.ctx.store, after.addon, ((c.cluster, c.target) for c in declined))
        if controls != at.controls:
            writes.append(controls)
        elif any(event.trigger in _STARTS for event in events.values()):
            # A halt, freeze or block that came after the gates were asked must stop the start.
            writes.append(Unchanged(controls))
        if locks != at.locks:
            writes.append(locks)
        # A pull request can name more clusters than one transaction has room for.
        for record in applied[1:]:
            self.ctx.store.commit(record)
        self.save(after, *writes, *applied[:1])
        self.to_read_again |= {c.scope for c, e in events.items() if e.trigger in _SURPRISES}

    def event(self, action: Action, changes: Sequence[Change], detail: str = "") -> Event:
        clusters = [change.cluster for change in changes]
        log.info(
            action, extra={"correlation_id": self.plan.id, "clusters": clusters, "detail": detail}
        )
        return plan_event(self.plan, action, EKSBOT, self.ctx.clock.now(), detail, changes)

    def _applied_after(self, after: Plan, change: Change, event: RunEvent) -> Applied | None:
        try:
            known = self.ctx.store.get(Applied, after.addon, change.cluster)
        except Unreadable:
            # An upgrade must not begin without a record of the way back. A failure must still
            # halt, a lock be let go and a rollback go on; the notifier names the item.
            if after.run(change).phase in ACTIVE and not after.rollback:
                raise
            return None
        return effects.applied_after(known, after, change, event)

    def _audit(self, at: Situation, events: Mapping[Change, RunEvent]) -> Iterator[Event]:
        alike: dict[tuple[Action, str], list[Change]] = {}
        for change, event in events.items():
            if line := _audit_line(at, change, event):
                alike.setdefault(line, []).append(change)
        for (action, detail), changes in alike.items():
            yield self.event(action, changes, detail)


def _audit_line(at: Situation, change: Change, event: RunEvent) -> tuple[Action, str] | None:
    plan, run = at.plan, at.plan.run(change)
    seen = event.seen or at.installed(change)
    outcome = explain(*event.reasons) + (f"; it is {state_of(seen)}" if seen and run.sent else "")
    approvers = ", ".join(vote.by.name for vote in plan.votes) or "auto: patch"
    match event.trigger:
        case Trigger.SENT if run.phase is Phase.WAITING:
            asked_before = run.has_reason(Code.ROLE_NOT_PASSABLE)
            return None if asked_before else (Action.STEP, f"approved by {approvers}")
        case Trigger.LANDED if run.phase is Phase.WAITING:
            return Action.STEP, f"approved by {approvers}; already installed, so only checked"
        case Trigger.STEP_PASSED | Trigger.FINISHED:
            return Action.STEP_DONE, f"it is still {state_of(seen)}" if seen and seen.ill else ""
        case Trigger.FAILED:
            return Action.FAILED, outcome
        case Trigger.VOIDED:
            return Action.VOID, outcome
        case Trigger.CANCELLED if event.reasons[0].code is Code.EXPIRED:
            return Action.EXPIRED, outcome
        case Trigger.CANCELLED if run.sent:
            return Action.STOPPED, outcome
        case _:
            return None
