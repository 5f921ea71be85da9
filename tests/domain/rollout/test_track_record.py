import pytest
from msgspec.structs import replace

from bot.domain.fleet.alarms import Alarm, AlarmState
from bot.domain.fleet.health import AddonState
from bot.domain.fleet.holds import Cause
from bot.domain.rollout.history import History
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import Phase
from bot.domain.rollout.track_record import Condition, TrackRecord
from tests.domain.rollout.samples import (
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
    fleet,
    hold,
    incident,
    run,
    update_failed,
)
from tests.domain.versions.samples import listed

BROKE = incident("prod-a", at=NOW - 2 * HOUR, before=AddonState(OLD), seen=denied(NEW))
FIRED = replace(BROKE, cause=Cause.ALARM, why=Reason(Code.ALARM_FIRED, names=("dns",)))
STUCK = replace(BROKE, seen=update_failed(OLD))
ASKED = incident("prod-a", Cause.ROLLBACK_ASKED)


def record(*clusters, alarm=AlarmState.OK, runs=(), **poll):
    polled = fleet(*clusters, alarms={"dns": Alarm(alarm)}, **poll)
    return TrackRecord(polled, NOW, lambda _: ("dns",), lambda *_: History(runs))


def polled(state, error=None, **details):
    return record(cluster("prod-a", state, error=error, last_read_at=error and NOW), **details)


def since_the_poll(phase, of=A):
    return polled(denied(NEW), runs=[run(phase, of.target, of, changed_at=NOW + MINUTE)])


CONDITIONS = {
    "still ill": (BROKE, polled(denied(NEW)), "ILL"),
    "healed": (BROKE, polled(NEW), "WELL"),
    "as ill as before the upgrade": (
        replace(BROKE, before=denied(OLD)),
        polled(denied(NEW)),
        "WELL",
    ),
    "healthy at a poll from before it broke": (replace(BROKE, at=NOW), polled(NEW), "ILL"),
    "it has passed a bake since the poll": (BROKE, since_the_poll(Phase.DONE), "WELL"),
    "it has failed again since the poll": (BROKE, since_the_poll(Phase.FAILED), "ILL"),
    "it was rolled back since the poll": (
        BROKE,
        since_the_poll(Phase.DONE, change("prod-a", (OLD,), start=NEW)),
        "OFF_IT",
    ),
    "healthy, with an alarm firing": (BROKE, polled(NEW, alarm=AlarmState.FIRING), "ILL"),
    "its alarm is quiet": (FIRED, polled(NEW), "WELL"),
    "its alarm has no data": (FIRED, polled(NEW, alarm=AlarmState.NO_DATA), "UNSEEN"),
    "its alarm is missing": (FIRED, polled(NEW, alarm=None), "UNSEEN"),
    "an alarm that never fired has no data": (BROKE, polled(NEW, alarm=AlarmState.NO_DATA), "WELL"),
    "being updated": (BROKE, polled(AddonState(NEW, "UPDATING")), "UNSEEN"),
    "unreadable": (BROKE, polled(NEW, "denied"), "UNSEEN"),
    "not polled lately": (BROKE, polled(NEW, read_at=NOW - HOUR), "UNSEEN"),
    "its account was never read": (BROKE, record(read_at=None), "UNSEEN"),
    "rolled back": (BROKE, polled(OLD), "OFF_IT"),
    "moved on": (BROKE, polled(NEWER), "OFF_IT"),
    "left failed on the old version": (STUCK, polled(update_failed(OLD)), "ILL"),
    "mended on the old version": (STUCK, polled(OLD), "OFF_IT"),
    "deleted": (BROKE, record(), "GONE"),
    "its add-on was removed": (BROKE, record(replace(cluster("prod-a"), addons=())), "GONE"),
    "only asked to go back": (ASKED, polled(NEW, alarm=AlarmState.FIRING), "WELL"),
}


@pytest.mark.parametrize(("happened", "found", "condition"), CONDITIONS.values(), ids=CONDITIONS)
def test_a_cluster_on_a_hold_has_healed_only_once_it_is_seen_to(happened, found, condition):
    [casualty] = found.casualties(hold(happened)).values()

    assert casualty.condition is Condition[condition]
    assert casualty.is_unhealed is (condition in ("ILL", "UNSEEN"))


def test_a_cluster_is_known_by_its_last_fault_whatever_way_back_followed():
    [casualty] = polled(NEW).casualties(hold(BROKE, FIRED, ASKED)).values()

    assert casualty.incident == FIRED


def test_an_alarm_is_named_for_as_long_as_it_fires():
    states = (AlarmState.FIRING, AlarmState.OK)
    found = (polled(NEW, alarm=state).casualties(hold(FIRED))[A.cluster] for state in states)

    assert [each.firing for each in found] == [("dns",), ()]


WELL = cluster("prod-a", NEW, healthy_since=NOW - DAY)
RUNNING = {
    "well": (record(WELL), [DAY]),
    "only until the last poll": (record(WELL, read_at=NOW - 30 * MINUTE), [DAY - 30 * MINUTE]),
    "not polled lately": (record(WELL, read_at=NOW - 45 * MINUTE), []),
    "unreadable": (record(replace(WELL, error="denied")), []),
    "ill": (record(cluster("prod-a", denied(NEW), healthy_since=NOW - DAY)), []),
    "never seen quiet": (record(cluster("prod-a", NEW)), []),
    "on another version": (record(cluster("prod-a", OLD, healthy_since=NOW - DAY)), []),
}


@pytest.mark.parametrize(("found", "lengths"), RUNNING.values(), ids=RUNNING)
def test_a_version_runs_well_for_the_time_that_it_was_seen_to(found, lengths):
    assert [each.length for each in found.running_well("coredns", NEW)] == lengths


def test_the_regions_that_have_withdrawn_a_version_are_named():
    found = record(releases=[listed("1.1.1", withdrawn_at=NOW), "1.1.0"])

    assert [found.withdrawn_in("coredns", each) for each in (NEW, OLD, NEWER)] == [
        ("eu-west-1",),
        (),
        (),
    ]
