"""Any order of votes, presses, deploys, releases, outcomes and health, on the real handlers.

No request meets a fault here: that is for `tests/chaos`, whose stage and checks this uses.
"""

from random import Random

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec import Struct

from bot.domain.rollout.progress import Button
from sandbox.services.eks.updates import OUTCOMES
from tests.chaos import buttons
from tests.chaos.fleet import draw_rules
from tests.chaos.script import Script
from tests.chaos.story import judge
from tests.chaos.totals import count_steps
from tests.chaos.trouble import check_calls
from tests.chaos.twists.terms import change_terms
from tests.support.bot import DNS, HOUR, MINUTE
from tests.support.observations import TOO_FEW_REPLICAS

_FLEET = "dev-a prod-a prod-b web/prod-c"
_CLUSTERS = [name.rpartition("/")[2] for name in _FLEET.split()]


class Pace(Struct, frozen=True):
    """What happens between one act and the next."""

    ticks: int
    outcome: str  # Of each update that begins.
    polls: bool


def _mostly(usual, times, others):
    return st.sampled_from([usual] * times + list(others))


_paces = st.builds(
    Pace,
    ticks=st.sampled_from((3, 0, 1, 5)),
    outcome=_mostly("succeed", 8, OUTCOMES),
    polls=st.sampled_from((True, False)),
)
_picks, _clusters, _seeds = st.integers(0, 11), st.sampled_from(_CLUSTERS), st.integers(0, 999)


def _showing(*kinds):
    return precondition(lambda machine: machine.stage.people.buttons(*kinds))


class RolloutMachine(RuleBasedStateMachine):
    def __init__(self, reached):
        """`reached` counts what the run comes to, so that a test can tell that it was not idle."""
        super().__init__()
        self.reached, self.stage, self._released = reached, Script(), [DNS]
        self._people, self._evidence = self.stage.people, self.stage.evidence

    @initialize(seed=_seeds, minors=st.lists(st.booleans(), min_size=1, max_size=2), pace=_paces)
    def begin(self, seed, minors, pace):
        random = Random(seed)
        self.stage.build(_FLEET, dev=draw_rules(random, "dev"), prod=draw_rules(random, "prod"))
        self.stage.open()
        for new_minor in minors:
            self._release(new_minor)
        self.approve_everything(pace)

    @_showing(Button.APPROVE)
    @rule(pace=_paces)
    def approve_everything(self, pace):
        for each in self._people.buttons(Button.APPROVE):
            self._approve(each)
        self._go_on(pace)

    @_showing(Button.ROLL_BACK)
    @rule(pick=_picks, approved=st.booleans(), pace=_paces)
    def roll_back(self, pick, approved, pace):
        self._press(_one(self._people.buttons(Button.ROLL_BACK), pick), 0)
        self.stage.mail.drain()
        for each in self._people.buttons(Button.APPROVE):
            if approved and each.plan.rollback:
                self._approve(each)
        self._go_on(pace)

    @_showing(*Button)
    @rule(pick=_picks, approver=st.integers(0, 1), pace=_paces)
    def press(self, pick, approver, pace):
        self._press(_one(self._people.buttons(*Button), pick), approver)
        self._go_on(pace)

    @rule(pick=st.integers(0, 99), approver=st.integers(0, 1), pace=_paces)
    def press_an_old_button(self, pick, approver, pace):
        ever_shown = [each for screen in self._evidence.screens for each in screen.buttons]
        self._press(_one(ever_shown, pick), approver)
        self._go_on(pace)

    @rule(verb=st.sampled_from(("snooze", "skip")), pace=_paces)
    def dismiss(self, verb, pace):
        self._people.dismiss(verb)
        self._go_on(pace)

    @rule(seed=_seeds, pace=_paces)
    def deploy(self, seed, pace):
        change_terms(self.stage, Random(seed))
        self._go_on(pace)

    @rule(new_minor=st.booleans(), pace=_paces)
    def release(self, new_minor, pace):
        self._release(new_minor)
        self._go_on(pace)

    @precondition(lambda machine: len(machine._released) > 2)
    @rule(pick=_picks, pace=_paces)
    def withdraw(self, pick, pace):
        self.stage.eks.withdraw("coredns", _one(self._released[:0:-1], pick))
        self._evidence.note_catalogue()
        self._go_on(pace)

    @rule(name=_clusters, pick=_picks, pace=_paces)
    def install_by_hand(self, name, pick, pace):
        self.stage.by_hand(name, _one(self._released, pick))
        self._go_on(pace)

    @rule(name=_clusters, issue=st.sampled_from(("AccessDenied", *TOO_FEW_REPLICAS)), pace=_paces)
    def health_changes(self, name, issue, pace):
        addon = self.stage.dns(name)
        if addon.status == "ACTIVE":
            self.stage.degrade(name, issue)
        elif addon.status == "DEGRADED":
            self.stage.heal(name)
        self._go_on(pace)

    @rule(waits=st.sampled_from(([35 * MINUTE] * 3, [17 * HOUR], [80 * HOUR])), pace=_paces)
    def wait(self, waits, pace):
        for seconds in waits:
            self.stage.poll(seconds)
        self._go_on(pace)

    @rule()
    def try_the_buttons(self):
        self.stage.wait(MINUTE, "upgrader", "poller")
        _require_none(buttons.check(self.stage, self._people))
        self.stage.mail.drain()

    @invariant()
    def the_rules_hold(self):
        _require_none((*judge(self.stage), *check_calls(self._evidence)))
        assert self.stage.deployment.errors == []

    def teardown(self):
        count_steps(self.stage)
        self.reached.update(self.stage.totals)
        self.stage.close()

    def _release(self, new_minor):
        minor = int(self._released[-1].split(".")[1]) + new_minor
        self._released.append(f"v1.{minor}.{len(self._released) + 4}-eksbuild.1")
        self.stage.publish(self._released[-1])

    def _approve(self, button):
        for approver in range(button.plan.approvals):
            self._press(button, approver)

    def _press(self, button, approver):
        self._people.press(button, self._evidence.approvers(button.plan.team)[approver])

    def _go_on(self, pace):
        for name in _CLUSTERS:
            self.stage.dns(name).outcomes = [pace.outcome]
        self.stage.mail.drain()
        self.stage.run(pace.ticks)
        if pace.polls:
            self.stage.poll(MINUTE)


def _one(choices, pick):
    return choices[pick % len(choices)]


def _require_none(findings):
    for finding in findings:
        raise AssertionError(finding)
