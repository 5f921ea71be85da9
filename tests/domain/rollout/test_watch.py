"""Each story is what successive polls find, 15 minutes apart. The first is at NOW."""

from datetime import timedelta

import pytest

from bot.domain.fleet.alarms import AlarmState, after_poll
from bot.domain.fleet.clusters import Interval, carry_over
from bot.domain.fleet.health import AddonState
from bot.domain.fleet.holds import Cause, Hold, Holds
from bot.domain.rollout.history import History
from bot.domain.rollout.runs import Phase
from bot.domain.rollout.watch import Look, trouble_on
from tests.domain.rollout.samples import (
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
    run,
    short_of_replicas,
    update_failed,
)

POLL, GRACE = 15 * MINUTE, 15 * MINUTE


def firing(state):
    return state, AlarmState.FIRING


def watched(*polls, runs=(), holds=(), relied_on=False):
    """The holds after these polls, with a watch of an hour.

    A length of time among them passes with no poll. A run is known from when it began.
    """
    known, alarms, last, now = None, {}, NOW, NOW
    held = {(each.addon, each.version): each for each in holds}
    for found in polls:
        if isinstance(found, timedelta):
            now += found
            continue
        state, alarm = found if isinstance(found, tuple) else (found, AlarmState.OK)
        known = carry_over(known, cluster("prod-a", state), Interval(last, now))
        alarms = after_poll(alarms, ["dns"], {"dns": alarm}, now)
        history = History(each for each in runs if each.started_at <= now)
        place = (A.cluster, "prod", "team", known.addons[0], now)
        look = Look(*place, alarms, history, GRACE, HOUR, lambda: NOW if relied_on else None)
        for version, new in list(trouble_on(look, Holds(held))):
            key = ("coredns", version)
            held[key] = held.get(key, Hold(*key)).including([new])
        last, now = now, now + POLL
    return list(held.values())


def ours(phase, seen=NEW, of=A, poll=0, **facts):
    """A step that began and ended between that poll and the next."""
    start = NOW + poll * POLL + MINUTE
    times = {"started_at": start, "changed_at": start + 9 * MINUTE}
    return run(phase, seen, of, **{"sent": of.path} | times | facts)


ILL, SHORT, LATE = denied(NEW), short_of_replicas(NEW), [OLD, *[NEW] * 5]
UNHEALTHY, ALARM, FAILED, WENT_BACK = (
    (NEW, cause) for cause in (Cause.UNHEALTHY, Cause.ALARM, Cause.FAILED, Cause.WENT_BACK)
)
DOWN = change("prod-a", (OLD,), start=NEW)
ITS_BAKE_FAILED = {
    "runs": [ours(Phase.FAILED, ILL)],
    "holds": [hold(incident("prod-a", at=NOW + 10 * MINUTE))],
}

