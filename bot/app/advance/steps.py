"""`apply: api`: the reads and the one call behind each step. `rollout.steps` decides."""

from dataclasses import replace
from datetime import datetime

from bot.app.advance.preflight import Preflight, unreadable, updates_since_step_began
from bot.app.advance.rollout import Rollout
from bot.app.context import log
from bot.app.ports import Eks, Rejected, RoleNotPassable, Unavailable
from bot.app.timing import STEP_LEASE
from bot.domain.rollout import steps
from bot.domain.rollout.gates import Proceed, may_start
from bot.domain.rollout.runs import IN_FLIGHT, Change, Phase
from bot.domain.rollout.situation import Live, Situation
from bot.domain.rollout.transitions import RunEvent, Trigger
from bot.domain.rollout.updates import UpdateStatus


class Steps:
    def __init__(self, rollout: Rollout, eks: Eks) -> None:
        self._rollout, self._eks, self._clock = rollout, eks, rollout.ctx.clock
        self._writer = eks.as_writer(rollout.plan.session_name)
        self._preflight = Preflight(self._writer, rollout)

    def follow(self, until: datetime) -> None:
        """Carries each step that is in flight as far as it will go now."""
        plan = self._rollout.plan
        for change in steps.in_rotation(plan.in_phase(*IN_FLIGHT), self._clock.now()):
            for phase in (Phase.SENDING, Phase.UPDATING, Phase.BAKING):
                if self._rollout.plan.run(change).phase is phase:
                    self._look(change, phase)
            if self._clock.now() >= until:
                return

    def start(self, until: datetime) -> None:
        """Starts each cluster that the gates let through, and records why the others wait."""
        rollout, held = self._rollout, {}
        at, has_read = rollout.situation(), False
        for change in steps.in_turn(at):
            if has_read and self._clock.now() >= until:
                break
            verdict, live = self._preflight.stored(at, change)
            if isinstance(verdict, Proceed):
                verdict, live = self._preflight.live(at, change, live)
            has_read |= bool(live.done)
            event = steps.after_gates(at, change, verdict, live)
            if event and event.trigger is Trigger.HELD:
                held[change] = event
                continue
            if isinstance(verdict, Proceed):
                self._check_again_and_send(change, live)
            elif event:
                rollout.record(at, {change: event})
            at = rollout.situation()
        rollout.record(at, held)
        rollout.to_read_again |= self._preflight.contradicted

    def _check_again_and_send(self, change: Change, live: Live) -> None:
        """The reads took time, so the gates are asked once more, with fresh controls and locks."""
        rollout, at = self._rollout, self._rollout.situation()
        if event := steps.after_gates(at, change, may_start(at, change, live), live):
            return rollout.record(at, {change: event})
        plan, version = at.plan, at.plan.version(change)
        is_first = version not in plan.run(change).sent
        rollout.record(at, {change: steps.intent(at, change, live, at.now + STEP_LEASE)})
        facts = {"correlation_id": plan.id, "cluster": change.cluster, "version": version}
        log.info("UpdateAddon", extra=facts)
        try:
            update = self._writer.start_update(
                change.cluster, plan.addon, version, change.role, plan.token(change)
            )
        except Rejected as error:
            at, for_role = rollout.situation(), isinstance(error, RoleNotPassable)
            event = steps.after_refusal(at, change, str(error), for_role)
            event = replace(event, refused=is_first)
        except Unavailable as error:
            event = RunEvent(Trigger.HELD, self._clock.now(), unreadable(error).reasons)
            at = rollout.situation()
        else:
            at = rollout.situation()
            event = RunEvent(Trigger.ACCEPTED, at.now, update_id=update.id)
        return rollout.record(at, {change: event})

    def _look(self, change: Change, phase: Phase) -> None:
        at = self._rollout.situation()
        look = {Phase.SENDING: self._recover, Phase.UPDATING: self._watch, Phase.BAKING: self._bake}
        try:
            event = look[phase](at, change)
        except Unavailable as error:
            event = steps.unseen(at, change, *unreadable(error).reasons)
        if event:
            self._rollout.record(at, {change: event})
        else:
            self._resend(at, change)

    def _recover(self, at: Situation, change: Change) -> RunEvent | None:
        addon = self._eks.addon(change.cluster, at.plan.addon)
        updates = updates_since_step_began(self._eks, at.plan, change) if addon else []
        return steps.after_lost_reply(at, change, addon, updates)

    def _resend(self, at: Situation, change: Change) -> None:
        """Under the same gates as the first time, and with the same token."""
        self._rollout.record(at, steps.put_backs(at))  # The pass comes to them only after this.
        at = self._rollout.situation()
        verdict, live = self._preflight.stored(at, change)
        if isinstance(verdict, Proceed):
            verdict, live = self._preflight.live(at, change, live)
        if isinstance(verdict, Proceed):
            self._check_again_and_send(change, live)
        elif event := steps.after_gates(at, change, verdict, live):
            self._rollout.record(at, {change: event})

    def _watch(self, at: Situation, change: Change) -> RunEvent:
        cluster, name = change.cluster, at.plan.addon
        try:
            update = self._eks.update(cluster, name, at.plan.run(change).update_id or "")
        except Unavailable:
            if gone := steps.if_gone(at, change, self._eks.addon(cluster, name)):
                return gone
            raise
        if update.outcome is UpdateStatus.RUNNING:
            return RunEvent(Trigger.HELD, at.now)
        return steps.after_update(at, change, update, self._eks.addon(cluster, name))

    def _bake(self, at: Situation, change: Change) -> RunEvent:
        addon = self._eks.addon(change.cluster, at.plan.addon)
        names = () if at.plan.rollback else at.terms.alarms
        try:
            alarms = self._eks.alarms(change.scope, names) if names else {}
        except Unavailable as error:
            # An add-on that has failed has failed, whatever the alarms would have said.
            event = steps.in_bake(at, change, addon, {}, self._clock.now())
            if event.trigger in (Trigger.FAILED, Trigger.VOIDED, Trigger.WAVERED):
                return event
            return steps.unseen(at, change, *unreadable(error).reasons)
        return steps.in_bake(at, change, addon, alarms, self._clock.now())
