"""One cluster in a plan: the change that was shown for it, and the facts of its run."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from bot.domain.fleet.clusters import Scope, cluster_name
from bot.domain.fleet.health import AddonState
from bot.domain.risk.hazards import ShownHazard
from bot.domain.rollout.reasons import FROM_LIVE_READS, Code, Reason


class Change(Struct, frozen=True):
    """What was shown for one cluster. If any of it stops being true, the approval is void."""

    cluster: str
    addon_arn: str
    role: str | None
    kubernetes: str
    config_hash: str
    from_version: str
    path: tuple[str, ...]
    ill_health: AddonState | None = None  # What the card showed. The step may start from it.
    hazards: tuple[ShownHazard, ...] = ()

    @property
    def name(self) -> str:
        return cluster_name(self.cluster)

    @property
    def scope(self) -> Scope:
        return Scope.of(self.cluster)

    @property
    def target(self) -> str:
        return self.path[-1]

    def before(self, step: int) -> str:
        return self.path[step - 1] if step else self.from_version


class Phase(StrEnum):
    """Only `transitions.transition` moves a run between these."""

    WAITING = "waiting"  # For its gates, before the first step or between two.
    SENDING = "sending"  # The intent is stored. EKS may or may not have the request.
    UPDATING = "updating"  # EKS has named the update.
    PROPOSED = "proposed"  # In a pull request, or merged and not yet seen on the cluster.
    BAKING = "baking"  # The version is installed, and has to stay healthy.
    FAILED = "failed"  # It halts the plan, until Resume, Cancel or a rollback.
    DONE = "done"
    VOID = "void"  # The approval no longer covers it.
    CANCELLED = "cancelled"  # A person stopped it, or the approval expired.


IN_FLIGHT = frozenset({Phase.SENDING, Phase.UPDATING, Phase.BAKING})
ACTIVE = IN_FLIGHT | {Phase.PROPOSED}
OVER = frozenset({Phase.DONE, Phase.VOID, Phase.CANCELLED})


@dataclass(frozen=True)
class Run:
    """One cluster's way along its path."""

    phase: Phase = Phase.WAITING
    step: int = 0
    attempt: int = 0  # How often a person has had this step tried again.
    reasons: tuple[Reason, ...] = ()  # What it waits for, or why it failed or ended.
    not_before: datetime | None = None
    unread_since: datetime | None = None  # Since when only failed reads have kept it waiting.

    sent: tuple[str, ...] = ()  # Each version that was asked for, and so may be installed.
    seen: AddonState | None = None  # At the last live read.
    seen_at: datetime | None = None  # When that was first seen, so a repeat writes nothing.
    took_effect: bool = False  # Some live read has found one of `sent` installed.
    started_ill: AddonState | None = None  # The step fails only if it gets worse than this.
    failed: bool = False  # It stays set if the run is cancelled, since that must still be told.
    alarmed: bool = False  # An alarm failed the step, and no bake has passed since.
    had_landed: bool = False  # The step's version was installed when Resume was pressed.
    put_back: bool = False  # It has been seen on an older version since it took this plan's.
    ended_at: datetime | None = None

    # The step in flight.
    started_at: datetime | None = None
    lease_until: datetime | None = None
    earlier_updates: tuple[str, ...] = ()  # Tells our update from older ones: see `update_history`.
    update_id: str | None = None
    link: str | None = None
    healthy_since: datetime | None = None
    grace_since: datetime | None = None
    slow: bool = False

    # Only the first release wrote these. `from_first_release` turns them into reasons.
    note: str = ""
    needs_help: bool = False

    @property
    def has_begun(self) -> bool:
        return bool(self.sent or self.attempt)

    @property
    def has_open_failure(self) -> bool:
        """Its step failed, and no retry has passed. Resume clears `failed`, and mends nothing."""
        return self.failed or (self.attempt > 0 and self.phase is not Phase.DONE)

    def may_start_ill(self, change: Change) -> AddonState | None:
        """The ill health that its step may start from."""
        return self.started_ill if self.step else change.ill_health

    def is_ailing(self, change: Change, installed: AddonState) -> bool:
        """It runs one of the plan's versions, whoever installed it, and is the worse for it."""
        before = self.started_ill if self.sent else change.ill_health
        return installed.version in change.path and installed.is_worse_than(before)

    def failed_unseen(self, change: Change) -> bool:
        """No outcome of its last request was seen, and the add-on has been worse since."""
        if self.failed or not self.seen or not (asked := self.sent[self.step :]):
            return False
        is_worse = self.seen.is_worse_than(self.started_ill)
        return is_worse and self.seen.version in (change.before(self.step), *asked)

    def has_reason(self, code: Code) -> bool:
        return any(reason.code is code for reason in self.reasons)

    @property
    def is_unread(self) -> bool:
        return self.has_reason(Code.UNREADABLE)

    @property
    def held_by_live_reads(self) -> bool:
        """Such a wait costs calls to EKS on every tick."""
        return any(reason.code in FROM_LIVE_READS for reason in self.reasons)


def from_first_release(change: Change, run: Run) -> Run:
    """Fills in the facts that the first release left to be inferred from phases and counters."""
    asked = run.phase in (*ACTIVE, Phase.DONE, Phase.FAILED) or run.attempt or run.failed
    done = run.phase is Phase.DONE
    return replace(
        run,
        sent=change.path[: run.step + bool(asked)],
        seen=AddonState(change.target) if done else None,
        seen_at=run.ended_at if done else None,
        took_effect=bool(run.step) or run.phase in (Phase.BAKING, Phase.DONE),
        failed=run.failed or run.phase is Phase.FAILED,
        reasons=(Reason(Code.STORED_TEXT, detail=run.note),) if run.note else (),
        note="",
        needs_help=False,
    )
