import re
from itertools import product
from pathlib import Path

import pytest
from msgspec.structs import replace

from bot.domain.fleet.health import AddonState
from bot.domain.rollout.plans import Status
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import OVER, Phase, Run
from bot.domain.rollout.transitions import (
    TRANSITIONS,
    IllegalTransition,
    RunEvent,
    Trigger,
    advanced,
    finished,
    transition,
)
from tests.domain.rollout.samples import (
    HOUR,
    NEW,
    NEWER,
    NOW,
    OLD,
    RETRY,
    A,
    B,
    change,
    denied,
    plan,
)

ROOT = Path(__file__).parents[3]
TWO_STEPS = change("prod-a", (NEW, NEWER))
STOP = RunEvent.stop(NOW, Reason(Code.ROLE_CHANGED))


def after(*events, of=A):
    run = Run("plan", "coredns", of)
    for event in events:
        run = transition(run, RunEvent(event, NOW) if isinstance(event, Trigger) else event)
    return run


@pytest.mark.parametrize(("phase", "trigger"), list(product(sorted(OVER), Trigger)))
def test_a_run_that_is_over_stays_over(phase, trigger):
    with pytest.raises(IllegalTransition):
        transition(replace(after(), phase=phase), RunEvent(trigger, NOW))


def test_the_drawing_of_the_phases_has_every_arrow_and_no_other():
    drawing = (ROOT / "docs/architecture.md").read_text()
    drawn = set(re.findall(r"(\w+) --> (\w+): (\w+)", drawing))

    # A run can stop in any unfinished phase, as the text below the drawing says.
    assert drawn == {
        (source, phase, trigger)
        for trigger, (sources, phase) in TRANSITIONS.items()
        for source in sources
        if phase not in (None, source) and trigger is not Trigger.STOPPED
    }


def test_what_was_sent_is_remembered_however_the_run_ends():
    assert after(Trigger.SENT, Trigger.STOOD_DOWN, STOP).sent == (NEW,)
    assert after(Trigger.PROPOSED, STOP).sent == (NEW,)
    assert after(STOP).sent == ()
    assert after(Trigger.SENT, RunEvent(Trigger.FAILED, NOW, unsent=True)).sent == ()


@pytest.mark.parametrize(("seen", "reached"), [(OLD, None), (NEW, NEW)])
def test_a_run_that_stops_has_reached_what_it_last_saw_installed(seen, reached):
    look = RunEvent(Trigger.HELD, NOW, seen=AddonState(seen))

    assert after(Trigger.SENT, look, STOP).reached == reached


def test_each_step_of_a_path_is_sent_and_baked_in_turn():
    first = (Trigger.SENT, Trigger.ACCEPTED, Trigger.LANDED, Trigger.STEADY, Trigger.STEP_PASSED)

    between, second = after(*first, of=TWO_STEPS), after(*first, Trigger.SENT, of=TWO_STEPS)

    assert (between.phase, between.step, between.healthy_since) == (Phase.WAITING, 1, None)
    assert (between.sent, second.sent) == ((NEW,), (NEW, NEWER))


@pytest.mark.parametrize("trigger", [Trigger.HELD, Trigger.WAVERED])
def test_a_bake_starts_again_after_anything_but_health(trigger):
    later = RunEvent(Trigger.STEADY, NOW + HOUR)

    assert after(Trigger.LANDED, Trigger.STEADY, later).healthy_since == NOW
    assert after(Trigger.LANDED, Trigger.STEADY, trigger, later).healthy_since == NOW + HOUR


def test_only_ill_health_from_before_the_step_is_an_excuse():
    ill = RunEvent(Trigger.SENT, NOW, seen=denied(OLD))
    stuck = RunEvent(Trigger.SENT, NOW, seen=AddonState(OLD, "UPDATE_FAILED"))

    assert after(ill).started_ill == denied(OLD)
    assert after(stuck).started_ill is None


def test_looking_again_and_seeing_the_same_changes_nothing():
    held = RunEvent(Trigger.HELD, NOW, (Reason(Code.NOT_HEALED),), denied(OLD))

    assert after(held, replace(held, at=NOW + HOUR)) == after(held)


PASSES = (Trigger.SENT, Trigger.LANDED, Trigger.FINISHED)
FAILS = (Trigger.SENT, Trigger.FAILED)

# What happens to prod-a and to prod-b; the plan's status; its ending.
ENDINGS = {
    "one has passed": (A, PASSES, (), Status.APPROVED, None),
    "both have passed": (A, PASSES, PASSES, Status.ENDED, None),
    "one is void": (A, (STOP,), (), Status.APPROVED, None),
    "one is void, and one has passed": (A, (STOP,), PASSES, Status.ENDED, Code.ROLE_CHANGED),
    "one has failed": (A, FAILS, (), Status.ENDED, Code.STEP_FAILED),
    "one has failed, and one is in flight": (
        A,
        FAILS,
        PASSES[:1],
        Status.APPROVED,
        Code.STEP_FAILED,
    ),
    "the one in trouble is void": (RETRY, (STOP,), (), Status.ENDED, Code.TROUBLED_VOID),
}


@pytest.mark.parametrize(("shown", "a", "b", "status", "code"), ENDINGS.values(), ids=ENDINGS)
def test_a_plan_ends_with_a_failure_or_its_last_run(shown, a, b, status, code):
    rollout = plan([shown, B])
    for each, event in (*product([B], b), *product([shown], a)):
        event = RunEvent(event, NOW) if isinstance(event, Trigger) else event
        rollout = advanced(rollout, {each: event})

    found = finished(rollout, NOW).plan

    assert (found.status, found.ending and found.ending.reason.code) == (status, code)
