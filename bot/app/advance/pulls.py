"""Following a pull request and its clusters: applied, merged, or closed, in any order."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from bot.app.advance.forge import Forge, PullRequest, PullState
from bot.app.advance.preflight import Preflight, unreadable, updates_since_step_began
from bot.app.advance.rollout import Rollout
from bot.app.explain import explain
from bot.app.ports import Eks, Rejected, Unavailable
from bot.domain.audit import Action
from bot.domain.ids import new_id
from bot.domain.markdown import literal
from bot.domain.rollout import pull_steps, steps
from bot.domain.rollout.gates import GateVerdict, Void
from bot.domain.rollout.plans import Plan, Proposal
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import OVER, Change, Phase
from bot.domain.rollout.situation import Situation
from bot.domain.rollout.stored_checks import plan_is_halted, plan_is_over
from bot.domain.rollout.transitions import RunEvent, Trigger


class PullFollower:
    def __init__(self, rollout: Rollout, eks: Eks, forge: Forge, until: datetime) -> None:
        self._rollout, self._eks, self._forge, self._until = rollout, eks, forge, until

    def follow(self) -> None:
        rollout = self._rollout
        try:
            if (proposal := rollout.plan.proposal) and proposal.number is None:
                self._recover(proposal)
            if (proposal := rollout.plan.proposal) and proposal.number is not None:
                self._watch(proposal, proposal.number)
        except (Rejected, Unavailable) as error:
            hold_proposed(rollout, forge_trouble(error))
        if not rollout.plan.proposal and rollout.plan.in_phase(Phase.PROPOSED):
            self._await_apply()

    def _await_apply(self) -> None:
        rollout, at = self._rollout, self._rollout.situation()
        events = {
            change: pull_steps.not_applied_yet(at, change, rollout.polled_versions(change))
            for change in at.plan.in_phase(Phase.PROPOSED)
        }
        # The last poll is too old a look for a last word on a cluster, or a first warning.
        fresh = {
            c
            for c, e in events.items()
            if _warning(e.reasons) and not _warning(at.plan.run(c).reasons)
        }
        for change, seen in self._look(at, events if plan_is_over(at) else fresh).items():
            unread = any(reason.code is Code.UNREADABLE for reason in seen.reasons)
            kept = _warning(events[change].reasons) if unread else ()
            events[change] = replace(seen, reasons=(*seen.reasons, *kept))
        rollout.record(at, events, plan=replace(at.plan, merged_at=at.plan.merged_at or at.now))

    def _recover(self, proposal: Proposal) -> None:
        """After a crash or a lost reply: our branch's pull request, or a try on another branch."""
        at = self._rollout.situation()
        if pull := self._forge.find(proposal.repository, proposal.branch):
            adopt(self._rollout, proposal, pull)
        elif not proposal.lease_until or at.now >= proposal.lease_until:
            # The request may land yet, or GitHub's list may lag. Without its branch a pull request
            # can neither open nor stay open, so none is left that no plan follows.
            self._forge.delete_branch(proposal.repository, proposal.branch)
            spent = replace(at.plan, pull_requests=at.plan.pull_requests + 1)
            end_proposal(self._rollout, RunEvent(Trigger.STOOD_DOWN, at.now), spent)

    def _watch(self, proposal: Proposal, number: int) -> None:
        rollout = self._rollout
        # Worked out before asking GitHub, so that our own closing is never taken for a person's.
        at, preflight = rollout.situation(), Preflight(self._eks, rollout)
        verdicts = {c: preflight.stored(at, c)[0] for c in at.plan.in_phase(Phase.PROPOSED)}
        why = next(filter(None, map(pull_steps.closes_pull_request, verdicts.values())), None)
        self._note_applied(all_of_them=bool(why))
        at = rollout.situation()
        applied = _applied_from(at.plan, proposal)
        bars = (pull_steps.barred(at, c, rollout.polled_versions(c)) for c in applied)
        why = why or plan_is_over(at) or plan_is_halted(at) or next(filter(None, bars), None)
        # Closing one that was applied would leave the base branch behind the clusters.
        if why and not applied and not self._is_applied_elsewhere(at, proposal):
            comment = f"eksbot closed this: {literal(explain(why))}"
            pull = self._forge.close(proposal.repository, number, comment)
        else:
            pull = self._forge.get(proposal.repository, number)
        if pull.state is PullState.OPEN:
            return self._stay_open(proposal, number, why, verdicts)
        self._forge.delete_branch(proposal.repository, proposal.branch)
        line = rollout.event(Action.PULL_REQUEST, (), f"{pull.state} {pull.url}")
        if pull.state is PullState.MERGED:
            return rollout.save(replace(at.plan, proposal=None, merged_at=at.now), line)
        closed = Reason(Code.PULL_CLOSED)
        # With a reason of ours, the gates then end or hold each cluster, as any that waits.
        ended = RunEvent.ending(at.now, closed)
        event = RunEvent(Trigger.STOOD_DOWN, at.now, (closed, why)) if why else ended
        events = dict.fromkeys(at.plan.in_phase(Phase.PROPOSED), event)
        # What was applied from it is not on the base branch, so no further step can follow.
        events |= {c: ended for c in applied if at.plan.run(c).phase not in OVER}
        return rollout.record(at, events, line, plan=replace(at.plan, proposal=None))

    def _note_applied(self, all_of_them: bool) -> None:
        """Many teams apply before they merge. Whatever else has changed is for the gates."""
        at = self._rollout.situation()
        events = self._look(at, {*at.plan.changes} if all_of_them else ()).items()
        applied = (Trigger.LANDED, Trigger.FAILED)
        self._rollout.record(at, {c: event for c, event in events if event.trigger in applied})

    def _is_applied_elsewhere(self, at: Situation, proposal: Proposal) -> bool:
        """On a cluster of another plan that shares the pull request."""

        def has_it(arn: str) -> bool:
            with suppress(Unavailable):
                if addon := self._eks.addon(arn, at.plan.addon):
                    return addon.version == proposal.versions[arn]
            return False

        with ThreadPoolExecutor(8) as pool:
            return any(pool.map(has_it, proposal.versions.keys() - at.plan.runs.keys()))

    def _stay_open(
        self,
        proposal: Proposal,
        number: int,
        why: Reason | None,
        verdicts: Mapping[Change, GateVerdict],
    ) -> None:
        rollout, at = self._rollout, self._rollout.situation()
        wider, left_open = self._wider_pins(at, proposal), Reason(Code.PULL_LEFT_OPEN)
        for text in (*map(explain, wider), *([explain(why, left_open)] if why else [])):
            if (key := new_id(text)) not in proposal.comments:
                self._forge.comment(proposal.repository, number, key, f"eksbot: {literal(text)}")
                proposal = replace(proposal, comments=(*proposal.comments, key))
        events = {}
        for change in at.plan.in_phase(Phase.PROPOSED):
            if isinstance(verdict := verdicts[change], Void):
                events[change] = RunEvent.ending(at.now, verdict.reason, left_open)
                continue
            reasons = (_opened(proposal), *wider, *steps.merge_reminder(at, change))
            stopped = (why, left_open) if why else ()
            events[change] = RunEvent(Trigger.HELD, at.now, (*reasons, *stopped))
        proposal = replace(proposal, opened_at=proposal.opened_at or at.now)
        rollout.record(at, events, plan=replace(at.plan, proposal=proposal))

    def _wider_pins(self, at: Situation, proposal: Proposal) -> list[Reason]:
        pins = self._rollout.situations.pins(at.plan)
        return pins.beyond(proposal.versions, (at.plan, *at.plans)) if pins else []

    def _look(self, at: Situation, regardless: Collection[Change]) -> dict[Change, RunEvent]:
        """Reads those that the poll shows to have moved, and these `regardless` of it."""
        proposed = steps.in_rotation(at.plan.in_phase(Phase.PROPOSED), at.now)
        due = [c for c in proposed if c in regardless or not pull_steps.looks_untouched(at, c)]

        def look(change: Change) -> RunEvent | None:
            if change is not due[0] and self._rollout.ctx.clock.now() >= self._until:
                return RunEvent(Trigger.HELD, at.now, at.plan.run(change).reasons)
            try:
                addon = self._eks.addon(change.cluster, at.plan.addon)
                failed = addon and addon.state.update_failed
                updates = updates_since_step_began(self._eks, at.plan, change) if failed else []
            except Unavailable as error:
                return steps.unseen(at, change, *unreadable(error).reasons)
            return pull_steps.after_apply(at, change, addon, updates)

        with ThreadPoolExecutor(8) as pool:
            return {c: event for c, event in zip(due, pool.map(look, due), strict=True) if event}


