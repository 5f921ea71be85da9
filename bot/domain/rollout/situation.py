"""Everything that a gate may look at: what is stored about a plan, and what was read live."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from bot.domain.fleet.clusters import Cluster, Match, Scope
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.halts import VersionHalt
from bot.domain.fleet.health import AddonState
from bot.domain.fleet.policy import Policy
from bot.domain.fleet.snapshot import Fleet
from bot.domain.risk.hazards import Hazard
from bot.domain.rollout.applied import Locks
from bot.domain.rollout.canary import Canaries
from bot.domain.rollout.plans import Plan, Terms
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import IN_FLIGHT, Change, Phase
from bot.domain.rollout.soak import Soak, SoakEvidence, soak
from bot.domain.rollout.updates import AlarmState, SettingsCheck, Update
from bot.domain.versions.eligible import EligibleVersions


class Membership(Struct, frozen=True):
    """Where today's configuration puts a cluster."""

    environment: str | None
    owner: str | None
    teams: tuple[str, ...]


class PinPreview(NamedTuple):
    """What a repository's pins mean for a plan that goes by pull request."""

    cautions: tuple[Reason, ...] = ()
    unsoaked: tuple[str, ...] = ()  # Clusters that share a pin with an earlier environment.


class UnreadablePlan(NamedTuple):
    """All that is known of a stored plan that cannot be decoded: its card."""

    card: str
    team: str
    addon: str


class Read(Enum):
    """The live reads before a step, cheapest first. One read of the alarms serves a region."""

    ALARMS = auto()
    WAY_BACK = auto()  # From the store, but one item for each cluster.
    CLUSTER = auto()
    CATALOGUE = auto()
    UPDATES = auto()
    SETTINGS = auto()
    CANARY = auto()  # Another cluster, and last, so that it costs a call only as a step starts.


@dataclass(frozen=True)
class Live:
    """What has been read of one cluster just now. `done` says which fields count."""

    done: frozenset[Read] = frozenset()
    alarms: Mapping[Scope, Mapping[str, AlarmState]] = field(default_factory=dict)
    unreadable: str = ""  # The name of the cluster's `Applied` item, if it cannot be decoded.
    cluster: Cluster | None = None  # None once read: it was deleted.
    available: EligibleVersions | None = None
    update_ids: tuple[str, ...] = ()  # All of the add-on's.
    addon_updates: tuple[Update, ...] = ()  # Those that were worth describing.
    cluster_updates: tuple[Update, ...] = ()
    settings: SettingsCheck | None = None
    canaries: Mapping[Change, AddonState | None] = field(default_factory=dict)

    def state_of(self, addon: str) -> AddonState | None:
        found = self.cluster.addon(addon) if self.cluster else None
        return found.state if found and not found.error else None


