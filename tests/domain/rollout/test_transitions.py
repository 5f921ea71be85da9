import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest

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
    transition,
)
from tests.domain.rollout.samples import HOUR, NEW, NEWER, NOW, OLD, A, change, denied, plan

ROOT = Path(__file__).parents[3]
TWO_STEPS = change("prod-a", (NEW, NEWER))
CANCEL = RunEvent.ending(NOW, Reason(Code.CANCELLED))


def after(*events, of=A):
    run = Run()
    for event in events:
        run = transition(of, run, RunEvent(event, NOW) if isinstance(event, Trigger) else event)
    return run


@pytest.mark.parametrize(("phase", "trigger"), list(product(sorted(OVER), Trigger)))
def test_a_run_that_is_over_stays_over(phase, trigger):
    if trigger is Trigger.PUT_BACK and phase is not Phase.CANCELLED:
        assert transition(A, Run(phase), RunEvent(trigger, NOW)) == Run(phase, put_back=True)
        return
    with pytest.raises(IllegalTransition):
        transition(A, Run(phase), RunEvent(trigger, NOW))


def test_the_drawing_of_the_phases_has_every_arrow_and_no_other():
    drawing = (ROOT / "docs/architecture.md").read_text()
    drawn = set(re.findall(r"(\w+) --> (\w+): (\w+)", drawing))
    endings = (Trigger.VOIDED, Trigger.CANCELLED)  # These lead from any phase, as the text says.

    assert drawn == {
        (source, phase, trigger)
        for trigger, (sources, phase) in TRANSITIONS.items()
        for source in sources
        if phase not in (None, source) and trigger not in endings
    }


def test_what_was_sent_is_remembered_however_the_run_ends():
    assert after(Trigger.SENT, Trigger.STOOD_DOWN, CANCEL).sent == (NEW,)
    assert after(Trigger.PROPOSED, CANCEL).sent == (NEW,)
    assert after(CANCEL).sent == ()
    assert after(Trigger.SENT, RunEvent(Trigger.FAILED, NOW, refused=True)).sent == ()


@pytest.mark.parametrize(("seen", "took_effect"), [([OLD], False), ([NEW, OLD], True)])
def test_that_a_step_took_effect_is_remembered_whatever_is_seen_later(seen, took_effect):
    looks = [RunEvent(Trigger.HELD, NOW, seen=AddonState(version)) for version in seen]

    assert after(Trigger.SENT, *looks, CANCEL).took_effect is took_effect


def test_each_step_of_a_path_is_sent_and_baked_in_turn():
    first = (Trigger.SENT, Trigger.ACCEPTED, Trigger.LANDED, Trigger.STEADY, Trigger.STEP_PASSED)

    between, second = after(*first, of=TWO_STEPS), after(*first, Trigger.SENT, of=TWO_STEPS)

    assert (between.phase, between.step, between.healthy_since) == (Phase.WAITING, 1, None)
    assert (between.sent, second.sent) == ((NEW,), (NEW, NEWER))


def test_a_failure_outlasts_a_cancel_but_not_a_retry():
    failure = RunEvent(Trigger.FAILED, NOW, (Reason(Code.UPDATE_FAILED),))

    cancelled = after(Trigger.SENT, failure, CANCEL)
    retried = after(Trigger.SENT, failure, Trigger.RETRIED)

    assert cancelled.failed
    assert [reason.code for reason in cancelled.reasons] == [Code.CANCELLED, Code.UPDATE_FAILED]
    assert (retried.failed, retried.attempt, retried.reasons) == (False, 1, ())


@pytest.mark.parametrize("setback", [Trigger.HELD, Trigger.WAVERED])
def test_a_bake_starts_again_after_anything_but_health(setback):
    later = RunEvent(Trigger.STEADY, NOW + HOUR)

    assert after(Trigger.LANDED, Trigger.STEADY, later).healthy_since == NOW
    assert after(Trigger.LANDED, Trigger.STEADY, setback, later).healthy_since == NOW + HOUR


def test_only_ill_health_from_before_the_first_attempt_is_an_excuse():
    ill = RunEvent(Trigger.SENT, NOW, seen=denied(OLD))
    stuck = RunEvent(Trigger.SENT, NOW, seen=AddonState(OLD, "UPDATE_FAILED"))

    assert after(ill).started_ill == denied(OLD)
    assert after(stuck).started_ill is None
    assert after(Trigger.SENT, Trigger.FAILED, Trigger.RETRIED, ill).started_ill is None


def test_looking_again_and_seeing_the_same_changes_nothing():
    held = RunEvent(Trigger.HELD, NOW, (Reason(Code.TURNED_ILL),), denied(OLD))

    assert after(held, replace(held, at=NOW + HOUR)) == after(held)


def test_a_plan_ends_with_its_last_run():
    first, second = plan().changes
    half = advanced(plan(), {first: CANCEL})

    assert (half.status, advanced(half, {second: CANCEL}).status) == (Status.APPROVED, Status.ENDED)


@pytest.mark.parametrize(
    ("stored", "sent"),
    [
        (Run(), ()),
        (Run(step=1), (NEW,)),
        (Run(attempt=1), (NEW,)),
        (Run(Phase.BAKING, 1), (NEW, NEWER)),
        (Run(Phase.CANCELLED), ()),
        (Run(Phase.CANCELLED, failed=True), (NEW,)),
    ],
)
def test_a_run_from_the_first_release_gains_its_facts(stored, sent):
    old = replace(plan([TWO_STEPS], {"prod-a": replace(stored, note="why")}), terms=None)

    assert old.run(TWO_STEPS).sent == sent
    assert old.run(TWO_STEPS).reasons == (Reason(Code.STORED_TEXT, detail="why"),)
    assert old.with_terms(plan().terms).run(TWO_STEPS) == old.run(TWO_STEPS)
