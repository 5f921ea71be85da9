import pytest

from bot.domain.fleet.holds import Cause
from bot.domain.rollout.binding import binding
from bot.domain.rollout.track_record import TrackRecord
from tests.domain.rollout.samples import (
    HOUR,
    NEW,
    NEWER,
    NOW,
    cluster,
    denied,
    fleet,
    hold,
    incident,
)

OURS = incident("dev-a")


def theirs(name="prod-x", cause=Cause.FAILED, **details):
    return incident(name, cause, team="web", **details)


def well(number, hours=24, state=NEW):
    return [cluster(f"dev-{n}", state, healthy_since=NOW - hours * HOUR) for n in range(number)]


X, Y = theirs(), theirs("prod-y")
HEALED_X = cluster("prod-x", NEW, healthy_since=NOW - 99 * HOUR)

# The hold's incidents; how many of them were shown; the fleet; the incident that ends the plan.
CASES = {
    "the team's own": ([OURS], 0, [], OURS),
    "its own, as was shown": ([OURS], 1, [], None),
    "its own, again on a cluster that was shown": (
        [incident("dev-a", at=NOW - HOUR), OURS],
        1,
        [],
        OURS,
    ),
    "its own, however many run it well": ([OURS], 0, well(50), OURS),
    "its own, after another team's": ([X, OURS], 0, [], OURS),
    "another team's": ([X], 0, [], X),
    "another team's, as was shown": ([X], 1, [], None),
    "another team's, again on a cluster that was shown": ([X, theirs(at=NOW)], 1, [], None),
    "another team's, on a further cluster": ([X, Y], 1, [], Y),
    "another team's, in no environment": ([theirs(environment=None)], 0, [], None),
    "ten have run it well for a day": ([X], 0, well(10), None),
    "only nine": ([X], 0, well(9), X),
    "not yet for a day": ([X], 0, well(10, hours=23), X),
    "they no longer do": ([X], 0, well(10, state=denied(NEW)), X),
    "they run another version": ([X], 0, well(10, state=NEWER), X),
    "the tenth is the one that broke": ([X], 0, [*well(9), HEALED_X], X),
    "nineteen against two": ([X, Y], 0, well(19), X),
    "nineteen against two, of which one was shown": ([X, Y], 1, well(19), Y),
    "twenty against two": ([X, Y], 0, well(20), None),
    "ten against two incidents on one cluster": ([X, theirs(at=NOW)], 0, well(10), None),
    "ten against one, and a warning": ([X, theirs("prod-y", Cause.ALARM)], 0, well(10), None),
}


def bound_by(incidents, shown=0, clusters=()):
    record = TrackRecord(fleet(*clusters), NOW, lambda _: ())
    return binding(hold(*incidents), shown, lambda each: each.team == "team", record)


@pytest.mark.parametrize(("incidents", "shown", "clusters", "ends"), CASES.values(), ids=CASES)
def test_a_hold_ends_a_plan_unless_it_was_shown_or_is_outweighed(incidents, shown, clusters, ends):
    assert bound_by(incidents, shown, clusters) == ends


@pytest.mark.parametrize("cause", Cause)
def test_an_alarm_and_a_way_back_that_nobody_approved_bind_only_their_own_team(cause):
    only_warns = cause in (Cause.ALARM, Cause.ROLLBACK_ASKED, Cause.WENT_BACK)

    assert bound_by([incident("dev-a", cause)]) is not None
    assert (bound_by([theirs(cause=cause)]) is None) is only_warns
