import pytest

from bot.domain.fleet.clusters import PastVersion
from bot.domain.fleet.health import AddonState
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.soak import SoakEvidence, soak
from tests.domain.rollout.samples import DAY, HOUR, NEW, NEWER, NOW, OLD, addon, denied


def seen(state, hours=None, past=(), offered=True, **details):
    since = None if hours is None else NOW - hours * HOUR
    found = addon(state, since=since, healthy_since=since, past=past)
    return SoakEvidence("c", found, NOW, offered, **details)


def came_from(state):
    return (PastVersion(OLD, DAY, state=state),)


STILL_ILL = seen(denied(NEW), past=came_from(denied(OLD)))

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
    "unhealthy on another": ([seen(NEW, 30), seen(denied(NEW))], [], Code.SOAK_UNHEALTHY, False),
    "not read lately": ([seen(NEW, 30, reliable=False)], [], Code.SOAK_UNHEALTHY, False),
    "beside one that was always ill": ([seen(NEW, 30), STILL_ILL], [], None, False),
    "only on one that was always ill": ([STILL_ILL], [], Code.SOAK_NOT_BEGUN, True),
    "only on one that it made ill": (
        [seen(denied(NEW), past=came_from(AddonState(OLD)))],
        [],
        Code.SOAK_UNHEALTHY,
        False,
    ),
    "an alarm is not quiet": ([seen(NEW, 30, unquiet=("dns",))], [], Code.SOAK_UNHEALTHY, False),
    "it broke since the last poll": ([seen(NEW, 30, broke_at=NOW)], [], Code.SOAK_UNHEALTHY, False),
    "it broke between two polls": (
        [seen(NEW, 30, broke_at=NOW - 23 * HOUR)],
        [],
        Code.SOAKING,
        False,
    ),
    "earned since it broke": ([seen(NEW, 30, broke_at=NOW - DAY)], [], None, False),
    "it broke, and moved on": (
        [seen(NEWER, 1, (PastVersion(NEW, DAY),), broke_at=NOW - 2 * HOUR)],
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


def test_a_soak_ends_by_the_cluster_that_has_been_well_for_longest():
    earlier = [seen(NEW, 2), seen(NEW, 5), seen(NEW, 20, broke_at=NOW - HOUR)]

    assert soak(NEW, DAY, "dev", earlier, "prod", []).wait.until == NOW + 19 * HOUR
