"""Any order of votes, presses, deploys, releases, outcomes and health, for `test_invariants`."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from bot.config.model import Config, Environment, Team
from bot.domain.fleet.clusters import Match
from bot.domain.fleet.policy import Apply, Policy, Window
from bot.domain.people import Person
from bot.domain.rollout.progress import Button
from sandbox.clock import MovedClock
from tests.domain.rollout import simulated_eks as eks
from tests.domain.rollout.simulated_bot import REPLIES, TEAM, SimulatedBot
from tests.domain.rollout.simulated_eks import ADDON, CLUSTERS, OUTCOMES, SimulatedEks
from tests.support.invariants import check_green, check_send, ways_back
from tests.support.observations import Act, Observations, Rules

_PEOPLE = ("ana", "ben", "eve")
_TICK = 180


@dataclass(frozen=True)
class Settings:
    approvers: tuple[str, ...]
    approvals: int
    bake: int  # In minutes, as are the next two.
    grace: int
    soak: int | None  # None: prod does not come after dev.
    hours: range
    auto: bool
    max_parallel: int


@dataclass(frozen=True)
class Pace:
    """What happens between one act and the next."""

    ticks: int
    outcome: str
    reply: str
    polls: bool
    unread: str | None  # The cluster that the poll cannot read.
    falls_ill: str | None


def _mostly(usual, times, others):
    return st.sampled_from([usual] * times + list(others))


_SETTINGS = {
    "approvers": _mostly(_PEOPLE, 1, (_PEOPLE[1:], _PEOPLE[:2])),
    "approvals": st.sampled_from((1, 2)),
    "bake": st.sampled_from((2, 5)),
    "grace": st.sampled_from((0, 7)),
    "soak": st.sampled_from((None, 60, 120)),
    "hours": _mostly(range(24), 3, [range(6, 10)]),
    "auto": _mostly(False, 2, [True]),
    "max_parallel": st.sampled_from((3, 1)),
}
_paces = st.builds(
    Pace,
    ticks=st.sampled_from((3, 0, 1, 2, 4, 7)),
    outcome=_mostly("succeeds", 4, OUTCOMES),
    reply=_mostly("answered", 6, REPLIES),
    polls=_mostly(True, 3, [False]),
    unread=_mostly(None, 25, CLUSTERS),
    falls_ill=_mostly(None, 40, CLUSTERS),
)
_picks, _clusters = st.integers(0, 11), st.sampled_from(CLUSTERS)


def _showing(*kinds):
    return precondition(lambda machine: machine.buttons(*kinds))


class RolloutMachine(RuleBasedStateMachine):
    def __init__(self, reached):
        """`reached` counts what the run comes to, so that a test can tell that it was not idle."""
        super().__init__()
        self.reached = reached
        self._clock, self._seen = MovedClock(datetime(2026, 3, 2, 9, tzinfo=UTC)), Observations()
        self._seen.environments = {name: name.partition("-")[0] for name in CLUSTERS}
        self._eks = SimulatedEks(self._clock, self._seen)
        self._bot = SimulatedBot(self._clock, self._eks)
        self._views, self._ever_shown, self._checked = [], {}, 0

    @initialize(
        settings=st.builds(Settings, **_SETTINGS),
        minors=st.lists(st.booleans(), min_size=1, max_size=2),
        ill=_mostly(None, 10, CLUSTERS),
    )
    def begin(self, settings, minors, ill):
        self._deploy(settings)
        if ill:
            self._eks.installed(ill).health = eks.SHORT_OF_REPLICAS
        self._bot.poll()
        self._draw()
        for new_minor in minors:
            self._eks.release(new_minor)
        self._bot.poll()
        self._draw()

    @_showing(Button.APPROVE)
    @rule(pick=_picks, pace=_paces)
    def approve(self, pick, pace):
        self._approve(_one(self.buttons(Button.APPROVE), pick)[1])
        self._go_on(pace)

    @_showing(Button.APPROVE)
    @rule(pace=_paces)
    def approve_everything(self, pace):
        for _, plan in self.buttons(Button.APPROVE):
            self._approve(plan)
        self._go_on(pace)

    @_showing(Button.RESUME)
    @rule(pick=_picks, pace=_paces)
    def resume(self, pick, pace):
        self._press(*_one(self.buttons(Button.RESUME), pick), "ben")
        self._go_on(pace)

    @_showing(Button.ROLL_BACK)
    @rule(pick=_picks, approved=st.booleans(), pace=_paces)
    def roll_back(self, pick, approved, pace):
        self._press(*_one(self.buttons(Button.ROLL_BACK), pick), "ben")
        self._draw()
        for _, plan in self.buttons(Button.APPROVE):
            if approved and self._seen.offers[plan].rollback:
                self._approve(plan)
        self._go_on(pace)

    @_showing(*Button)
    @rule(pick=_picks, user=st.sampled_from(_PEOPLE), pace=_paces)
    def press(self, pick, user, pace):
        self._press(*_one(self.buttons(*Button), pick), user)
        self._go_on(pace)

    @precondition(lambda machine: machine._ever_shown)
    @rule(pick=_picks, user=st.sampled_from(_PEOPLE), pace=_paces)
    def press_an_old_button(self, pick, user, pace):
        self._press(*_one([*reversed(self._ever_shown)], pick), user)
        self._go_on(pace)

    @rule(
        change=st.one_of([st.fixed_dictionaries({k: v}) for k, v in _SETTINGS.items()]), pace=_paces
    )
    def deploy(self, change, pace):
        self._deploy(replace(self._settings, **change))
        self._go_on(pace)

    @rule(new_minor=st.booleans(), taken_by_dev=st.booleans(), pace=_paces)
    def release(self, new_minor, taken_by_dev, pace):
        self._eks.release(new_minor)
        for name in ("dev-a", "dev-b") if taken_by_dev else ():
            self._by_hand(name, version=self._eks.released[-1])
        self._go_on(pace)

    @precondition(lambda machine: len(machine._eks.listed) > 2)
    @rule(pick=_picks, pace=_paces)
    def withdraw(self, pick, pace):
        self._eks.withdrawn.add(version := _one(self._eks.listed[::-1], pick))
        self._seen.withdrawn.add((ADDON, version))
        self._go_on(pace)

    @rule(name=_clusters, pick=_picks, pace=_paces)
    def change_by_hand(self, name, pick, pace):
        changes = [{"role": f"role-{pick}"}, *({"version": v} for v in self._eks.listed)]
        self._by_hand(name, **_one(changes, pick))
        self._go_on(pace)

    @precondition(lambda machine: machine._seen.sends)
    @rule(pace=_paces)
    def undo_the_last_step_by_hand(self, pace):
        send = self._seen.sends[-1]
        self._by_hand(send.cluster, version=send.before)
        self._bot.poll()
        self._go_on(pace)

    @rule(
        name=_clusters,
        health=_mostly(eks.HEALTHY, 2, (eks.SHORT_OF_REPLICAS, eks.BROKEN, eks.CREATE_FAILED)),
        pace=_paces,
    )
    def health_changes(self, name, health, pace):
        self._set_health(name, health)
        self._go_on(pace)

    @rule(hours=st.sampled_from((0, 0, 1, 2, 21, 80)), pace=_paces)
    def wait(self, hours, pace):
        self._clock.advance(hours * 3600)
        if pace.polls:
            self._bot.poll(pace.unread)
        self._go_on(pace)

    def buttons(self, *kinds):
        shown = (progress for view in self._views for progress in view.plans)
        return [(b, each.plan.id) for each in shown for b in each.buttons if b in kinds]

    def _go_on(self, pace):
        if pace.falls_ill:
            self._set_health(pace.falls_ill, eks.BROKEN)
        for _ in range(pace.ticks):
            self._bot.tick(OUTCOMES[pace.outcome], pace.reply)
            self._clock.advance(_TICK)
        for send in self._seen.sends[self._checked :]:
            _require_none(check_send(self._seen, send), send)
            self._note_send(send, pace)
        self._checked = len(self._seen.sends)
        if pace.polls:
            self._bot.poll(pace.unread)
        self._draw()
        _require_none(self._dead_buttons())
        _require_none(self._lost_ways_back() if pace.polls and not pace.unread else ())
        self._bot.approve_automatically()

    def _draw(self):
        began, self._views = self._clock.now(), self._bot.draw()
        for view in self._views:
            self._seen.note_offers(view, self._clock.now())
            _require_none(check_green(self._seen, view, began, self._clock.now()))
            self.reached.update(progress.state for progress in view.plans)
            self.reached.update(cluster.state for cluster in view.clusters)
            self.reached.update(r.code for cluster in view.clusters for r in cluster.run.reasons)
        self._ever_shown |= dict.fromkeys(self.buttons(*Button))

    def _dead_buttons(self):
        """Each button is pressed on a copy, by each approver. One of them must get somewhere."""
        for button, plan in self.buttons(*Button):
            people = (Person(user, user) for user in self._settings.approvers)
            if not any(self._bot.copy().press(button, plan, person) for person in people):
                yield f"buttons: {button.name} is shown, and cannot act"

    def _lost_ways_back(self):
        """Some Roll back button must lead to a plan that takes the cluster back."""

        def version_of(name, _):
            installed = self._eks.installed(name)
            return installed.health != eks.CREATE_FAILED and installed.version

        owed = {
            send.cluster: before
            for send, before in ways_back(self._seen, version_of)
            if not self._eks.withdrawn
        }
        covered = _rollbacks(self._views)
        for button, plan in self.buttons(Button.ROLL_BACK) if owed.keys() - covered else ():
            (trial := self._bot.copy()).press(button, plan, Person("ben", "ben"))
            covered |= _rollbacks(trial.draw())
        self.reached["way back tried"] += len(owed)
        for name in sorted(owed.keys() - covered):
            yield f"way back: nothing leads from what was sent to {name} back to {owed[name]}"

    def _approve(self, plan):
        for user in self._settings.approvers[: self._settings.approvals]:
            self._press(Button.APPROVE, plan, user)

    def _press(self, button, plan, user):
        self._seen.acts.append(act := Act(user, button, plan, self._clock.now()))
        act.confirmed = self._bot.press(button, plan, Person(user, user))
        act.ended = self._clock.now()
        self.reached[button, act.confirmed] += 1

    def _set_health(self, name, health):
        if (installed := self._eks.installed(name)).health[0] != "UPDATING":
            installed.health = health

    def _by_hand(self, name, **changes):
        if (installed := self._eks.installed(name)).health[0] != "UPDATING":
            vars(installed).update(changes, health=eks.HEALTHY, due=[])
            self._seen.meddling[name, ADDON].append((self._clock.now(), *changes))

    def _note_send(self, send, pace):
        offer = self._seen.offers[send.plan]
        follows = any(s.plan == send.plan and s.cluster < send.cluster for s in self._seen.sends)
        kinds = {
            "rollback": offer.rollback,
            "after a canary": follows,
            "after a soak": self._seen.rules(offer, offer.at).after and not offer.rollback,
            "from ill health": send.cluster in offer.ill,
            "after Resume": self._seen.did(Button.RESUME, send.plan),
            "with its reply lost": pace.reply != "answered",
            "with no click": offer.auto,
        }
        self.reached.update(f"sent: {kind}" for kind, so in kinds.items() if so)

    def _deploy(self, settings):
        """The same settings twice: as eksbot reads them, and as the invariants do."""
        self._settings, hours = settings, settings.hours
        times = {key: timedelta(minutes=getattr(settings, key)) for key in ("bake", "grace")}
        soak = {"after": "dev", "soak": timedelta(minutes=settings.soak)} if settings.soak else {}
        common = {"apply": Apply.API, "max_parallel": settings.max_parallel, **times}
        window = Window(start=time(hours.start), end=time(hours.stop % 24))
        policies = {
            "dev": Policy(auto_patch=settings.auto, **common),
            "prod": Policy(approvals=settings.approvals, window=window, **soak, **common),
        }
        self._bot.config = Config(
            environments={
                name: Environment(Match({"env": (name,)}), policy)
                for name, policy in policies.items()
            },
            teams=(Team(TEAM, "C", approvers=settings.approvers),),
        )
        rules = {
            (TEAM, "dev"): Rules(settings.approvers, 1, auto=settings.auto, **times),
            (TEAM, "prod"): Rules(
                settings.approvers, settings.approvals, hours=hours, **times, **soak
            ),
        }
        self._seen.deploys.append((self._clock.now(), rules))


def _one(choices, pick):
    return choices[pick % len(choices)]


def _rollbacks(views):
    plans = (progress.plan for view in views for progress in view.plans)
    return {c.name for plan in plans if plan.rollback and plan.is_live for c in plan.changes}


def _require_none(findings, *context):
    for finding in findings:
        raise AssertionError(", in ".join((finding, *map(str, context))))
