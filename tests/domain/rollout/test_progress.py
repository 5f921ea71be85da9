import pytest
from msgspec.structs import replace

from bot.domain.fleet.alarms import Alarm, AlarmState
from bot.domain.fleet.controls import Freeze, TeamScope
from bot.domain.fleet.holds import Cause
from bot.domain.rollout.plans import Ending, Status
from bot.domain.rollout.progress import Button, ClusterState, PlanState, progress_of
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import OVER, Phase
from tests.domain.rollout.samples import (
    ANA,
    BEN,
    CHECK,
    DAY,
    HOUR,
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    A,
    change,
    cluster,
    denied,
    hold,
    incident,
    plan,
    run,
    situation,
    update_failed,
)

BACK, CANCEL = Button.ROLL_BACK, Button.CANCEL
UNDONE = {"holds": [hold(incident("prod-a", Cause.ROLLBACK_APPROVED, by=(BEN,), plan="back"))]}
ROLLBACK = plan([change("prod-a", (OLD,), start=NEW)], id="back", rollback=True)
DONE, FAILED = run(Phase.DONE, NEW), run(Phase.FAILED, denied(NEW))


def progress(its_run, polled, error=None, of=A, **details):
    status = Status.ENDED if its_run and its_run.phase in OVER else Status.APPROVED
    made = plan([of], {"prod-a": its_run}, status=status)
    at = situation(made, [cluster("prod-a", polled, error=error)], **details)
    return progress_of(at, lambda _: True)


def after_an_alarm(state):
    fired = incident("prod-a", why=Reason(Code.ALARM_FIRED, names=("dns",)))
    alarms = {"policy": {"alarms": ("dns",)}, "poll": {"alarms": {"dns": Alarm(state)}}}
    return progress(run(Phase.FAILED, NEW), NEW, holds=[hold(fired)], **alarms)


CASES = {
    "done": (progress(DONE, NEW), "HEALTHY", "DONE", [BACK]),
    "done since the last poll": (
        progress(run(Phase.DONE, NEW, changed_at=NOW + MINUTE), OLD),
        "HEALTHY",
        "DONE",
        [BACK],
    ),
    "done, and degraded since": (progress(DONE, denied(NEW)), "UNHEALTHY", "UNHEALTHY", [BACK]),
    "done, and unreadable since": (progress(DONE, NEW, "denied"), "UNSEEN", "ENDED", [BACK]),
    "done, and as ill as before": (
        progress(run(Phase.DONE, denied(NEW), started_ill=denied(OLD)), denied(NEW)),
        "STILL_ILL",
        "ENDED",
        [BACK],
    ),
    "done, and put back by hand": (progress(DONE, OLD), "ROLLED_BACK", "ROLLED_BACK", []),
    "done, and upgraded since": (progress(DONE, NEWER), "MOVED_ON", "ENDED", []),
    "done, and rolled back": (progress(DONE, OLD, **UNDONE), "ROLLED_BACK", "ROLLED_BACK", []),
    "updating": (progress(run(Phase.UPDATING, OLD), OLD), "RUNNING", "RUNNING", [BACK, CANCEL]),
    "done, and its rollback is approved": (
        progress(DONE, NEW, others=[ROLLBACK], **UNDONE),
        "ROLLING_BACK",
        "ENDED",
        [BACK],
    ),
    "done, and its rollback was cancelled": (
        progress(DONE, NEW, **UNDONE),
        "HEALTHY",
        "DONE",
        [BACK],
    ),
    "not begun": (progress(None, OLD), "WAITING", "WAITING", [CANCEL]),
    "failed on the new version": (progress(FAILED, denied(NEW)), "FAILED", "UNHEALTHY", [BACK]),
    "failed on the old version": (
        progress(run(Phase.FAILED, update_failed(OLD)), update_failed(OLD)),
        "FAILED",
        "UNHEALTHY",
        [],
    ),
    "failed since the last poll": (
        progress(replace(FAILED, changed_at=NOW + MINUTE), OLD),
        "FAILED",
        "UNHEALTHY",
        [BACK],
    ),
    "failed, and healed": (progress(FAILED, NEW), "HEALTHY", "ENDED", [BACK]),
    "failed by an alarm that still fires": (
        after_an_alarm(AlarmState.FIRING),
        "FAILED",
        "UNHEALTHY",
        [BACK],
    ),
    "failed by an alarm that has no data": (
        after_an_alarm(AlarmState.NO_DATA),
        "UNSEEN",
        "ENDED",
        [BACK],
    ),
    "failed by an alarm that is quiet": (after_an_alarm(AlarmState.OK), "HEALTHY", "ENDED", [BACK]),
    "resumed, and not healed": (
        progress(None, denied(NEW), of=CHECK),
        "UNHEALTHY",
        "WAITING",
        [CANCEL],
    ),
    "given up before it landed": (progress(run(Phase.STOPPED), OLD), "STOPPED", "ENDED", []),
    "landed after it was given up": (progress(run(Phase.STOPPED), NEW), "HEALTHY", "ENDED", [BACK]),
}


@pytest.mark.parametrize(("found", "state", "plan_state", "buttons"), CASES.values(), ids=CASES)
def test_a_cluster_has_one_state_from_its_run_and_what_is_installed(
    found, state, plan_state, buttons
):
    assert (found.clusters[0].state, found.state) == (ClusterState[state], PlanState[plan_state])
    assert list(found.buttons) == buttons


def test_a_cluster_is_changed_once_something_that_was_sent_has_been_seen_on_it():
    assert not progress(run(Phase.STOPPED, OLD), OLD).clusters[0].changed
    assert progress(run(Phase.STOPPED, OLD), NEW).clusters[0].changed
    assert progress(DONE, OLD).clusters[0].changed


def test_a_rollback_names_who_approved_it():
    assert progress(DONE, OLD, **UNDONE).clusters[0].rolled_back_by == (BEN,)


def test_a_cluster_that_an_ended_plan_never_reached_gives_the_plans_reason():
    ending = Ending(Reason(Code.ON_HOLD, NEW), NOW)

    found = progress_of(situation(plan([A], ending=ending)), lambda _: True)

    assert [(c.state, c.reasons) for c in found.clusters] == [
        (ClusterState.STOPPED, (ending.reason,))
    ]
    assert found.buttons == ()


def frozen(until, **details):
    freezes = (Freeze("prod", until, "why", TeamScope(), ANA, NOW),)
    return progress_of(situation(plan(**details), freezes=freezes), lambda _: True)


@pytest.mark.parametrize(
    ("hours", "until", "stalled"),
    [(25, None, True), (23, None, False), (25, NOW + HOUR, False), (25, NOW + 2 * DAY, True)],
    ids=["no end", "not yet a day", "an end in sight", "an end after it expires"],
)
def test_a_plan_is_stalled_after_a_day_with_no_end_in_sight(hours, until, stalled):
    assert frozen(until, approved_at=NOW - hours * HOUR).stalled is stalled


@pytest.mark.parametrize(("days", "cautions"), [(13, []), (15, [Code.OUTLASTS_APPROVAL])])
def test_an_offer_says_if_a_freeze_would_outlast_its_approval(days, cautions):
    offer = frozen(NOW + days * DAY, status=Status.OPEN, approved_at=None, expires_at=None)

    assert (offer.state, offer.buttons) == (PlanState.OFFERED, (Button.APPROVE,))
    assert [reason.code for reason in offer.cautions] == cautions