def adopt(rollout: Rollout, proposal: Proposal, pull: PullRequest) -> None:
    plan, at = rollout.plan, rollout.situation()
    opened = replace(proposal, number=pull.number, lease_until=None, opened_at=at.now)
    event = RunEvent(Trigger.HELD, at.now, (_opened(proposal),), link=pull.url)
    rollout.record(
        at,
        dict.fromkeys(plan.in_phase(Phase.PROPOSED), event),
        rollout.event(Action.PULL_REQUEST, (), f"opened {pull.url}"),
        plan=replace(plan, proposal=opened, pull_requests=plan.pull_requests + 1),
    )


def hold_proposed(rollout: Rollout, why: Reason) -> None:
    plan, at = rollout.plan, rollout.situation()
    events = dict.fromkeys(plan.in_phase(Phase.PROPOSED), RunEvent(Trigger.HELD, at.now, (why,)))
    rollout.record(at, events)


def end_proposal(rollout: Rollout, event: RunEvent, plan: Plan | None = None) -> None:
    events = dict.fromkeys(rollout.plan.in_phase(Phase.PROPOSED), event)
    rollout.record(rollout.situation(), events, plan=replace(plan or rollout.plan, proposal=None))


def forge_trouble(error: Exception) -> Reason:
    code = Code.PULL_NEEDS_HELP if isinstance(error, Rejected) else Code.UNREADABLE
    return Reason(code, detail=str(error))


def _applied_from(plan: Plan, proposal: Proposal) -> list[Change]:
    """The clusters on which someone has applied it, for good or ill."""
    named = (change for change in plan.changes if change.cluster in proposal.versions)
    # Resume or a void takes a run out of FAILED, and undoes nothing.
    since = [change for change in named if (run := plan.run(change)).failed or run.had_landed]
    return list(dict.fromkeys((*plan.in_phase(Phase.BAKING, Phase.FAILED), *since)))


def _warning(reasons: Sequence[Reason]) -> tuple[Reason, ...]:
    return tuple(reason for reason in reasons if reason.code is Code.PIN_LEFT)


def _opened(proposal: Proposal) -> Reason:
    if proposal.obstacle:
        return Reason(Code.PULL_UNSIGNED, detail=proposal.obstacle)
    return Reason(Code.PULL_OPEN)
