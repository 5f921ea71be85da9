"""A plan + what is installed now → one state for each cluster, and the buttons that can act.

The card and `/eks status` are both drawn from this, and neither keeps a copy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from bot.domain.fleet.halts import VersionHalt
from bot.domain.fleet.health import AddonState
from bot.domain.fleet.snapshot import STALE_AFTER
from bot.domain.people import Person
from bot.domain.rollout.decisions import can_cancel
from bot.domain.rollout.gates import Wait, may_start
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.recovery import why_not_resume
from bot.domain.rollout.runs import ACTIVE, IN_FLIGHT, OVER, Change, Phase, Run
from bot.domain.rollout.situation import Situation
from bot.domain.rollout.stored_checks import halt_reason, plan_is_halted, plan_is_over
from bot.domain.versions.ordering import above


class ClusterState(Enum):
    """Worst first."""

    FAILED = auto()  # Its step failed, and nobody has decided what to do.
    UNHEALTHY = auto()  # It is the worse for the plan, and has not been seen healthy since.
    RUNNING = auto()
    ROLLING_BACK = auto()  # A rollback is approved, and it still runs what this plan installed.
    WAITING = auto()
    STILL_ILL = auto()  # On the target, and no better or worse than before.
    UNSEEN = auto()  # On the target when last read, and its health cannot be told now.
    ROLLED_BACK = auto()
    WENT_BACK = auto()  # It reached the target, and something else has put it on an older version.
    STOPPED = auto()  # The plan ended before it reached the target.
    MOVED_ON = auto()
    GONE = auto()
    HEALTHY = auto()  # Seen healthy on the target. This alone is green.


class PlanState(Enum):
    OFFERED = auto()
    HALTED = auto()
    PAUSED = auto()
    RUNNING = auto()
    WAITING = auto()
    UNHEALTHY = auto()  # It has ended, and left a cluster the worse for it.
    ROLLED_BACK = auto()
    DONE = auto()
    ENDED = auto()


class Button(Enum):
    APPROVE = auto()
    ROLL_BACK = auto()
    RESUME = auto()
    CANCEL = auto()


@dataclass(frozen=True)
class ClusterProgress:
    change: Change
    run: Run
    state: ClusterState
    installed: AddonState | None
    rolled_back_by: tuple[Person, ...] = ()

    @property
    def runs_what_was_sent(self) -> bool:
        return self.installed is not None and self.installed.version in self.run.sent

    @property
    def runs_what_an_alarm_failed(self) -> bool:
        """EKS may call it healthy, and is no judge of that."""
        return self.run.alarmed and self.runs_what_was_sent

    @property
    def changed(self) -> bool:
        """Whether something that was sent has been seen installed, now or earlier."""
        return self.runs_what_was_sent or self.run.took_effect

    @property
    def has_landed_unwatched(self) -> bool:
        """It took a version after its run had stopped, so no bake has judged that."""
        run, version = self.run, self.installed and self.installed.version
        is_new = version in run.sent[run.step :] and version != (run.seen and run.seen.version)
        return is_new and run.phase in OVER - {Phase.DONE}


@dataclass(frozen=True)
class PlanProgress:
    plan: Plan
    state: PlanState
    clusters: tuple[ClusterProgress, ...]  # Empty until it is approved.
    buttons: tuple[Button, ...]
    waits: tuple[Reason, ...]  # Before the approval: what it would wait for.
    not_before: datetime | None
    cautions: tuple[Reason, ...] = ()  # What an approval would go on despite.
    changed: int = 0  # It still counts a cluster whose state is shown under a later plan.

    def in_state(self, *states: ClusterState) -> list[ClusterProgress]:
        return [cluster for cluster in self.clusters if cluster.state in states]

    @property
    def unwell(self) -> list[ClusterProgress]:
        """The clusters that it has harmed or, if it is a rollback, has not mended."""
        states = {ClusterState.FAILED, ClusterState.UNHEALTHY}
        states |= {ClusterState.STILL_ILL} if self.plan.rollback else set()
        return [c for c in self.clusters if c.state in states or c.runs_what_an_alarm_failed]


def progress_of(at: Situation, can_roll_back: Callable[[Change], bool]) -> PlanProgress:
    """`can_roll_back` says whether a cluster has a way back that no open card offers already."""
    if not at.plan.runs:
        return _offer(at)
    clusters = tuple(_cluster(at, change) for change in at.plan.changes)
    waiting = [each.run for each in clusters if each.run.phase is Phase.WAITING]
    waits = tuple(dict.fromkeys(reason for run in waiting for reason in run.reasons))
    return PlanProgress(
        plan=at.plan,
        state=_plan_state(at, clusters),
        clusters=clusters,
        buttons=tuple(_buttons(at, clusters, can_roll_back)),
        waits=waits,
        not_before=_earliest([run.not_before for run in waiting]),
        changed=sum(cluster.changed for cluster in clusters),
    )


def state_on(
    target: str, installed: AddonState | None, unread: bool, started_ill: AddonState | None = None
) -> ClusterState:
    """For a cluster that has reached its target, by a plan or by hand."""
    if not installed:
        return ClusterState.GONE
    if installed.version != target:
        return ClusterState.MOVED_ON if above(installed.version, target) else ClusterState.WENT_BACK
    if installed.ill:
        no_worse = installed.no_worse_than(started_ill)
        return ClusterState.STILL_ILL if no_worse else ClusterState.UNHEALTHY
    return ClusterState.UNSEEN if unread or installed.busy else ClusterState.HEALTHY


def _offer(at: Situation) -> PlanProgress:
    verdicts = [may_start(at, change) for change in at.plan.changes]
    waiting = [verdict for verdict in verdicts if isinstance(verdict, Wait)]
    cautions = [
        *(halt_reason(halt, holds=False) for halt in at.halts_anywhere if halt not in at.holding),
        *(
            Reason(Code.SOAKS_HERE, version, place=at.terms.after or "")
            for version, soak in at.soaks.items()
            if soak.here
        ),
        *at.pins().cautions,
    ]
    return PlanProgress(
        plan=at.plan,
        state=PlanState.OFFERED,
        clusters=(),
        buttons=(Button.APPROVE,) if at.plan.status is Status.OPEN else (),
        waits=tuple(dict.fromkeys(reason for wait in waiting for reason in wait.reasons)),
        not_before=_earliest([v.not_before if isinstance(v, Wait) else None for v in verdicts]),
        cautions=tuple(cautions),
    )


def _earliest(starts: list[datetime | None]) -> datetime | None:
    return min(filter(None, starts)) if starts and all(starts) else None


def _cluster(at: Situation, change: Change) -> ClusterProgress:
    run, installed = at.plan.run(change), _left_by_rollback(at, change) or at.installed(change)
    rollback = _rollback_of(at, change, installed)
    state = _cluster_state(at, change, installed, rolled_back=rollback is not None)
    return ClusterProgress(change, run, state, installed, rollback.by if rollback else ())


def _cluster_state(
    at: Situation, change: Change, installed: AddonState | None, rolled_back: bool
) -> ClusterState:
    run = at.plan.run(change)
    if run.phase in ACTIVE:
        return ClusterState.RUNNING
    if run.phase is Phase.FAILED:
        return ClusterState.FAILED
    if not installed:
        return ClusterState.WAITING if run.phase is Phase.WAITING else ClusterState.GONE
    ours = installed.version in run.sent
    if rolled_back and not ours:
        return ClusterState.ROLLED_BACK
    stuck_on_failure = run.has_open_failure and installed.version == change.before(run.step)
    # A step that someone else took is this plan's concern only while it holds the rest back.
    is_ailing = (ours or at.plan.is_live) and run.is_ailing(change, installed)
    if is_ailing or (stuck_on_failure and installed.is_worse_than(run.started_ill)):
        return ClusterState.UNHEALTHY
    if rolled_back:
        return ClusterState.ROLLING_BACK
    if run.phase is Phase.WAITING:
        return ClusterState.WAITING
    past = above(installed.version, change.target) and not at.plan.rollback
    if run.phase is Phase.DONE or installed.version == change.target or past:
        return state_on(change.target, installed, _is_unread(at, change), run.started_ill)
    return ClusterState.STOPPED


def _rollback_of(at: Situation, change: Change, installed: AddonState | None) -> VersionHalt | None:
    """The rollback that has taken this cluster off what the plan sent, or is still to do so."""
    run, since = at.plan.run(change), at.plan.approved_at or at.now
    rollbacks = [
        halt
        for halt in reversed(at.halts)
        if halt.rolled_back and halt.at > since and change.cluster in halt.clusters
        if set(run.sent).intersection(halt.versions)
    ]
    if installed and installed.version in run.sent:
        return next((halt for halt in rollbacks if _is_pending(at, change, halt)), None)
    never_landed = run.has_open_failure and run.seen and run.seen.version not in run.sent
    return rollbacks[0] if rollbacks and not never_landed else None


def _is_pending(at: Situation, change: Change, rollback: VersionHalt) -> bool:
    """A halt outlives its rollback, which may have been cancelled, or undone in its turn."""
    plan = next((plan for plan in at.plans if plan.id == rollback.plan), None)
    run = plan.runs.get(change.cluster) if plan else None
    return run is not None and run.phase not in OVER


def _left_by_rollback(at: Situation, change: Change) -> AddonState | None:
    """What a finished rollback saw, until a poll or this plan has a later look at the cluster."""
    runs = (plan.runs.get(change.cluster) for plan in at.plans if plan.rollback)
    ends = {run.ended_at: run for run in runs if run and run.phase is Phase.DONE and run.ended_at}
    if not ends or not (cluster := at.fleet.by_arn.get(change.cluster)):
        return None
    own, last = at.plan.run(change), max(ends)
    looks = (at.fleet.polled_at(cluster, at.plan.addon), own.seen_at)
    is_freshest = own.phase not in ACTIVE and not any(look and look > last for look in looks)
    return ends[last].seen if is_freshest else None


def _is_unread(at: Situation, change: Change) -> bool:
    run, cluster = at.plan.run(change), at.fleet.by_arn.get(change.cluster)
    if run.alarmed:
        return True  # EKS may call it healthy, but nothing reads the alarm once the run has ended.
    if not at.poll_is_newer(change):
        let_go = run.has_reason(Code.OUTCOME_UNSEEN)
        return let_go or not run.seen_at or at.now - run.seen_at >= STALE_AFTER
    addon = cluster.addon(at.plan.addon) if cluster else None
    if not cluster or not addon:
        return True
    return bool(cluster.error or addon.error) or at.fleet.heartbeat(cluster).is_stale(at.now)


def _plan_state(at: Situation, clusters: tuple[ClusterProgress, ...]) -> PlanState:
    states = {cluster.state for cluster in clusters}
    if at.plan.status is Status.APPROVED:
        if not plan_is_over(at) and (halt := plan_is_halted(at)):
            return PlanState.PAUSED if halt.code is Code.PAUSED else PlanState.HALTED
        return PlanState.RUNNING if ClusterState.RUNNING in states else PlanState.WAITING
    if ClusterState.UNHEALTHY in states:
        return PlanState.UNHEALTHY
    if ClusterState.ROLLED_BACK in states and ClusterState.ROLLING_BACK not in states:
        return PlanState.ROLLED_BACK
    baked = all(cluster.run.phase is Phase.DONE for cluster in clusters)
    return PlanState.DONE if baked and states == {ClusterState.HEALTHY} else PlanState.ENDED


def _buttons(
    at: Situation, clusters: tuple[ClusterProgress, ...], can_roll_back: Callable[[Change], bool]
) -> Iterator[Button]:
    changed = (c for c in clusters if c.runs_what_was_sent or c.run.phase in IN_FLIGHT)
    if not at.plan.rollback and any(can_roll_back(cluster.change) for cluster in changed):
        yield Button.ROLL_BACK
    if not why_not_resume(at):
        yield Button.RESUME
    if can_cancel(at.plan):
        yield Button.CANCEL
