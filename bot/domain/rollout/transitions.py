"""run + event → run. This is the only code that sets a phase; docs/architecture.md draws it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum, auto

from bot.domain.fleet.health import AddonState
from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import ACTIVE, OVER, Change, Phase, Run

SLOW_AFTER = timedelta(minutes=30)


class Trigger(StrEnum):
    HELD = auto()  # Nothing moved. In a bake, the time so far no longer counts.
    SENT = auto()  # The intent is stored, or is taken over for a resend.
    STOOD_DOWN = auto()  # The request or pull request came to nothing, as far as can be seen.
    ACCEPTED = auto()
    PROPOSED = auto()
    LANDED = auto()  # The step's version was seen installed.
    STEADY = auto()
    WAVERED = auto()  # It lacks replicas, within its grace.
    STEP_PASSED = auto()  # The bake is over, and the path goes on.
    FINISHED = auto()
    FAILED = auto()
    RETRIED = auto()
    PUT_BACK = auto()  # Something else has since put the cluster on an older version.
    VOIDED = auto()
    CANCELLED = auto()


_UNFINISHED = frozenset(Phase) - OVER

# For each trigger: the phases that it may meet, and the phase that it leads to (None: the same).
TRANSITIONS: Mapping[Trigger, tuple[Collection[Phase], Phase | None]] = {
    Trigger.HELD: ({Phase.WAITING, *ACTIVE}, None),
    Trigger.SENT: ({Phase.WAITING, Phase.SENDING}, Phase.SENDING),
    Trigger.STOOD_DOWN: ({Phase.SENDING, Phase.PROPOSED}, Phase.WAITING),
    Trigger.ACCEPTED: ({Phase.SENDING}, Phase.UPDATING),
    Trigger.PROPOSED: ({Phase.WAITING}, Phase.PROPOSED),
    Trigger.LANDED: ({Phase.WAITING, Phase.SENDING, Phase.UPDATING, Phase.PROPOSED}, Phase.BAKING),
    Trigger.STEADY: ({Phase.BAKING}, None),
    Trigger.WAVERED: ({Phase.BAKING}, None),
    Trigger.STEP_PASSED: ({Phase.BAKING}, Phase.WAITING),
    Trigger.FINISHED: ({Phase.BAKING}, Phase.DONE),
    Trigger.FAILED: (ACTIVE, Phase.FAILED),
    Trigger.RETRIED: ({Phase.FAILED}, Phase.WAITING),
    Trigger.PUT_BACK: ({Phase.DONE, Phase.VOID}, None),
    Trigger.VOIDED: (_UNFINISHED, Phase.VOID),
    Trigger.CANCELLED: (_UNFINISHED, Phase.CANCELLED),
}


@dataclass(frozen=True)
class RunEvent:
    trigger: Trigger
    at: datetime
    reasons: tuple[Reason, ...] = ()
    seen: AddonState | None = None
    not_before: datetime | None = None
    lease_until: datetime | None = None
    earlier_updates: tuple[str, ...] = ()
    update_id: str | None = None
    link: str | None = None
    refused: bool = False  # EKS said no to the only request for this version.
    had_landed: bool = False
    put_back: bool = False

    @property
    def fails_on_an_alarm(self) -> bool:
        return any(reason.code is Code.ALARM_FIRED for reason in self.reasons)

    @classmethod
    def ending(cls, at: datetime, *reasons: Reason, seen: AddonState | None = None) -> "RunEvent":
        stopped = reasons[0].code in (Code.CANCELLED, Code.EXPIRED, Code.PULL_CLOSED)
        return cls(Trigger.CANCELLED if stopped else Trigger.VOIDED, at, reasons, seen)


class IllegalTransition(Exception):
    pass


def transition(change: Change, run: Run, event: RunEvent) -> Run:
    sources, phase = TRANSITIONS[event.trigger]
    if run.phase not in sources:
        raise IllegalTransition(f"{change.name} is {run.phase}, and cannot be {event.trigger}")
    after = replace(run, reasons=event.reasons, not_before=event.not_before)
    if event.seen and (event.seen != run.seen or phase):
        after = replace(after, seen=event.seen, seen_at=event.at)
    after = replace(_with_facts(change, run, after, event), phase=phase or run.phase)
    if event.seen and event.seen.version in after.sent:
        after = replace(after, took_effect=True)
    if after.phase is Phase.WAITING and after.is_unread:
        since = run.unread_since or event.at
        return replace(_without_step(after), unread_since=since, slow=event.at - since > SLOW_AFTER)
    after = replace(after, unread_since=None)
    if after.phase not in ACTIVE:
        return _without_step(after)
    overdue = after.started_at is not None and event.at - after.started_at > SLOW_AFTER
    return replace(after, slow=overdue and not after.healthy_since)


def advanced(plan: Plan, events: Mapping[Change, RunEvent]) -> Plan:
    """The plan after an event for each of some of its clusters. It ends with its last run."""
    runs = {**plan.runs}
    for change, event in events.items():
        runs[change.cluster] = transition(change, runs[change.cluster], event)
    over = all(run.phase in OVER for run in runs.values())
    # An earlier Resume went on despite something else about that cluster.
    put_back = {c.cluster for c, event in events.items() if event.trigger is Trigger.PUT_BACK}
    waived = tuple(each for each in plan.waived if each not in put_back)
    return replace(plan, runs=runs, waived=waived, status=Status.ENDED if over else plan.status)


def _with_facts(change: Change, before: Run, run: Run, event: RunEvent) -> Run:
    version = change.path[run.step]
    if event.refused:
        run = replace(run, sent=tuple(v for v in run.sent if v != version))
    match event.trigger:
        case Trigger.HELD:
            return replace(run, healthy_since=None, link=event.link or run.link)
        case Trigger.SENT:
            return replace(
                _asking_for(version, run, event),
                started_at=run.started_at or event.at,
                lease_until=event.lease_until,
                earlier_updates=event.earlier_updates,
            )
        case Trigger.PROPOSED:
            asked = _asking_for(version, run, event)
            return replace(asked, link=event.link, earlier_updates=event.earlier_updates)
        case Trigger.ACCEPTED:
            return replace(run, update_id=event.update_id, lease_until=None, earlier_updates=())
        case Trigger.LANDED:
            started_at = run.started_at or event.at
            return replace(run, started_at=started_at, lease_until=None, healthy_since=None)
        case Trigger.STEADY:
            return replace(run, healthy_since=run.healthy_since or event.at)
        case Trigger.WAVERED:
            return replace(run, healthy_since=None, grace_since=run.grace_since or event.at)
        case Trigger.STEP_PASSED:
            passed = replace(run, alarmed=False, ended_at=event.at)
            return replace(passed, step=run.step + 1, attempt=0, had_landed=False, link=None)
        case Trigger.FINISHED:
            return replace(run, alarmed=False, ended_at=event.at)
        case Trigger.FAILED:
            alarmed = run.alarmed or event.fails_on_an_alarm
            return replace(run, failed=True, alarmed=alarmed, ended_at=event.at)
        case Trigger.RETRIED:
            return replace(run, failed=False, attempt=run.attempt + 1, had_landed=event.had_landed)
        case Trigger.PUT_BACK:
            return replace(run, put_back=True)
        case Trigger.STOOD_DOWN:
            return replace(run, link=None)
        case Trigger.VOIDED | Trigger.CANCELLED:
            failure = before.reasons if before.failed else ()
            reasons = (*event.reasons, *failure)
            return replace(run, reasons=reasons, put_back=event.put_back, ended_at=event.at)


def _asking_for(version: str, run: Run, event: RunEvent) -> Run:
    run = replace(run, sent=tuple(dict.fromkeys((*run.sent, version))))
    if run.attempt:
        return run  # What the failed attempt left behind is no excuse for the next.
    ill = event.seen and event.seen.ill and not event.seen.update_failed
    return replace(run, started_ill=event.seen if ill else None)


def _without_step(run: Run) -> Run:
    return replace(
        run,
        started_at=None,
        lease_until=None,
        earlier_updates=(),
        update_id=None,
        healthy_since=None,
        grace_since=None,
        slow=False,
    )
