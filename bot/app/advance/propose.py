"""`apply: pull-request`: opening one pull request for a plan's next step.

Plans that share a pin share the pull request. Each stores the same intent, and then follows it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bot.app.advance import pull_text
from bot.app.advance.forge import BRANCH_PREFIX, Forge, Snapshot
from bot.app.advance.pin_watch import index_of, save_index
from bot.app.advance.pull_checks import PullChecks
from bot.app.advance.pulls import adopt, end_proposal, forge_trouble, hold_proposed
from bot.app.advance.rollout import Rollout
from bot.app.ports import Eks, Rejected, Unavailable
from bot.app.situations import policy_of
from bot.app.timing import STEP_LEASE
from bot.domain.fleet.policy import Apply, Policy
from bot.domain.pins.coverage import Covering
from bot.domain.pins.index import Pin
from bot.domain.pins.location import PinSource
from bot.domain.pins.markers import move
from bot.domain.pins.moves import Expected, Moves, Step, moves, tied_to
from bot.domain.pins.scan import scan
from bot.domain.rollout.plans import Plan, Proposal
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import ACTIVE, Phase
from bot.domain.rollout.steps import ASK_AGAIN_AFTER
from bot.domain.rollout.transitions import RunEvent, Trigger


class Proposer:
    def __init__(self, rollout: Rollout, offered: Sequence[Plan], eks: Eks, forge: Forge) -> None:
        """`offered` are the plans that wait for approval."""
        self._rollout, self._offered, self._eks, self._forge = rollout, offered, eks, forge
        self._policy = _policy(rollout)
        self._parties: list[PullChecks] = []
        self._pins: list[Pin] = []

    def propose(self, until: datetime) -> None:
        """Opens the next pull request, once every cluster runs the previous step's version."""
        rollout = self._rollout
        if any(rollout.plan.run(change).attempt for change in rollout.plan.in_phase(Phase.WAITING)):
            resumed = PullChecks(rollout, self._eks)
            resumed.take_up_resumed(until)
            resumed.save()
        if not _is_between_steps(rollout.plan):
            return
        self._parties = [PullChecks(rollout, self._eks)]
        try:
            if self._parties[0].going:
                self._try_to_open(until)
        except (Rejected, Unavailable) as error:
            for party in self._parties:
                party.hold(party.going, forge_trouble(error))
        for party in self._parties:
            party.save()

    def _try_to_open(self, until: datetime) -> None:
        snapshot, shown = self._read(self._rollout), self._parties[0].at.pins()
        if self._rollout.situation().pins() != shown:
            self._parties = [PullChecks(self._rollout, self._eks)]  # Soaks depend on the pins.
        for partner in self._partners():
            if _policy(partner).paths != self._policy.paths:
                snapshot = _joined(snapshot, self._read(partner))
            self._parties.append(PullChecks(partner, self._eks))
        coverings = self._coverings()
        # Pins first: a plan that waits for a marker should not run a preflight every minute.
        self._moves(coverings)
        for party in self._parties:
            party.check_live(party.going, until)
        if any(party.out_of_time for party in self._parties):
            for party in self._parties:
                party.keep_for_next_tick()
            return
        for party in self._parties:
            party.first_pin_only(coverings)
        chosen = self._moves(coverings)
        proposing = [p for p in self._parties if any(c.cluster in chosen.clusters for c in p.going)]
        if proposing:
            self._open(proposing, snapshot, chosen)
        for party in self._parties:
            if ahead := party.going:
                for change in ahead:
                    party.propose(change, chosen.ahead[change.cluster])
                party.save(replace(party.at.plan, merged_at=None))

    def _read(self, rollout: Rollout) -> Snapshot:
        source = PinSource.of(_policy(rollout))
        snapshot = self._forge.snapshot(source.repository, source.base, source.paths)
        found = scan(snapshot.files)
        self._pins = list(dict.fromkeys((*self._pins, *found.pins)))
        save_index(rollout.ctx, index := index_of(source, snapshot, found))
        rollout.situations.take_index(source, index)
        return snapshot

    def _coverings(self) -> list[Covering]:
        return self._rollout.situations.coverage.of_addon(self._pins, self._rollout.plan.addon)

    def _partners(self) -> list[Rollout]:
        """Other approved plans that could go now, and share a pin with this one or each other."""
        own, coverings = self._rollout, self._coverings()
        alike = [
            other
            for other in own.others
            if other is not own
            and (other.plan.addon, other.plan.rollback) == (own.plan.addon, own.plan.rollback)
            and other.plan.apply is Apply.PULL_REQUEST
            and other.plan.terms
            and _is_between_steps(other.plan)
            and _branch(_policy(other)) == _branch(self._policy)
        ]
        found, taken = [own], _waiting(own)
        while True:
            untaken = tied_to(taken, coverings) - taken
            # A cluster goes by one plan at a time.
            fits = (o for o in alike if _waiting(o) & untaken and not _waiting(o) & taken)
            if not (partner := next(fits, None)):
                return found[1:]
            found.append(partner)
            taken |= _waiting(partner)

    def _moves(self, coverings: Sequence[Covering]) -> Moves:
        """Holds each cluster whose pins cannot move."""
        steps = {
            change.cluster: Step(change.before(plan.run(change).step), plan.version(change))
            for party in self._parties
            for plan in [party.at.plan]
            for change in party.going
        }
        found = moves(steps, coverings, self._expected())
        for party in self._parties:
            for change in party.going:
                if why := found.held.get(change.cluster):
                    party.hold([change], why)
            pinned = found.clusters | found.ahead.keys()
            bare = [change for change in party.going if change.cluster not in pinned]
            if bare and (pins := party.rollout.situations.pins(party.at.plan)):
                party.hold(bare, pins.why_unmarked(party.at.plan, bare))
        return found

    def _expected(self) -> Expected:
        versions: dict[str, set[str]] = {}
        for plan in (*self._offered, *(other.plan for other in self._rollout.others)):
            if plan.addon == self._rollout.plan.addon and plan.apply is Apply.PULL_REQUEST:
                for change in plan.unfinished if plan.runs else plan.changes:
                    versions.setdefault(change.cluster, set()).update(plan.remaining(change))
        return versions

    def _left(self, parts: pull_text.Parts, chosen: Moves) -> list[Pin]:
        """Pins that would put what a rollback takes off one cluster on another."""
        undone = {c.from_version for plan, changes in parts if plan.rollback for c in changes}
        return [
            each.pin
            for each in (self._coverings() if undone else ())
            if each.pin not in chosen.pins and any(map(each.would_install, undone))
        ]

    def _open(self, parties: Sequence[PullChecks], snapshot: Snapshot, chosen: Moves) -> None:
        rollouts = [party.rollout for party in parties]
        parts = [(p.at.plan, [c for c in p.going if c.cluster in chosen.clusters]) for p in parties]
        changed = _edited(snapshot, chosen.pins)
        title = pull_text.title(parts, self._policy.commit_title)
        body = pull_text.body(parts, self._rollout.assessment, self._eks, self._left(parts, chosen))
        repository, first, clock = self._policy.repository or "", parts[0][0], rollouts[0].ctx.clock
        proposal = Proposal(
            repository=repository,
            branch=f"{BRANCH_PREFIX}{first.addon}-{first.id}-{first.pull_requests + 1}",
            obstacle=self._forge.merge_obstacle(repository, snapshot.base) or "",
            lease_until=clock.now() + STEP_LEASE,
            versions={c.cluster: plan.version(c) for plan, changes in parts for c in changes},
        )
        for party in parties:
            for change in party.going:
                party.propose(change)
            party.save(replace(party.at.plan, proposal=proposal))
        try:
            pull = self._forge.open(repository, snapshot, proposal.branch, changed, title, body)
        except Rejected as error:
            why = Reason(Code.PULL_REFUSED, detail=str(error), until=clock.now() + ASK_AGAIN_AFTER)
            for rollout in rollouts:
                end_proposal(rollout, RunEvent(Trigger.STOOD_DOWN, clock.now(), (why,)))
        except Unavailable as error:
            # It may be open all the same, so the intent stays for the next run to look into.
            for rollout in rollouts:
                hold_proposed(rollout, forge_trouble(error))
        else:
            for rollout in rollouts:
                adopt(rollout, proposal, pull)


def _is_between_steps(plan: Plan) -> bool:
    return bool(plan.in_phase(Phase.WAITING)) and not (plan.proposal or plan.in_phase(*ACTIVE))


def _policy(rollout: Rollout) -> Policy:
    return policy_of(rollout.plan, rollout.ctx.config) or Policy()


def _branch(policy: Policy) -> tuple[str, str | None]:
    return (policy.repository or "").lower(), policy.base


def _waiting(rollout: Rollout) -> set[str]:
    return {change.cluster for change in rollout.plan.in_phase(Phase.WAITING)}


def _joined(first: Snapshot, second: Snapshot) -> Snapshot:
    if first.commit != second.commit:
        raise Unavailable(f"{first.base} moved while it was being read.")
    files, executable = {**first.files, **second.files}, first.executable | second.executable
    return replace(first, files=files, executable=executable)


def _edited(snapshot: Snapshot, pins: Mapping[Pin, str]) -> dict[str, bytes]:
    return {
        path: move(snapshot.files[path], {pin: to for pin, to in pins.items() if pin.path == path})
        for path in {pin.path for pin in pins}
    }
