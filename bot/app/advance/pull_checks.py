"""One plan's waiting clusters on their way through the gates and into a pull request."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

from bot.app.advance.preflight import Preflight
from bot.app.advance.rollout import Rollout
from bot.app.ports import Eks
from bot.domain.pins.coverage import Covering
from bot.domain.rollout.gates import GateVerdict
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Change, Phase
from bot.domain.rollout.situation import Live
from bot.domain.rollout.steps import after_gates
from bot.domain.rollout.stored_checks import moves_with_earlier
from bot.domain.rollout.transitions import RunEvent, Trigger, advanced
from bot.domain.rollout.update_history import remembered

CHECK_LASTS = timedelta(minutes=30)


class PullChecks:
    """For one tick. `going` shrinks as clusters are held, and `save` stores what became of them."""

    def __init__(self, rollout: Rollout, eks: Eks) -> None:
        self.rollout, self.at = rollout, rollout.situation()
        self.out_of_time = False
        self._preflight = Preflight(eks, rollout)
        self._live: dict[Change, Live] = {}
        self._events: dict[Change, RunEvent] = {}
        self._waiting = self.at.plan.in_phase(Phase.WAITING)
        for change in self._waiting:
            self._judge(change, *self._preflight.stored(self.at, change))

    @property
    def going(self) -> list[Change]:
        return [change for change in self._waiting if change not in self._events]

    def hold(self, changes: Iterable[Change], why: Reason) -> None:
        self._events |= dict.fromkeys(changes, RunEvent(Trigger.HELD, self.at.now, (why,)))

    def propose(self, change: Change, *why: Reason, link: str | None = None) -> None:
        live = self._live[change]
        self._events[change] = RunEvent(
            Trigger.PROPOSED,
            self.at.now,
            why,
            seen=live.state_of(self.at.plan.addon) or self.at.plan.run(change).seen,
            earlier_updates=remembered(live.update_ids),
            link=link,
        )

    def save(self, plan: Plan | None = None) -> None:
        """The gates' situation goes with it, so that a block that came since stops a start."""
        events, self._events, self._waiting = self._events, {}, []
        self.rollout.record(self.at, events, plan=plan)

    def take_up_resumed(self, until: datetime) -> None:
        """A step that failed needs no new pull request if it landed, or its first one stands."""
        plan = self.at.plan
        moved = [
            c for c in self.going if (s := self.at.installed(c)) and s.version == plan.version(c)
        ]
        stands = plan.proposal or plan.in_phase(Phase.PROPOSED)
        retried = [c for c in self.going if stands and plan.run(c).attempt and c not in moved]
        for change in self.check_live([*moved, *retried], until):
            if change in moved:
                self._events[change] = RunEvent(Trigger.LANDED, self.at.now)
            else:
                self.propose(change, link=plan.run(change).link)

    def check_live(self, changes: Sequence[Change], until: datetime) -> list[Change]:
        """Returns those that are clear. The rest are held, and so are those it had no time for."""
        plan, clock = self.at.plan, self.rollout.ctx.clock
        due = [change for change in changes if not self._earlier_check(change)]
        # Those that a live read held last time go last, so that they cannot use up every tick.
        due.sort(key=lambda change: not plan.run(change).has_reason(Code.PULL_CHECKING))

        def check(turn: int) -> tuple[GateVerdict, Live] | None:
            if turn and clock.now() >= until:
                return None
            return self._preflight.live(self.at, due[turn], self._live[due[turn]])

        with ThreadPoolExecutor(8) as pool:
            for change, found in zip(due, pool.map(check, range(len(due))), strict=True):
                if found:
                    self._judge(change, *found)
                elif plan.run(change).held_by_live_reads:
                    self.hold([change], plan.run(change).reasons[0])
                else:
                    self.hold([change], Reason(Code.PULL_CHECKING))
                    self.out_of_time = True
        return [change for change in changes if change not in self._events]

    def keep_for_next_tick(self) -> None:
        fresh = Reason(Code.PULL_CHECKED, until=self.at.now + CHECK_LASTS)
        for change in self.going:
            why, seen = self._earlier_check(change), self._live[change].state_of(self.at.plan.addon)
            self._events[change] = RunEvent(Trigger.HELD, self.at.now, (why or fresh,), seen)

    def first_pin_only(self, coverings: Sequence[Covering]) -> None:
        """Where this environment has to do its own soak, one pin's clusters go first."""
        at = self.at
        unsoaked = [
            change
            for change in self.going
            if at.soaks[change.target].needs_first_cluster and not moves_with_earlier(at, change)
        ]
        first = min(unsoaked, key=lambda change: bool(change.ill_health), default=None)
        pinned = ({cluster.arn for cluster in each.clusters} for each in coverings)
        group = {arn for arns in pinned if first and first.cluster in arns for arn in arns}
        for change in unsoaked:
            if change.cluster not in group and (wait := at.soaks[change.target].wait):
                self.hold([change], wait)

    def _earlier_check(self, change: Change) -> Reason | None:
        checks = (r for r in self.at.plan.run(change).reasons if r.code is Code.PULL_CHECKED)
        return next((r for r in checks if r.until and self.at.now < r.until), None)

    def _judge(self, change: Change, verdict: GateVerdict, live: Live) -> None:
        self._live[change] = live
        if event := after_gates(self.at, change, verdict, live):
            self._events[change] = event
            # The others were judged before this, and would go into a pull request at once.
            if dropout := _dropout(self.at.plan, change, event):
                self.hold(self.going, dropout)


def _dropout(plan: Plan, change: Change, event: RunEvent) -> Reason | None:
    if event.trigger is not Trigger.VOIDED or not plan.run(change).has_open_failure:
        return None
    return advanced(plan, {change: event}).dropouts().get(change.cluster)
