import pytest
from bot.domain.rollout.applied import AlarmFailure
from msgspec.structs import replace

from bot.domain.fleet.clusters import Interval, PastVersion, carry_over
from bot.domain.fleet.health import AddonState
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.soak import SoakEvidence, soak
from tests.domain.rollout.samples import (
    DAY,
    HOUR,
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    addon,
    cluster,
    denied,
    short_of_replicas,
)


def seen(state, hours=None, past=(), offered=True, **details):
    since = None if hours is None else NOW - hours * HOUR
    return SoakEvidence("c", addon(state, healthy_since=since, past=past), NOW, offered, **details)


def alarm(baked_hours_ago=None):
    return AlarmFailure(NEW, baked_hours_ago and NOW - baked_hours_ago * HOUR)


STILL_ILL = seen(denied(NEW), started_ill=denied(OLD))

# The earlier environment's clusters; this one's; what it waits for; whether it soaks here.
CASES = {
    "earned": ([seen(NEW, 24)], [], None, False),
    "under way": ([seen(NEW, 23)], [], Code.SOAKING, False),
    "not begun": ([seen(OLD, 99)], [], Code.SOAK_NOT_BEGUN, False),
    "earned before moving on": ([seen(NEWER, 1, (PastVersion(NEW, DAY),))], [], None, False),
    "earned, and then put back": (
        [seen(OLD, 1, (PastVersion(NEW, DAY),))],
        [],
        Code.SOAK_NOT_BEGUN,
        False,
    ),
    "earned, and then rolled back, which a halt answers for": (
        [seen(OLD, 1, (PastVersion(NEW, DAY),), rolled_back=True)],
        [],
        None,
        False,
    ),
    "unhealthy on another": ([seen(NEW, 30), seen(denied(NEW))], [], Code.SOAK_UNHEALTHY, False),
    "not read lately": ([seen(NEW, 30, reliable=False)], [], Code.SOAK_UNHEALTHY, False),
    "beside one that was always ill": ([seen(NEW, 30), STILL_ILL], [], None, False),
    "only on one that was always ill": ([STILL_ILL], [], Code.SOAK_NOT_BEGUN, True),
    "an alarm failed it": ([seen(NEW, 30, alarm=alarm())], [], Code.SOAK_UNHEALTHY, False),
    "and it has baked since": ([seen(NEW, 30, alarm=alarm(23))], [], Code.SOAKING, False),
    "earned since that bake": ([seen(NEW, 30, alarm=alarm(24))], [], None, False),
    "an alarm failed it, and it was rolled back": (
        [seen(OLD, 1, (PastVersion(NEW, DAY),), rolled_back=True, alarm=alarm())],
        [],
        Code.SOAK_NOT_BEGUN,
        False,
    ),
    "an alarm failed it, and it moved on": (
        [seen(NEWER, 1, (PastVersion(NEW, DAY),), alarm=alarm())],
        [],
        Code.SOAK_NOT_BEGUN,
        True,
    ),
    "moved on too soon": (
        [seen(NEWER, 1, (PastVersion(NEW, HOUR),))],
        [],
        Code.SOAK_NOT_BEGUN,
        True,
    ),
    "not offered there": ([seen(OLD, 99, offered=False)], [seen(NEW, 2)], Code.SOAKING, True),
    "earned here": ([], [seen(NEW, 24)], None, True),
}


@pytest.mark.parametrize(("earlier", "own", "code", "here"), CASES.values(), ids=CASES)
def test_a_soak_is_earned_by_time_that_was_seen_healthy(earlier, own, code, here):
    result = soak(NEW, DAY, "dev", earlier, "prod", own)

    assert (result.wait and result.wait.code, result.here) == (code, here)


@pytest.mark.parametrize(
    ("reads", "kept"),
    [
        ([short_of_replicas(NEW)], True),
        ([short_of_replicas(NEW)] * 2, False),
        ([denied(NEW)], False),
        ([AddonState(NEW, "UPDATING")] * 3, True),
    ],
)
def test_a_short_lack_of_replicas_pauses_a_soak_and_anything_worse_resets_it(reads, kept):
    known, now = cluster("dev-a", NEW, healthy_since=NOW - 20 * HOUR), NOW
    poll = Interval(NOW, NOW, grace=15 * MINUTE)

    for state in (*reads, NEW):
        poll, now = replace(poll, start=now, end=now + 15 * MINUTE), now + 15 * MINUTE
        known = carry_over(known, cluster("dev-a", state), poll)

    assert known.addons[0].healthy_time(NEW, now) == 20 * HOUR * kept
