from datetime import timedelta

import pytest

from bot.domain.fleet.health import TOO_FEW_REPLICAS, AddonState
from bot.domain.fleet.policy import Apply
from bot.domain.rollout import steps
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Phase
from bot.domain.rollout.transitions import Trigger
from bot.domain.rollout.updates import AlarmState, Update, UpdateStatus
from tests.domain.rollout.samples import (
    HOUR,
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    A,
    addon,
    change,
    cluster,
    denied,
    halt,
    plan,
    run,
    short_of_replicas,
    situation,
)

UPDATING = AddonState(OLD, "UPDATING")
UPDATE_FAILED = AddonState(OLD, "UPDATE_FAILED", ("ConfigurationConflict",))
BAKED = {"healthy_since": NOW - 5 * MINUTE}
DNS = {"alarms": ("dns",)}


def on(phase, terms=None, policy=None, setbacks=(), **facts):
    of = plan([A], {"prod-a": run(phase, **facts)}, terms)
    return situation(of, policy=policy, setbacks=setbacks)


def baking(**details):
    return on(Phase.BAKING, **details)


BAKES = {
    "healthy, for the first time": (baking(), NEW, None, Trigger.STEADY),
    "healthy for the whole bake": (baking(**BAKED), NEW, None, Trigger.FINISHED),
    "a longer bake that a deploy took away": (
        baking(terms={"bake": HOUR}, **BAKED),
        NEW,
        None,
        Trigger.STEADY,
    ),
    "a longer bake that a deploy added": (
        baking(policy={"bake": HOUR}, **BAKED),
        NEW,
        None,
        Trigger.STEADY,
    ),
    "an alarm that a deploy took away": (baking(terms=DNS), NEW, AlarmState.FIRING, Trigger.FAILED),
    "an alarm that a deploy added": (baking(policy=DNS), NEW, AlarmState.FIRING, Trigger.FAILED),
    "an alarm with no data": (baking(terms=DNS, **BAKED), NEW, AlarmState.NO_DATA, Trigger.HELD),
    "degraded": (baking(), denied(NEW), None, Trigger.FAILED),
    "short of replicas": (baking(**BAKED), short_of_replicas(NEW), None, Trigger.WAVERED),
    "short of replicas, past its grace": (
        baking(grace_since=NOW - 15 * MINUTE),
        short_of_replicas(NEW),
        None,
        Trigger.FAILED,
    ),
    "short of replicas, with no grace": (
        baking(policy={"grace": timedelta()}),
        short_of_replicas(NEW),
        None,
        Trigger.FAILED,
    ),
    "as ill as before": (
        baking(started_ill=denied(OLD), **BAKED),
        denied(NEW),
        None,
        Trigger.FINISHED,
    ),
    "worse than before": (
        baking(started_ill=short_of_replicas(OLD)),
        denied(NEW),
        None,
        Trigger.FAILED,
    ),
    "being updated again": (baking(**BAKED), AddonState(NEW, "UPDATING"), None, Trigger.HELD),
    "changed by hand": (baking(), NEWER, None, Trigger.VOIDED),
    "to be rolled back": (
        baking(setbacks=(halt("prod-a", rolled_back=True),)),
        NEW,
        None,
        Trigger.VOIDED,
    ),
}


@pytest.mark.parametrize(("at", "state", "alarm", "trigger"), BAKES.values(), ids=BAKES)
def test_a_look_at_a_bake(at, state, alarm, trigger):
    assert steps.in_bake(at, A, addon(state), {"dns": alarm}, NOW).trigger is trigger


def test_a_slow_reply_does_not_finish_a_bake():
    at = baking(healthy_since=NOW - 4 * MINUTE)

    assert steps.in_bake(at, A, addon(NEW), {}, NOW + 2 * MINUTE).trigger is Trigger.STEADY


@pytest.mark.parametrize(
    ("status", "errors", "state", "trigger"),
    [
        (UpdateStatus.SUCCESSFUL, (), NEW, Trigger.LANDED),
        (UpdateStatus.FAILED, (TOO_FEW_REPLICAS,), short_of_replicas(NEW), Trigger.LANDED),
        (UpdateStatus.FAILED, (TOO_FEW_REPLICAS,), NEW, Trigger.LANDED),
        (UpdateStatus.FAILED, (TOO_FEW_REPLICAS,), short_of_replicas(OLD), Trigger.FAILED),
        (UpdateStatus.FAILED, ("AccessDenied",), short_of_replicas(NEW), Trigger.FAILED),
        (UpdateStatus.FAILED, (), NEW, Trigger.FAILED),
        (UpdateStatus.CANCELLED, (), OLD, Trigger.FAILED),
    ],
)
def test_a_failed_update_is_baked_only_if_it_landed_and_lacks_nothing_but_replicas(
    status, errors, state, trigger
):
    update = Update("1", status, NEW, errors)

    assert steps.after_update(on(Phase.UPDATING), A, update, addon(state)).trigger is trigger


