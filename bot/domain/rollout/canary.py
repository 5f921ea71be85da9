"""Canary is a role, not a position: whichever cluster begins holds it until it has finished."""

from collections.abc import Mapping

from bot.domain.fleet.clusters import Scope
from bot.domain.fleet.health import AddonState
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import IN_FLIGHT, Change, Phase
from bot.domain.versions.ordering import above

Path = tuple[str, ...]


class Canaries:
    """What a plan's clusters have shown so far. `installed` is the freshest look at each."""

    def __init__(self, plan: Plan, installed: Mapping[str, AddonState | None]) -> None:
        self._plan, self._installed = plan, installed
        done = [change for change in plan.in_phase(Phase.DONE) if not self._went_back(change)]
        self._taken = {path for change in done for path in _tails(change)}
        self._proven: dict[Path, Change] = {}  # The first cluster to prove each.
        done.sort(key=lambda change: plan.run(change).ended_at or plan.created_at)
        for change in (change for change in done if not change.ill_health):
            self._proven = dict.fromkeys(_tails(change), change) | self._proven
        self._leading = [change for change in plan.unfinished if plan.run(change).has_begun]
        self._retrying = [change for change in self._leading if plan.run(change).attempt]
        healthy = (change for change in plan.unfinished if not change.ill_health)
        self._could_lead = {path for c in healthy for path in _tails(c)} - self._proven.keys()
        self._ailing = {c.cluster: c for c in plan.changes if self._is_ailing(c)}
        self._alarmed = [change for change in plan.changes if plan.run(change).alarmed]

    def spreading(self, change: Change) -> Reason | None:
        """A version goes no further while a cluster that took it is the worse for it."""
        if change.cluster in self._ailing:
            return None  # It has the version already, and trying it again is the only cure.
        for other in self._ailing.values():
            state = self._installed[other.cluster]
            if state and state.version in change.path:
                return Reason(Code.UNHEALTHY_ELSEWHERE, state.version or "", (other.name,))
        return None

    def vouching(self, change: Change) -> list[Change]:
        """The clusters whose health lets this one follow. Polls are too far apart to rely on."""
        paths = [] if change.cluster in self._ailing else _tails(change)
        return list(dict.fromkeys(self._proven[path] for path in paths if path in self._proven))

    def alarm_scopes(self, change: Change) -> list[Scope]:
        """Its own, and that of each cluster that still runs a step which an alarm failed there."""
        states = ((other, self._installed[other.cluster]) for other in self._alarmed)
        others = (other.scope for other, state in states if state and state.version in change.path)
        return list(dict.fromkeys((change.scope, *others)))

    def retry_first(self, change: Change) -> Reason | None:
        """A step that failed puts the version in doubt again, whichever cluster took it before."""
        if self._retrying and not self._plan.run(change).attempt and not self._plan.rollback:
            return Reason(Code.RETRY_FIRST, names=(self._retrying[0].name,))
        return None

    def turn(self, change: Change) -> Reason | None:
        target, run, rollback = change.target, self._plan.run(change), self._plan.rollback
        if change.path in self._proven or run.has_begun or self.retry_first(change):
            return None
        # In a rollback the ill clusters are the urgent ones, and the version has run before.
        if rollback and (target,) in self._taken:
            return None
        if change.ill_health and not rollback:
            if led := next((path for path in _tails(change) if path in self._could_lead), None):
                return Reason(Code.HEALTHY_CANARY_FIRST, led[0])
            if change.path in self._taken:
                return None
        # The first cluster goes alone, the whole way; so does the first on each further path.
        unproven = (c for c in self._leading if c.path not in self._proven)
        leader = next((c for c in unproven if c.target == target or not self._taken), None)
        return Reason(Code.CANARY_FIRST, target, (leader.name,)) if leader else None

    def soaking(self, target: str) -> list[Change]:
        """The clusters that are on their way to a target, or have got there and still run it."""
        done = self._plan.in_phase(Phase.DONE)
        there = [c for c in done if (s := self._installed[c.cluster]) and s.version == target]
        return [change for change in (*self._leading, *there) if change.target == target]

    def _went_back(self, change: Change) -> bool:
        state = self._installed[change.cluster]
        is_back = state and not self._plan.rollback and above(change.target, state.version)
        return bool(is_back) or self._plan.run(change).put_back

    def _is_ailing(self, change: Change) -> bool:
        run, state = self._plan.run(change), self._installed[change.cluster]
        return state is not None and run.phase not in IN_FLIGHT and run.is_ailing(change, state)


def _tails(change: Change) -> list[Path]:
    """The paths that a cluster can vouch for, longest first: not a step that it never took."""
    return [change.path[step:] for step in range(len(change.path))]
