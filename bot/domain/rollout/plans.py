"""A plan: exactly what one Approve button will do, who has approved it, and how far it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from hashlib import sha256

from msgspec import Struct

from bot.domain.fleet.policy import Apply, Policy
from bot.domain.people import Person
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import OVER, Change, Phase, Run, from_first_release

VOTES_LAST = timedelta(hours=72)
MOST_CLUSTERS = 500  # Each step reads and encodes its whole plan.
_NOT_BEGUN = Run()


class Status(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    ENDED = "ended"
    RETIRED = "retired"  # Never approved, and no longer what the card shows.
    EXPIRED = "expired"


@dataclass(frozen=True)
class Terms:
    """The conditions under which a plan was shown."""

    bake: timedelta
    grace: timedelta
    alarms: tuple[str, ...]
    after: str | None
    soak: timedelta
    soaks_here: tuple[str, ...] = ()  # Targets that were shown as unable to soak in `after`.
    halts: tuple[str, ...] = ()  # Failures and rollbacks that were shown, by id.
    unsoaked: tuple[str, ...] = ()  # Clusters shown as sharing a pin with an earlier environment.

    @classmethod
    def of(cls, policy: Policy) -> "Terms":
        return cls(policy.bake, policy.grace, policy.alarms, policy.after, policy.soak)

    def with_caution_of(self, policy: Policy) -> "Terms":
        """A deploy can add caution to an approved plan, and never takes any away."""
        return replace(
            self,
            bake=max(self.bake, policy.bake),
            grace=min(self.grace, policy.grace),
            alarms=tuple(dict.fromkeys((*self.alarms, *policy.alarms))),
            after=self.after or policy.after,
            soak=max(self.soak, policy.soak),
        )

    def covers(self, current: "Terms") -> bool:
        """Whether someone who read these terms knows all that the current ones would tell."""
        return (
            replace(current, soaks_here=self.soaks_here, halts=self.halts) == self
            and set(current.soaks_here) <= set(self.soaks_here)
            and set(current.halts) <= set(self.halts)
        )


@dataclass(frozen=True)
class Proposal:
    """A pull request, from the intent to open it until it is merged or closed."""

    repository: str
    branch: str
    number: int | None = None
    lease_until: datetime | None = None
    # What it gives each cluster, those of other plans that share its pins among them.
    versions: Mapping[str, str] = field(default_factory=dict)
    opened_at: datetime | None = None
    obstacle: str = ""  # Why it cannot be merged, where that is known.
    comments: tuple[str, ...] = ()  # The keys of those that were made on it.


class Vote(Struct, frozen=True):
    by: Person
    at: datetime


@dataclass(frozen=True)
class Plan:
    id: str
    card: str
    addon: str
    team: str
    environment: str
    apply: Apply
    approvals: int
    changes: tuple[Change, ...]
    created_at: datetime
    rollback: bool = False
    auto: bool = False
    bundle: tuple[str, ...] = ()  # The cards whose plans are approved together with this one.
    terms: Terms | None = None  # None: as the first release stored it. See `with_terms`.
    status: Status = Status.OPEN
    votes: tuple[Vote, ...] = ()
    approved_at: datetime | None = None
    expires_at: datetime | None = None
    cancelled_by: Person | None = None
    paused_by: Person | None = None  # Who asked for a rollback, which is not approved yet.
    waived: tuple[str, ...] = ()  # What Resume went on despite: halts by id, dropouts by cluster.
    runs: Mapping[str, Run] = field(default_factory=dict)  # By cluster, once approved.
    proposal: Proposal | None = None
    pull_requests: int = 0  # Those opened or given up. The next one's branch is named by it.
    merged_at: datetime | None = None  # When the last one was seen merged.
    halted: bool = False  # Only the first release wrote this. It is derived now.
    rev: int = 0

    @property
    def is_live(self) -> bool:
        return self.status in (Status.OPEN, Status.APPROVED)

    @property
    def approves_itself(self) -> bool:
        """Then nobody has read what its card shows."""
        return self.auto and not self.votes

    @property
    def session_name(self) -> str:
        """For the writer role. It is how CloudTrail's entry is traced back to the plan."""
        return f"eksbot-{self.id}"

    @property
    def targets(self) -> list[str]:
        return sorted({change.target for change in self.changes})

    def run(self, change: Change) -> Run:
        """Before the approval, the run that it would begin with."""
        run = self.runs.get(change.cluster) or _NOT_BEGUN
        return run if self.terms else from_first_release(change, run)

    def version(self, change: Change) -> str:
        """The version of the step that a cluster is on."""
        return change.path[self.run(change).step]

    def remaining(self, change: Change) -> tuple[str, ...]:
        return change.path[self.run(change).step :]

    def in_phase(self, *phases: Phase) -> list[Change]:
        return [c for c in self.changes if (r := self.runs.get(c.cluster)) and r.phase in phases]

    @property
    def unfinished(self) -> list[Change]:
        return self.in_phase(*(phase for phase in Phase if phase not in OVER))

    def dropouts(self) -> dict[str, Reason]:
        """By cluster, those that can no longer show whether the version is sound.

        Each takes the evidence with it, so a person decides whether another goes on in its place.
        """
        found = {}
        for change in (change for change in self.changes if change.cluster not in self.waived):
            run = self.run(change)
            # After Resume, a rollback's other clusters do not wait for the retry.
            unmended = run.failed if self.rollback else run.attempt or run.failed_unseen(change)
            if run.put_back:
                found[change.cluster] = Reason(Code.PUT_BACK, run.sent[-1], (change.name,))
            elif run.phase is Phase.VOID and unmended:
                version = self.version(change)
                found[change.cluster] = Reason(Code.RETRY_VOID, version, (change.name,))
        return found

    def votes_lapsed(self, now: datetime) -> bool:
        oldest = self.votes[0].at if self.votes else now
        return self.status is Status.OPEN and now - oldest > VOTES_LAST

    def token(self, change: Change) -> str:
        """The same for every resend of a step, and new for a retry that an approver asked for."""
        run = self.run(change)
        return sha256(f"{self.id} {change.cluster} {run.step} {run.attempt}".encode()).hexdigest()

    def with_terms(self, terms: Terms) -> "Plan":
        """For a new plan, and for one from the first release, whose runs gain their facts too."""
        runs = {c.cluster: self.run(c) for c in self.changes if c.cluster in self.runs}
        return replace(self, terms=terms, runs=runs)
