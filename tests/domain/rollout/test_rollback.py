from dataclasses import replace

import pytest
from bot.domain.rollout.applied import Applied

from bot.domain.fleet.clusters import PastVersion
from bot.domain.fleet.health import AddonState
from bot.domain.news.cards import TeamFinding
from bot.domain.rollout.rollback import WayBack, is_in_doubt, way_back
from bot.domain.versions.advice import judge
from tests.domain.rollout.samples import DAY, cluster, denied
from tests.domain.versions.samples import available, listed, v

FIRST, SECOND, THIRD, INSTALLED = map(v, ("1.1.0", "1.1.1", "1.1.2", "1.1.3"))


def finding(state, blocked, past=None):
    # All are too young for `min_age`, which a rollback does not wait for.
    releases = [listed(f"1.1.{patch}", days_old=1) for patch in (3, 2, 1, 0)]
    eligible = available(releases, min_days=7, blocked=blocked)
    found = cluster("prod-a", state, past=(PastVersion(past, DAY),) if past else ())
    return TeamFinding(found, found.addons[0], judge(found.addons[0], eligible), eligible, "prod")


def ours(before, arn="addon"):
    return Applied("c", "coredns", arn, "plan", before, (THIRD, INSTALLED))


LATER_ATTEMPT = Applied(
    "c", "coredns", "addon", "later", INSTALLED, (v("1.2.0"),), before_that=SECOND
)

# What a poll saw before; our own record; what is blocked; the way back.
CASES = {
    "nothing is recorded": (None, None, [], WayBack(None, None)),
    "nothing is recorded, and it is blocked": (None, None, ["1.1.3"], WayBack(THIRD, None)),
    "upgraded by hand": (FIRST, None, [], WayBack(FIRST, FIRST)),
    "upgraded along a path": (THIRD, ours(SECOND), [], WayBack(SECOND, SECOND)),
    "a later plan installed nothing": (THIRD, LATER_ATTEMPT, [], WayBack(SECOND, SECOND)),
    "re-created since": (THIRD, ours(SECOND, "other"), [], WayBack(THIRD, THIRD)),
    "what ran before is blocked": (SECOND, None, ["1.1.1"], WayBack(FIRST, SECOND)),
    "nothing lower is left": (FIRST, None, ["1.1.0"], WayBack(None, FIRST)),
    "it came down to here": (v("1.2.0"), None, [], WayBack(None, None)),
}


@pytest.mark.parametrize(("past", "last", "blocked", "expected"), CASES.values(), ids=CASES)
def test_a_rollback_goes_to_what_ran_before_or_the_nearest_below(past, last, blocked, expected):
    assert way_back(finding(INSTALLED, blocked, past), last) == expected


ILL, PASSED = denied(INSTALLED), replace(ours(SECOND), succeeded=True)
FAILED = AddonState(INSTALLED, "UPDATE_FAILED", ("ConfigurationConflict",))

# What it runs; our own record; what is blocked; whether that version is in doubt.
DOUBTS = {
    "well, after an upgrade that passed": (INSTALLED, PASSED, [], False),
    "well, with no record": (INSTALLED, None, [], False),
    "blocked": (INSTALLED, PASSED, ["1.1.3"], True),
    "its upgrade has not passed": (INSTALLED, ours(SECOND), [], True),
    "ill since its upgrade": (ILL, PASSED, [], True),
    "as ill as before its upgrade": (ILL, replace(PASSED, started_ill=denied(SECOND)), [], False),
    "ill, with no record": (ILL, None, [], True),
    "left failed by a later update that installed nothing": (FAILED, LATER_ATTEMPT, [], False),
    "ill before that update": (FAILED, replace(LATER_ATTEMPT, started_ill=ILL), [], True),
    "ill in its own right since": (ILL, LATER_ATTEMPT, [], True),
}


@pytest.mark.parametrize(("state", "last", "blocked", "expected"), DOUBTS.values(), ids=DOUBTS)
def test_a_version_is_in_doubt_for_what_went_wrong_on_it(state, last, blocked, expected):
    assert is_in_doubt(finding(state, blocked), last) is expected
