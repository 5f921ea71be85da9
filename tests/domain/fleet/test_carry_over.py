"""What successive polls add up to. They are 15 minutes apart, and the first is at NOW."""

import pytest
from msgspec.structs import replace

from bot.domain.fleet.clusters import Interval, PastVersion, carry_over
from bot.domain.fleet.health import AddonState
from tests.domain.rollout.samples import (
    MINUTE,
    NEW,
    NEWER,
    NOW,
    OLD,
    cluster,
    denied,
    short_of_replicas,
)

POLL = 15 * MINUTE
SHORT, BUSY = short_of_replicas(NEW), AddonState(NEW, "UPDATING")


def read(state=NEW, cluster_error=None, watched=True, quiet=True, **details):
    fresh = replace(cluster("dev-a", state, **details), error=cluster_error)
    return fresh, Interval(NOW, NOW, watched, quiet, grace=POLL)


def after(*reads):
    known = None
    for turn, each in enumerate(reads):
        fresh, interval = each if isinstance(each, tuple) else read(each)
        end = NOW + turn * POLL
        known = carry_over(known, fresh, replace(interval, start=end - POLL, end=end))
    return known.addons[0]


# What is read between two intervals that are seen healthy; how many intervals count in the end.
HEALTHY_TIME = {
    "health": ([NEW], 4),
    "ill health resets it": ([denied(NEW)], 1),
    "a firing alarm resets it": ([read(quiet=False)], 1),
    "an alarm with no data pauses it": ([read(quiet=None)], 3),
    "a gap between polls pauses it": ([read(watched=False)], 3),
    "an add-on that is not read pauses it": ([read(error="denied")], 2),
    "a cluster that is not read pauses it": ([read(cluster_error="denied")] * 2, 2),
    "an update pauses it": ([BUSY] * 3, 2),
    "missing replicas pause it": ([SHORT], 2),
    "each lack of replicas has its own grace": ([SHORT, NEW, SHORT], 2),
    "missing replicas reset it after their grace": ([SHORT] * 2, 1),
    "another version resets it": ([OLD], 1),
    "a new add-on of the same version resets it": ([read(arn="new")], 1),
}


@pytest.mark.parametrize(("reads", "intervals"), HEALTHY_TIME.values(), ids=HEALTHY_TIME)
def test_healthy_time_is_time_that_was_seen_healthy_and_quiet(reads, intervals):
    addon = after(NEW, NEW, *reads, NEW, NEW)

    assert addon.healthy_time(NEW, NOW + (len(reads) + 3) * POLL) == intervals * POLL


@pytest.mark.parametrize("first", [read(quiet=None), read(quiet=False), denied(NEW)])
def test_the_count_begins_at_the_first_poll_that_finds_it_healthy_and_quiet(first):
    assert after(OLD, first).healthy_since is None
    assert after(OLD, first, NEW).healthy_since == NOW + 2 * POLL


# What is read before the new version; its healthy intervals; the last poll to see it; its state.
PREVIOUS = {
    "healthy": ([OLD] * 3, 2, 2, AddonState(OLD)),
    "ill": ([OLD, denied(OLD)], 0, 1, denied(OLD)),
    "being updated": ([OLD, OLD, AddonState(OLD, "UPDATING")], 1, 2, AddonState(OLD)),
    "ill, and being updated": ([replace(denied(OLD), status="UPDATING")], 0, 0, denied(OLD)),
    "not read since": ([OLD, OLD, *[read(error="denied")] * 2], 1, 1, AddonState(OLD)),
}


@pytest.mark.parametrize(("reads", "intervals", "last", "state"), PREVIOUS.values(), ids=PREVIOUS)
def test_the_previous_version_is_kept_with_its_health_and_when_it_changed(
    reads, intervals, last, state
):
    addon, seen_at = after(*reads, NEW, NEW), NOW + last * POLL

    assert addon.past == (PastVersion(OLD, intervals * POLL, seen_at, state),)
    assert (addon.since, addon.health_changed_after) == (NOW + len(reads) * POLL, seen_at)


def test_an_add_on_that_is_created_again_keeps_only_the_version_that_it_replaced():
    assert [past.version for past in after(OLD, NEW, NEWER).past] == [NEW, OLD]
    assert [past.version for past in after(OLD, NEW, read(NEWER, arn="new")).past] == [NEW]
    assert after(OLD, NEW, read(NEW, arn="new")).past == ()


def test_a_change_of_health_is_dated_by_the_last_poll_before_it():
    assert after(NEW, NEW, denied(NEW), denied(NEW)).health_changed_after == NOW + POLL


def test_a_lack_of_replicas_is_dated_by_the_first_poll_that_found_it():
    assert after(NEW, SHORT, SHORT).lacking_since == NOW + POLL
    assert after(NEW, SHORT, denied(NEW)).lacking_since is None


@pytest.mark.parametrize("state", [NEW, SHORT, denied(NEW)])
def test_a_poll_that_finds_no_change_leaves_nothing_to_write(state):
    assert after(OLD, state, state, state) == after(OLD, state, state)
