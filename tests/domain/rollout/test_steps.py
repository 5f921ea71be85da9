from datetime import timedelta

import pytest

from bot.domain.fleet.alarms import AlarmState
from bot.domain.fleet.health import TOO_FEW_REPLICAS, AddonState
from bot.domain.fleet.holds import Cause
from bot.domain.rollout import effects, steps
from bot.domain.rollout.plans import Ending, Proposal
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Phase
from bot.domain.rollout.transitions import RunEvent, Trigger
from bot.domain.rollout.updates import Update, UpdateStatus
from tests.domain.rollout.samples import (
    CHECK,
    HOUR,
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    A,
    B,
    addon,
    change,
    cluster,
    denied,
    hold,
    incident,
    plan,
    run,
    short_of_replicas,
    situation,
    update_failed,
)

UPDATING = AddonState(OLD, "UPDATING")
UPDATE_FAILED = update_failed(OLD)
BAKED = {"healthy_since": NOW - 5 * MINUTE}
DNS = {"alarms": ("dns",)}
ROLLED_BACK = [hold(incident("prod-a", Cause.ROLLBACK_APPROVED))]
CANCELLED = Ending(Reason(Code.CANCELLED), NOW)
OPEN = Proposal("acme/infra", "eksbot/branch", 1)


def on(phase, terms=None, policy=None, holds=(), shown=A, of=None, **facts):
    made = plan([shown], {"prod-a": run(phase, **facts)}, terms, **of or {})
    return situation(made, policy=policy, holds=holds)


def checking(**details):
    """The cluster had the version already, so nothing was sent."""
    return baking(shown=CHECK, sent=(), **BAKED, **details)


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
    "changed by hand": (baking(), NEWER, None, Trigger.STOPPED),
    "to be rolled back": (baking(holds=ROLLED_BACK), NEW, None, Trigger.STOPPED),
    "rolled back before, as was shown": (
        baking(holds=ROLLED_BACK, terms={"holds": {NEW: 1}}),
        NEW,
        None,
        Trigger.STEADY,
    ),
    "the first of two steps": (
        baking(shown=change("prod-a", (NEW, NEWER)), **BAKED),
        NEW,
        None,
        Trigger.STEP_PASSED,
    ),
    "applied, and not merged": (baking(of={"proposal": OPEN}, **BAKED), NEW, None, Trigger.STEADY),
    "applied, and cancelled": (
        baking(of={"proposal": OPEN, "ending": CANCELLED}, **BAKED),
        NEW,
        None,
        Trigger.FINISHED,
    ),
    "a check that stayed well": (checking(terms=DNS), NEW, AlarmState.OK, Trigger.FINISHED),
    "a check that is ill again": (checking(), denied(NEW), None, Trigger.STOOD_DOWN),
    "a check whose alarm fires again": (
        checking(terms=DNS),
        NEW,
        AlarmState.FIRING,
        Trigger.STOOD_DOWN,
    ),
}


@pytest.mark.parametrize(("at", "state", "alarm", "trigger"), BAKES.values(), ids=BAKES)
def test_a_look_at_a_bake(at, state, alarm, trigger):
    assert steps.in_bake(at, *at.plan.changes, addon(state), {"dns": alarm}, NOW).trigger is trigger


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
    at = on(Phase.SENDING, seen=OLD, lease_until=NOW + lease * MINUTE)
    updates = [Update("1", UpdateStatus.RUNNING, version) for version in listed]

    event = steps.after_lost_reply(at, A, addon(state), updates)

    assert (event and event.trigger) is trigger


def test_a_failed_status_from_before_a_lost_request_is_no_trace_of_it():
    at = on(Phase.SENDING, seen=UPDATE_FAILED)

    assert steps.after_lost_reply(at, A, addon(UPDATE_FAILED), []) is None


@pytest.mark.parametrize(("role", "trigger"), [(None, Trigger.FAILED), ("r", Trigger.STOOD_DOWN)])
def test_a_refusal_is_a_failure_unless_it_is_about_the_role(role, trigger):
    assert steps.after_refusal(on(Phase.SENDING), A, "No.", role).trigger is trigger


@pytest.mark.parametrize(
    ("ending", "minutes", "trigger"),
    [(None, 31, Trigger.HELD), (CANCELLED, 29, Trigger.HELD), (CANCELLED, 31, Trigger.STOPPED)],
)
def test_a_step_that_cannot_be_seen_is_given_up_once_it_is_slow_and_its_plan_has_ended(
    ending, minutes, trigger
):
    at = on(Phase.UPDATING, of={"ending": ending}, started_at=NOW - minutes * MINUTE)

    assert steps.unseen(at, A, Reason(Code.UNREADABLE)).trigger is trigger


@pytest.mark.parametrize(("rollback", "order"), [(True, [B, A]), (False, [A, B])])
def test_a_rollback_takes_the_unhealthy_first(rollback, order):
    at = situation(plan(rollback=rollback), [cluster("prod-b", denied(OLD))])

    assert steps.in_turn(at) == order


def test_every_item_comes_first_within_as_many_minutes():
    items = list(range(20))

    assert {steps.in_rotation(items, NOW + n * MINUTE)[0] for n in items} == set(items)


@pytest.mark.parametrize(
    ("found", "rollback", "cause"),
    [
        (addon(NEW), False, None),
        (addon(denied(NEW)), False, Cause.FAILED),
        (addon(denied(NEW)), True, None),
        (addon(OLD), False, Cause.WENT_BACK),
        (addon(OLD, arn="new"), False, Cause.WENT_BACK),
        (addon(NEWER), False, None),
        (None, False, None),
    ],
    ids=["well", "ill", "ill in a rollback", "older", "created again, older", "newer", "deleted"],
)
def test_a_bake_that_fails_or_finds_an_older_version_is_trouble(found, rollback, cause):
    at = baking(of={"rollback": rollback})

    trouble = effects.trouble_in(at.plan, at.run(A), steps.in_bake(at, A, found, {}, NOW))

    assert (trouble and (trouble[0], trouble[1].cause)) == (cause and (NEW, cause))


def test_a_failure_on_the_way_holds_its_own_step_and_remembers_where_the_upgrade_began():
    at = baking(shown=change("prod-a", (NEW, NEWER, "v1.2.0")), step=1)
    failure = RunEvent(Trigger.FAILED, NOW, (Reason(Code.UNHEALTHY_AFTER_UPDATE),))

    version, found = effects.trouble_in(at.plan, at.run(A), failure)

    assert (version, found.before, found.why) == (NEWER, AddonState(OLD), failure.reasons[0])