@pytest.mark.parametrize(
    ("state", "listed", "lease", "trigger"),
    [
        (OLD, [NEW], 0, Trigger.ACCEPTED),
        (OLD, [OLD], 0, None),
        (OLD, [], 1, Trigger.HELD),
        (UPDATING, [], 0, Trigger.HELD),
        (denied(NEW), [], 0, Trigger.LANDED),
        (denied(OLD), [], 0, None),
        (UPDATE_FAILED, [], 1, Trigger.HELD),
        (UPDATE_FAILED, [], 0, Trigger.FAILED),
    ],
)
def test_any_trace_of_an_update_whose_reply_was_lost_is_adopted(state, listed, lease, trigger):
    at = on(Phase.SENDING, lease_until=NOW + lease * MINUTE)
    updates = [Update("1", UpdateStatus.RUNNING, version) for version in listed]

    event = steps.after_lost_reply(at, A, addon(state), updates)

    assert (event and event.trigger) is trigger


@pytest.mark.parametrize(("shown", "attempt"), [(UPDATE_FAILED, 0), (None, 1)])
def test_a_failed_status_from_before_a_lost_request_is_no_trace_of_it(shown, attempt):
    first = change("prod-a", ill_health=shown)
    at = situation(plan([first], {"prod-a": run(Phase.SENDING, attempt=attempt)}))

    assert steps.after_lost_reply(at, first, addon(UPDATE_FAILED), []) is None


def test_every_item_comes_first_within_as_many_minutes():
    items = list(range(20))

    assert {steps.in_rotation(items, NOW + n * MINUTE)[0] for n in items} == set(items)


def voided(code, **facts):
    return run(Phase.VOID, reasons=(Reason(code),), **facts)


DONE, BACK = run(Phase.DONE, NEW), cluster("prod-a", OLD)
PUT_BACKS = {
    "done, and still on it": (DONE, cluster("prod-a", NEW), {}, False),
    "done, and moved on": (DONE, cluster("prod-a", NEWER), {}, False),
    "done, and put back": (DONE, BACK, {}, True),
    "done, and created again on the old version": (DONE, cluster("prod-a", arn="new"), {}, True),
    "done since the last poll": (run(Phase.DONE, NEW, seen_at=NOW + MINUTE), BACK, {}, False),
    "known already": (run(Phase.DONE, NEW, put_back=True), BACK, {}, False),
    "in its bake": (voided(Code.VERSION_CHANGED), BACK, {}, True),
    "before anything was sent": (voided(Code.VERSION_CHANGED, sent=()), BACK, {}, False),
    "after it failed": (voided(Code.VERSION_CHANGED, failed=True), BACK, {}, False),
    "void for another cause": (voided(Code.ROLE_CHANGED), BACK, {}, False),
    "in a rollback": (DONE, BACK, {"rollback": True}, False),
    "by pull request": (DONE, BACK, {"apply": Apply.PULL_REQUEST}, False),
}


@pytest.mark.parametrize(("its_run", "polled", "of", "expected"), PUT_BACKS.values(), ids=PUT_BACKS)
def test_a_cluster_that_took_the_version_and_is_below_it_was_put_back(
    its_run, polled, of, expected
):
    events = steps.put_backs(situation(plan([A], {"prod-a": its_run}, **of), [polled]))

    assert [event.trigger for event in events.values()] == [Trigger.PUT_BACK] * expected


@pytest.mark.parametrize(
    ("found", "put_back"),
    [(addon(OLD), True), (addon(OLD, arn="new"), True), (addon(NEWER), False), (None, False)],
    ids=["older", "created again, older", "newer", "deleted"],
)
def test_the_event_that_ends_a_bake_says_whether_the_cluster_was_put_back(found, put_back):
    event = steps.in_bake(baking(), A, found, {}, NOW)

    assert (event.trigger, event.put_back) == (Trigger.VOIDED, put_back)