STORIES = {
    "it stays well": (watched(OLD, NEW, NEW), []),
    "it is ill at once": (watched(OLD, ILL), [UNHEALTHY]),
    "it turns ill": (watched(OLD, NEW, ILL), [UNHEALTHY]),
    "it stays ill, heals and is ill again": (watched(OLD, ILL, ILL, NEW, ILL), [UNHEALTHY] * 2),
    "it was as ill before": (watched(denied(OLD), ILL), []),
    "it was ill in another way": (watched(short_of_replicas(OLD), ILL), [UNHEALTHY]),
    "it was never seen on another version": (watched(NEW, ILL), []),
    "it is being updated": (watched(OLD, AddonState(NEW, "UPDATING")), []),
    "it lacks replicas, within its grace": (watched(OLD, NEW, SHORT, NEW, SHORT), []),
    "it lacks replicas for longer": (watched(OLD, SHORT, SHORT), [UNHEALTHY]),
    "it turns ill as the watch ends": (watched(*LATE[:-1], ILL), [UNHEALTHY]),
    "it turns ill after the watch": (watched(*LATE, ILL), []),
    "after the watch, while a plan relies on it": (
        watched(*LATE, ILL, relied_on=True),
        [UNHEALTHY],
    ),
    "it turns ill while nobody polls": (watched(OLD, NEW, DAY, ILL), [UNHEALTHY]),
    "an alarm starts": (watched(OLD, NEW, firing(NEW), firing(NEW)), [ALARM]),
    "an alarm starts with the upgrade": (watched(OLD, firing(NEW)), [ALARM]),
    "an alarm was firing before": (watched(OLD, firing(OLD), firing(NEW)), []),
    "it was, and has stopped and started": (watched(firing(OLD), NEW, firing(NEW)), [ALARM]),
    "it was, and a bake has passed since": (
        watched(OLD, firing(OLD), firing(NEW), runs=[ours(Phase.DONE, poll=1)]),
        [ALARM],
    ),
    "an alarm has no data": (watched(OLD, (NEW, AlarmState.NO_DATA)), []),
    "an alarm starts after the watch": (watched(*LATE, firing(NEW)), []),
    "an alarm, and then ill health": (watched(OLD, firing(NEW), firing(ILL)), [ALARM, UNHEALTHY]),
    "ill health, and then an alarm": (watched(OLD, ILL, firing(NEW)), [UNHEALTHY, ALARM]),
    "its bake is still to judge it": (watched(OLD, ILL, runs=[ours(Phase.BAKING)]), []),
    "its pull request is still followed": (watched(OLD, ILL, runs=[ours(Phase.PROPOSED, OLD)]), []),
    "the poll began before its bake ended": (
        watched(OLD, ILL, runs=[ours(Phase.DONE, changed_at=NOW + POLL)]),
        [],
    ),
    "it turns ill after its bake": (watched(OLD, ILL, runs=[ours(Phase.DONE)]), [UNHEALTHY]),
    "its step began from ill health that no poll saw": (
        watched(OLD, ILL, runs=[ours(Phase.DONE, ILL, started_ill=denied(OLD))]),
        [],
    ),
    "its bake has failed already": (watched(OLD, ILL, ILL, **ITS_BAKE_FAILED), [FAILED]),
    "it is ill again after a bake that it passed": (
        watched(
            OLD,
            NEW,
            NEW,
            ILL,
            runs=[ours(Phase.FAILED, ILL), ours(Phase.DONE, of=CHECK, poll=1, sent=())],
            holds=ITS_BAKE_FAILED["holds"],
        ),
        [FAILED, UNHEALTHY],
    ),
    "a later update failed, and left its mark": (
        watched(
            OLD,
            NEW,
            update_failed(NEW),
            runs=[ours(Phase.FAILED, update_failed(NEW), change("prod-a", (NEWER,), start=NEW), 1)],
        ),
        [],
    ),
    "it goes back": (watched(NEW, OLD, OLD), [WENT_BACK]),
    "it goes back long after the watch": (watched(*LATE, NEW, OLD), [WENT_BACK]),
    "it goes back twice": (watched(NEW, OLD, NEW, OLD), [WENT_BACK] * 2),
    "it is ill on what it went back to": (watched(NEW, OLD, denied(OLD)), [WENT_BACK]),
    "it came and went between two polls": (
        watched(OLD, OLD, OLD, runs=[ours(Phase.DONE)]),
        [WENT_BACK],
    ),
    "eksbot rolled it back": (watched(NEW, OLD, runs=[ours(Phase.DONE, OLD, DOWN)]), []),
    "a rollback did not see its own step land": (
        watched(NEW, OLD, runs=[ours(Phase.STOPPED, NEW, DOWN)]),
        [],
    ),
}


@pytest.mark.parametrize(("holds", "expected"), STORIES.values(), ids=STORIES)
def test_the_trouble_that_polls_show(holds, expected):
    assert [(each.version, found.cause) for each in holds for found in each.incidents] == expected


@pytest.mark.parametrize(
    ("runs", "changed_at"),
    [([], NOW + POLL), ([ours(Phase.DONE)], NOW + MINUTE)],
    ids=["by hand", "by eksbot"],
)
def test_an_incident_says_what_broke_how_long_after_which_change(runs, changed_at):
    [[found]] = (each.incidents for each in watched(OLD, NEW, firing(ILL), runs=runs))

    assert (found.changed_at, found.at) == (changed_at, NOW + 2 * POLL)
    assert (found.before, found.seen, found.why.names) == (AddonState(OLD), ILL, ("dns",))
    assert (found.environment, found.team) == ("prod", "team")