@dataclass(frozen=True)
class Situation:
    """A plan among all that is stored. What holds for the whole plan is worked out once."""

    plan: Plan
    now: datetime
    policy: Policy | None  # Today's. None: the team is no longer configured.
    earlier: tuple[str, ...]  # The environments that come before the plan's.
    environments: Mapping[str, Match]
    fleet: Fleet
    controls: Controls
    locks: Locks
    plans: Sequence[Plan]  # The others for the same add-on.
    bundled: Sequence[Plan]  # The others in its bundle.
    membership: Callable[[Cluster], Membership]
    evidence: Callable[[str, str], Sequence[SoakEvidence]]  # For an environment and a version.
    has_blind_spot: Callable[[], bool]  # Whether there may be evidence that was never seen.
    hazards: Sequence[Hazard]
    pins: Callable[[], PinPreview] = PinPreview  # As the repository was last read.
    unreadable_plans: Sequence[UnreadablePlan] = ()

    @cached_property
    def current_terms(self) -> Terms:
        """What a card that was drawn now would show."""
        terms = Terms.of(self.policy or Policy())
        return replace(
            terms,
            soaks_here=tuple(v for v in self.plan.targets if self._soak(terms, v).here),
            halts=tuple(h.id for h in self.halts if h.rolled_back or self._is_here(h)),
            unsoaked=self.pins().unsoaked,
        )

    @cached_property
    def shown_terms(self) -> Terms:
        """A plan from the first release has none, and takes today's."""
        plan = self.plan
        if plan.terms:
            return plan.terms
        later = {halt.id for halt in self.halts if plan.approved_at and halt.at > plan.approved_at}
        terms = self.current_terms
        return replace(terms, halts=tuple(id for id in terms.halts if id not in later))

    @cached_property
    def terms(self) -> Terms:
        return self.shown_terms.with_caution_of(self.policy) if self.policy else self.shown_terms

    @cached_property
    def renamed_controls(self) -> Controls:
        """For reading only: each freeze has followed its environment through any rename."""
        return self.controls.under(self.environments)

    @cached_property
    def soaks(self) -> Mapping[str, Soak]:
        return {version: self._soak(self.terms, version) for version in self.plan.targets}

    @cached_property
    def halts_anywhere(self) -> list[VersionHalt]:
        """Failures and rollbacks of this plan's versions."""
        return [halt for halt in self.controls.setbacks if self._concerns(halt)]

    @cached_property
    def halts(self) -> list[VersionHalt]:
        """Those that happened here, or in an earlier environment."""
        return [halt for halt in self.halts_anywhere if self.is_reached_by(halt)]

    @cached_property
    def holding(self) -> list[VersionHalt]:
        """Approving with a halt on the card goes past it, if it is the environment's own."""
        return [
            halt
            for halt in self.halts
            if halt.id not in self.plan.waived
            and not (self._is_here(halt) and self.was_shown(halt))
        ]

    @cached_property
    def failed(self) -> list[Change]:
        return self.plan.in_phase(Phase.FAILED)

    @cached_property
    def dropouts(self) -> Mapping[str, Reason]:
        return self.plan.dropouts()

    @cached_property
    def in_grace(self) -> list[tuple[str, Change]]:
        """Each version and cluster, in any plan, whose bake has had to start again."""
        return [
            (plan.version(change), change)
            for plan in (self.plan, *self.plans)
            for change in plan.in_phase(Phase.BAKING)
            if plan.run(change).grace_since
        ]

    @cached_property
    def bundle_trouble(self) -> str | None:
        """Another add-on of the bundle that has failed and not yet healed, or waits for Resume."""
        for other in self.bundled:
            runs = [other.run(change) for change in other.unfinished]
            failing = any(run.has_open_failure for run in runs)
            if runs and (failing or other.paused_by or other.dropouts()):
                return other.addon
        return None

    @cached_property
    def bundle_ended(self) -> Reason | None:
        """A failure that was given up, or a rollback, ends what was approved with it."""
        approved_at = self.plan.approved_at
        for other in self.bundled:
            for change in other.in_phase(Phase.VOID, Phase.CANCELLED):
                run = other.run(change)
                since = approved_at and run.ended_at and run.ended_at > approved_at
                if run.has_open_failure and since:
                    return Reason(Code.BUNDLE_ENDED, names=(change.name,), detail=other.addon)
                stopped = run.has_reason(Code.ROLLED_BACK)
                if since and stopped and self._was_rolled_back_since_approval(other.addon):
                    return Reason(Code.BUNDLE_ROLLED_BACK, detail=other.addon)
        return None

    @cached_property
    def slots_taken(self) -> int:
        """A step counts where it began and where its cluster is now, so a rename frees no slot."""
        return sum(
            self.plan.environment in self._places(lock.environment, [cluster])
            for cluster, lock in self.locks.held.items()
        )

    @cached_property
    def canaries(self) -> Canaries:
        return Canaries(self.plan, {c.cluster: self.installed(c) for c in self.plan.changes})

    def is_reached_by(self, halt: VersionHalt) -> bool:
        if not self._concerns(halt):
            return False
        return self._is_here(halt) or not self._environments(halt).isdisjoint(self.earlier)

    def was_shown(self, halt: VersionHalt) -> bool:
        """To people, that is: nobody reads a plan that approves itself."""
        return not self.plan.approves_itself and halt.id in self.shown_terms.halts

    def poll_is_newer(self, change: Change) -> bool:
        """Whether a poll has read the add-on since all that the run has seen or done."""
        cluster, run = self.fleet.by_arn.get(change.cluster), self.plan.run(change)
        if run.phase in IN_FLIGHT:
            return False
        last = max(filter(None, (run.seen_at, run.ended_at)), default=None)
        if not cluster or not last:
            return True
        polled_at = self.fleet.polled_at(cluster, self.plan.addon)
        return polled_at is not None and polled_at > last

    def installed(self, change: Change) -> AddonState | None:
        """The freshest look at a cluster's add-on. None: it is gone, or was never read."""
        seen = self.plan.run(change).seen
        if seen and not self.poll_is_newer(change):
            return seen
        if not (cluster := self.fleet.by_arn.get(change.cluster)):
            return seen if self.fleet.may_hide(change.cluster) else None
        addon = cluster.addon(self.plan.addon)
        return addon.state if addon and addon.arn == change.addon_arn else None

    def version_on(self, change: Change) -> str | None:
        """Unlike `installed`, it counts an add-on that was deleted and created again."""
        if state := self.installed(change):
            return state.version
        cluster = self.fleet.by_arn.get(change.cluster)
        addon = cluster.addon(self.plan.addon) if cluster else None
        return addon.version if addon and addon.managed else None

    @cached_property
    def _versions(self) -> frozenset[str]:
        return frozenset(version for change in self.plan.changes for version in change.path)

    @cached_property
    def _clusters(self) -> frozenset[str]:
        return frozenset(change.cluster for change in self.plan.changes)

    def _was_rolled_back_since_approval(self, addon: str) -> bool:
        times = (h.at for h in self.controls.setbacks if h.rolled_back and h.addon == addon)
        return any(self.plan.approved_at and at >= self.plan.approved_at for at in times)

    def _concerns(self, halt: VersionHalt) -> bool:
        same = halt.addon == self.plan.addon and not self._versions.isdisjoint(halt.versions)
        return same and not self.plan.rollback

    def _is_here(self, halt: VersionHalt) -> bool:
        own = not self._clusters.isdisjoint(halt.clusters)
        return own or self.plan.environment in self._environments(halt)

    def _environments(self, halt: VersionHalt) -> set[str | None]:
        """Where its clusters were, and where they are now, so that a rename lifts no halt."""
        return self._places(halt.environment, halt.clusters)

    def _places(self, stored: str, arns: Sequence[str]) -> set[str | None]:
        clusters = filter(None, map(self.fleet.by_arn.get, arns))
        return {stored, *(self.membership(cluster).environment for cluster in clusters)}

    def _soak(self, terms: Terms, version: str) -> Soak:
        plan, after = self.plan, terms.after
        if plan.rollback or not after:
            return Soak()
        earlier, own = self.evidence(after, version), self.evidence(plan.environment, version)
        if not earlier and self.has_blind_spot():
            return Soak(Reason(Code.SOAK_UNKNOWN, place=after))
        result = soak(version, terms.soak, after, earlier, plan.environment, own)
        rolling_out = any(
            change.target == version
            for other in self.plans
            if (other.team, other.environment) == (plan.team, after)
            for change in other.unfinished
        )
        if rolling_out and (not result.wait or result.here):
            return Soak(Reason(Code.EARLIER_ROLLOUT, version, place=after))
        return result
